# A join in which one user holds 40% of the transactions. It makes its own data.
name: skewed-join
params:
  out: target/example
stages:
  transactions:
    type: sql
    query: |
      SELECT id AS transaction_id,
             CASE WHEN id % 5 < 2 THEN 7 ELSE pmod(xxhash64(id), 200000) END AS user_id,
             CAST(pmod(xxhash64(id, 1), 100000) / 100 AS DECIMAL(10, 2)) AS amount
      FROM range(0, 2000000, 1, 8)
  users:
    type: sql
    query: |
      SELECT id AS user_id, element_at(array('DE', 'FR', 'JP', 'US'), int(id % 4) + 1) AS country
      FROM range(200000)
  matched:
    type: join
    left: transactions
    right: users
    keys: [user_id]
    strategy: sort-merge    # remove this line, and Mortise broadcasts the users instead
  totals:
    type: aggregate
    input: matched
    group-by: [country]
    aggregates:
      - count(*) AS transactions
      - sum(amount) AS total
  publish:
    type: write-csv
    input: totals
    path: ${out}/totals
