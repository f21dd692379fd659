# A join to 2% of the users.
name: selective
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/hot"}
  users: {type: read-parquet, path: "${data}/users"}
  chosen: {type: filter, input: users, condition: segment = 7}
  joined: {type: join, left: transactions, right: chosen, keys: user_id}
  result: {type: select, input: joined, columns: [transaction_id, user_id, amount, country]}
  publish: {type: write-parquet, input: result, path: "${out}"}
