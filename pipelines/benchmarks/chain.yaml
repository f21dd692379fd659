# Two skewed joins on different keys, with a window between them.
name: chain
params:
  data:
  out:
stages:
  transactions: {type: read-parquet, path: "${data}/hot"}
  users: {type: read-parquet, path: "${data}/users"}
  shops: {type: read-parquet, path: "${data}/shops"}
  joined: {type: join, left: transactions, right: users, keys: user_id}
  ranked:
    type: sql
    query: SELECT *, count(*) OVER (PARTITION BY day, channel) AS that_day FROM joined
  placed: {type: join, left: ranked, right: shops, keys: shop_id}
  result: {type: select, input: placed, columns: [transaction_id, country, that_day, region]}
  publish: {type: write-parquet, input: result, path: "${out}"}
