# Uses the plugin's stage, and joins its result.
name: recent-orders
params:
  out: target/recent
stages:
  orders:
    type: sql
    query: SELECT id, id % 3 AS shop_id, date_sub(current_date(), int(id) * 10) AS day FROM range(10)
  shops:
    type: sql
    query: SELECT id AS shop_id, concat('shop ', id) AS shop FROM range(3)
  latest:
    type: recent
    input: orders
    column: day
    days: 35
  named:
    type: join
    left: latest
    right: shops
    keys: [shop_id]
    strategy: sort-merge
  publish:
    type: write-json
    input: named
    path: ${out}
