# One day's nested orders become a partition of order lines, a summary and the rejects.
name: order-facts
params:
  day: {type: date, default: 2025-03-24}    # in production: ${today - 1d}
  data: ${pipeline.dir}/data
  out: target/order-facts
defaults:
  write-parquet: {partition-by: day, partitions: [{day: "${day}"}]}
stages:
  orders:
    type: read-json
    path: ${data}/orders/${day}.json
    schema: >
      order_id BIGINT, updated TIMESTAMP, customer STRUCT<id: BIGINT>, currency STRING,
      items ARRAY<STRUCT<sku: STRING, quantity: INT>>
  customers: {type: read-csv, path: "${data}/customers.csv", schema: customer_id BIGINT}
  products: {type: read-csv, path: "${data}/products.csv", schema: "price DECIMAL(10, 2)"}
  rates: {type: read-csv, path: "${data}/rates.csv", schema: "day DATE, to_eur DECIMAL(10, 6)"}

  latest: {type: deduplicate, input: orders, keys: order_id, latest-by: updated}
  exploded: {type: explode, input: latest, column: items, as: item, position: line}
  flat: {type: flatten, input: exploded}
  lines: {type: derive, input: flat, columns: {day: ":day"}}

  # Left joins keep a line that has no match, so that the check can set it aside.
  with_customer: {type: join, left: lines, right: customers, keys: customer_id, how: left, expect: many-to-one}
  with_product: {type: join, left: with_customer, right: products, keys: {item_sku: sku}, how: left, expect: many-to-one}
  with_rate: {type: join, left: with_product, right: rates, keys: [day, currency], how: left, expect: many-to-one}
  priced:
    type: derive
    input: with_rate
    columns:
      segment: coalesce(segment, if(customer_id IS NULL, 'guest', NULL))
      amount_eur: CAST(round(item_quantity * price * to_eur, 2) AS DECIMAL(14, 2))

  checked:
    type: check
    input: priced
    rules:
      - row-count: {min: 1}
      - not-null: [order_id, to_eur]
      - {name: unknown product, not-null: price, on-fail: quarantine, max-ratio: 0.5}
      - {name: unknown customer, not-null: segment, on-fail: quarantine, max-ratio: 0.5}
      - {name: no quantity, range: {column: item_quantity, min: 1}, on-fail: quarantine, max-ratio: 0.5}
  totals:
    type: aggregate
    input: checked
    group-by: [day, segment]
    aggregates: [count(*) AS lines, sum(amount_eur) AS revenue_eur]

  facts: {type: write-parquet, input: checked, path: "${out}/facts"}
  summary: {type: write-parquet, input: totals, path: "${out}/summary"}
  rejects: {type: write-parquet, input: checked.rejected, path: "${out}/rejects"}
