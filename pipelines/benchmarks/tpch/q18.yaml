# TPC-H query 18, large volume customers, as join stages.
name: tpch-q18
params:
  data:
  out:
stages:
  customer: {type: read-parquet, path: "${data}/customer"}
  orders: {type: read-parquet, path: "${data}/orders"}
  lineitem: {type: read-parquet, path: "${data}/lineitem"}
  quantities: {type: aggregate, input: lineitem, group-by: l_orderkey, aggregates: sum(l_quantity) AS quantity}
  large: {type: filter, input: quantities, condition: quantity > 300}
  large_orders: {type: join, how: semi, left: orders, right: large, keys: {o_orderkey: l_orderkey}}
  ordered: {type: join, left: customer, right: large_orders, keys: {c_custkey: o_custkey}}
  items: {type: join, left: ordered, right: lineitem, keys: {o_orderkey: l_orderkey}}
  result:
    type: sql
    query: |
      SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity) AS quantity
      FROM items
      GROUP BY ALL ORDER BY o_totalprice DESC, o_orderdate LIMIT 100
  publish: {type: write-parquet, input: result, path: "${out}"}
