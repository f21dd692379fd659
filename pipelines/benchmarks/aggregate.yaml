# A join, then an aggregate that drops the key.
name: aggregate
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/hot"}
  users: {type: read-parquet, path: "${data}/users"}
  joined: {type: join, left: transactions, right: users, keys: user_id}
  result:
    type: aggregate
    input: joined
    group-by: [country, channel]
    aggregates: [count(*) AS transactions, sum(amount) AS total]
  publish: {type: write-parquet, input: result, path: "${out}"}
