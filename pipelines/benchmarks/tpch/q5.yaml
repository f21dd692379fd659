# TPC-H query 5, local supplier volume, as join stages.
name: tpch-q5
params:
  data:
  out:
stages:
  customer: {type: read-parquet, path: "${data}/customer"}
  orders: {type: read-parquet, path: "${data}/orders"}
  lineitem: {type: read-parquet, path: "${data}/lineitem"}
  supplier: {type: read-parquet, path: "${data}/supplier"}
  nation: {type: read-parquet, path: "${data}/nation"}
  region: {type: read-parquet, path: "${data}/region"}
  ordered: {type: join, left: customer, right: orders, keys: {c_custkey: o_custkey}}
  items: {type: join, left: ordered, right: lineitem, keys: {o_orderkey: l_orderkey}}
  local: {type: join, left: items, right: supplier, keys: {l_suppkey: s_suppkey, c_nationkey: s_nationkey}}
  national: {type: join, left: local, right: nation, keys: {c_nationkey: n_nationkey}}
  regional: {type: join, left: national, right: region, keys: {n_regionkey: r_regionkey}}
  result:
    type: sql
    query: |
      SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
      FROM regional
      WHERE r_name = 'ASIA' AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01'
      GROUP BY n_name ORDER BY revenue DESC
  publish: {type: write-parquet, input: result, path: "${out}"}
