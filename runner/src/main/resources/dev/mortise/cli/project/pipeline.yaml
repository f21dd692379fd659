# yaml-language-server: $schema=mortise.schema.json
name: revenue
params:
  out: ${pipeline.dir}/out
stages:
  orders:
    type: read-csv
    path: ${pipeline.dir}/data/orders.csv
    schema: customer_id BIGINT, amount DECIMAL(10, 2)
  customers:
    type: read-csv
    path: ${pipeline.dir}/data/customers.csv
    schema: customer_id BIGINT
  checked:
    type: check
    input: orders
    rules:
      - unique: order_id
      - references: {stage: customers, keys: customer_id}
  matched:
    type: join
    left: checked
    right: customers
    keys: customer_id
  revenue:
    type: sql
    query: SELECT country, sum(amount) AS revenue FROM matched GROUP BY country
  publish:
    type: write-csv
    input: revenue
    path: ${out}/revenue.csv
    single-file: true
    sort-by: country
