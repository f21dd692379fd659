# Hot rows that are all in one input file, with no side broadcast whole.
name: one-file
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/one_file"}
  users: {type: read-parquet, path: "${data}/users"}
  joined: {type: join, left: transactions, right: users, keys: user_id, broadcast-threshold: 10MB}
  result: {type: select, input: joined, columns: [transaction_id, user_id, country]}
  publish: {type: write-parquet, input: result, path: "${out}"}
