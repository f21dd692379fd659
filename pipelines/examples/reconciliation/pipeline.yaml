# Partners' untidy CSV files are held against the ledger. What does not match goes to one file for a spreadsheet.
name: reconciliation
params:
  data: ${pipeline.dir}/data
  out: target/reconciliation
stages:
  partners:
    type: read-csv
    path: ${data}/partners
    schema: amount DECIMAL(12, 2), paid DATE
    quarantine: {max-ratio: 0.01}
  ledger: {type: read-csv, path: "${data}/ledger.csv", schema: "amount DECIMAL(12, 2)"}

  paired:
    type: join
    how: full
    left: ledger
    right: partners
    keys: reference
    expect: one-to-one
    left-prefix: ledger_
    right-prefix: partner_
  classified: {type: sql, file: classify.sql}

  control:
    type: sql
    query: |
      SELECT (SELECT sum(amount) FROM ledger) AS ledger_in, sum(ledger_amount) AS ledger_out,
             (SELECT sum(amount) FROM partners) AS partners_in, sum(partner_amount) AS partners_out
      FROM classified
  balanced:
    type: check
    input: control
    rules:
      - {name: control totals, condition: ledger_in <=> ledger_out AND partners_in <=> partners_out}

  by_status:
    type: aggregate
    input: classified
    group-by: status
    aggregates: [count(*) AS items, sum(ledger_amount) AS ledger, sum(partner_amount) AS partners]
  unmatched: {type: filter, input: classified, condition: status <> 'matched'}

  totals: {type: write-csv, input: by_status, path: "${out}/totals.csv", single-file: true, sort-by: status}
  exceptions: {type: write-csv, input: unmatched, path: "${out}/exceptions.csv", single-file: true, sort-by: reference}
  unreadable: {type: write-csv, input: partners.rejected, path: "${out}/unreadable.csv", single-file: true}
