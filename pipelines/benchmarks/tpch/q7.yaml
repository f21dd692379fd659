# TPC-H query 7, volume shipping, as join stages.
name: tpch-q7
params:
  data:
  out:
stages:
  supplier: {type: read-parquet, path: "${data}/supplier"}
  lineitem: {type: read-parquet, path: "${data}/lineitem"}
  orders: {type: read-parquet, path: "${data}/orders"}
  customer: {type: read-parquet, path: "${data}/customer"}
  nation: {type: read-parquet, path: "${data}/nation"}
  supplied: {type: join, left: supplier, right: lineitem, keys: {s_suppkey: l_suppkey}}
  ordered: {type: join, left: supplied, right: orders, keys: {l_orderkey: o_orderkey}}
  bought: {type: join, left: ordered, right: customer, keys: {o_custkey: c_custkey}}
  sent: {type: join, left: bought, right: nation, keys: {s_nationkey: n_nationkey}}
  received: {type: join, left: sent, right: nation, keys: {c_nationkey: n_nationkey}, right-prefix: cust_}
  result:
    type: sql
    query: |
      SELECT n_name AS supp_nation, cust_n_name AS cust_nation, year(l_shipdate) AS l_year,
             sum(l_extendedprice * (1 - l_discount)) AS revenue
      FROM received
      WHERE (n_name = 'FRANCE' AND cust_n_name = 'GERMANY' OR n_name = 'GERMANY' AND cust_n_name = 'FRANCE')
        AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
      GROUP BY ALL ORDER BY supp_nation, cust_nation, l_year
  publish: {type: write-parquet, input: result, path: "${out}"}
