# Hot keys, 3 columns out.
name: narrow
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/hot"}
  users: {type: read-parquet, path: "${data}/users"}
  joined: {type: join, left: transactions, right: users, keys: user_id}
  result: {type: select, input: joined, columns: [transaction_id, user_id, country]}
  publish: {type: write-parquet, input: result, path: "${out}"}
