# An aggregate on the join key, with no side broadcast whole.
name: key-aggregate
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/hot"}
  users: {type: read-parquet, path: "${data}/users"}
  joined: {type: join, left: transactions, right: users, keys: user_id, broadcast-threshold: 10MB}
  result:
    type: aggregate
    input: joined
    group-by: [user_id]
    aggregates: [sum(amount) AS total, max(segment) AS segment]
  publish: {type: write-parquet, input: result, path: "${out}"}
