# Uniform keys, with no side broadcast whole.
name: uniform
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/uniform"}
  users: {type: read-parquet, path: "${data}/users"}
  joined: {type: join, left: transactions, right: users, keys: user_id, broadcast-threshold: 10MB}
  result: {type: select, input: joined, columns: [transaction_id, user_id, country]}
  publish: {type: write-parquet, input: result, path: "${out}"}
