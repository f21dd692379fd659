# TPC-H query 10, returned items, as join stages.
name: tpch-q10
params:
  data:
  out:
stages:
  customer: {type: read-parquet, path: "${data}/customer"}
  orders: {type: read-parquet, path: "${data}/orders"}
  lineitem: {type: read-parquet, path: "${data}/lineitem"}
  nation: {type: read-parquet, path: "${data}/nation"}
  ordered: {type: join, left: customer, right: orders, keys: {c_custkey: o_custkey}}
  items: {type: join, left: ordered, right: lineitem, keys: {o_orderkey: l_orderkey}}
  national: {type: join, left: items, right: nation, keys: {c_nationkey: n_nationkey}}
  result:
    type: sql
    query: |
      SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS revenue,
             c_acctbal, n_name, c_address, c_phone, c_comment
      FROM national
      WHERE o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01' AND l_returnflag = 'R'
      GROUP BY ALL ORDER BY revenue DESC LIMIT 20
  publish: {type: write-parquet, input: result, path: "${out}"}
