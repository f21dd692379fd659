# A full outer join with hot and NULL keys.
name: full-outer
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/hot_nulls"}
  users: {type: read-parquet, path: "${data}/users"}
  joined: {type: join, left: transactions, right: users, keys: user_id, how: full, broadcast-threshold: 10MB}
  result: {type: select, input: joined, columns: [transaction_id, user_id, amount, country]}
  publish: {type: write-parquet, input: result, path: "${out}"}
