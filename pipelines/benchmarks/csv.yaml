# One large CSV file, of which every column is used.
name: csv
params:
  data:
  out:
stages:
  transactions:
    type: read-csv
    path: ${data}/csv
    schema: transaction_id BIGINT, amount DECIMAL(8, 2), day DATE, shop_id BIGINT
  result:
    type: aggregate
    input: transactions
    group-by: [channel]
    aggregates: [max(transaction_id) AS a, count(user_id) AS b, sum(amount) AS c, max(day) AS d, max(shop_id) AS e]
  publish: {type: write-parquet, input: result, path: "${out}"}
