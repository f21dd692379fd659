# TPC-H query 9, product type profit, as join stages.
name: tpch-q9
params:
  data:
  out:
stages:
  part: {type: read-parquet, path: "${data}/part"}
  supplier: {type: read-parquet, path: "${data}/supplier"}
  lineitem: {type: read-parquet, path: "${data}/lineitem"}
  partsupp: {type: read-parquet, path: "${data}/partsupp"}
  orders: {type: read-parquet, path: "${data}/orders"}
  nation: {type: read-parquet, path: "${data}/nation"}
  parts: {type: join, left: part, right: lineitem, keys: {p_partkey: l_partkey}}
  supplied: {type: join, left: parts, right: supplier, keys: {l_suppkey: s_suppkey}}
  costed: {type: join, left: supplied, right: partsupp, keys: {p_partkey: ps_partkey, l_suppkey: ps_suppkey}}
  ordered: {type: join, left: costed, right: orders, keys: {l_orderkey: o_orderkey}}
  national: {type: join, left: ordered, right: nation, keys: {s_nationkey: n_nationkey}}
  result:
    type: sql
    query: |
      SELECT n_name AS nation, year(o_orderdate) AS o_year,
             sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity) AS sum_profit
      FROM national
      WHERE p_name LIKE '%green%'
      GROUP BY ALL ORDER BY nation, o_year DESC
  publish: {type: write-parquet, input: result, path: "${out}"}
