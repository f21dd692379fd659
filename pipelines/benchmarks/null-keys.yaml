# A left join in which 70% of the keys are NULL.
name: null-keys
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/nulls"}
  users: {type: read-parquet, path: "${data}/users"}
  joined: {type: join, left: transactions, right: users, keys: user_id, how: left}
  result: {type: select, input: joined, columns: [transaction_id, user_id, amount, country]}
  publish: {type: write-parquet, input: result, path: "${out}"}
