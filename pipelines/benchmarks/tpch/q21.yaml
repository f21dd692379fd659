# TPC-H query 21, suppliers who kept orders waiting, as join stages.
name: tpch-q21
params:
  data:
  out:
stages:
  supplier: {type: read-parquet, path: "${data}/supplier"}
  lineitem: {type: read-parquet, path: "${data}/lineitem"}
  orders: {type: read-parquet, path: "${data}/orders"}
  nation: {type: read-parquet, path: "${data}/nation"}
  late: {type: filter, input: lineitem, condition: l_receiptdate > l_commitdate}
  shared:
    type: join
    how: semi
    left: late
    right: lineitem
    keys: l_orderkey
    condition: left.l_suppkey <> right.l_suppkey
  alone_late:
    type: join
    how: anti
    left: shared
    right: late
    keys: l_orderkey
    condition: left.l_suppkey <> right.l_suppkey
  supplied: {type: join, left: supplier, right: alone_late, keys: {s_suppkey: l_suppkey}}
  ordered: {type: join, left: supplied, right: orders, keys: {l_orderkey: o_orderkey}}
  national: {type: join, left: ordered, right: nation, keys: {s_nationkey: n_nationkey}}
  result:
    type: sql
    query: |
      SELECT s_name, count(*) AS numwait
      FROM national
      WHERE o_orderstatus = 'F' AND n_name = 'SAUDI ARABIA'
      GROUP BY s_name ORDER BY numwait DESC, s_name LIMIT 100
  publish: {type: write-parquet, input: result, path: "${out}"}
