# Skew on the right of a left join, with no side broadcast whole.
name: right-skew
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/hot"}
  users: {type: read-parquet, path: "${data}/users"}
  joined: {type: join, left: users, right: transactions, keys: user_id, how: left, broadcast-threshold: 10MB}
  result: {type: select, input: joined, columns: [transaction_id, user_id, amount, country]}
  publish: {type: write-parquet, input: result, path: "${out}"}
