# TPC-H query 3, shipping priority, as join stages.
name: tpch-q3
params:
  data:
  out:
stages:
  customer: {type: read-parquet, path: "${data}/customer"}
  orders: {type: read-parquet, path: "${data}/orders"}
  lineitem: {type: read-parquet, path: "${data}/lineitem"}
  ordered: {type: join, left: orders, right: customer, keys: {o_custkey: c_custkey}}
  items: {type: join, left: lineitem, right: ordered, keys: {l_orderkey: o_orderkey}}
  result:
    type: sql
    query: |
      SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
      FROM items
      WHERE c_mktsegment = 'BUILDING' AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
      GROUP BY ALL ORDER BY revenue DESC, o_orderdate LIMIT 10
  publish: {type: write-parquet, input: result, path: "${out}"}
