# Inputs of a thousand rows.
name: tiny
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/tiny"}
  users: {type: read-parquet, path: "${data}/tiny_users"}
  joined: {type: join, left: transactions, right: users, keys: user_id}
  result: {type: select, input: joined, columns: [transaction_id, user_id, country]}
  publish: {type: write-parquet, input: result, path: "${out}"}
