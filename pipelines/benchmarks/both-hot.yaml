# A key that is hot on both sides, with no side broadcast whole.
name: both-hot
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/clicks"}
  users: {type: read-parquet, path: "${data}/offers"}
  joined: {type: join, left: transactions, right: users, keys: user_id, broadcast-threshold: 10MB}
  result: {type: select, input: joined, columns: [transaction_id, user_id, country]}
  publish: {type: write-parquet, input: result, path: "${out}"}
