pipeline: pipeline.yaml
tests:
  each kind of exception is found:
    given:
      ledger: [{reference: 001, amount: 5}, {reference: 002, amount: 6}, {reference: 003, amount: 7}]
      partners: [{reference: 001, amount: 5}, {reference: 002, amount: 6.01}, {reference: 004, amount: 8}]
    expect:
      exceptions:
        - {reference: 002, status: different}
        - {reference: 003, status: missing at partner}
        - {reference: 004, status: missing in ledger}

  a reference that a partner reports twice stops the run:
    given:
      ledger: [{reference: 001, amount: 5}]
      partners: [{reference: 001, amount: 5}, {reference: 001, amount: 5}]
    fails: key (001) is in 2 rows
