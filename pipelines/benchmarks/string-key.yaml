# A hot string key, with no side broadcast whole.
name: string-key
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/hot_text"}
  users: {type: read-parquet, path: "${data}/users_text"}
  joined: {type: join, left: transactions, right: users, keys: user_id, broadcast-threshold: 10MB}
  result: {type: select, input: joined, columns: [transaction_id, user_id, country]}
  publish: {type: write-parquet, input: result, path: "${out}"}
