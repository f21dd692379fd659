name: golden
params:
  directory:
spark:
  spark.sql.shuffle.partitions: 8
stages:
  facts: {type: sql, query: "SELECT id, md5(string(id)) AS payload, if(id % 2 = 0, 1, id % 3000) AS k FROM range(0, 120000, 1, 4)"}
  keys: {type: sql, query: "SELECT id AS k, id * 2 AS x FROM range(3000)"}
  names: {type: read-csv, path: '${pipeline.dir}/names.csv', schema: "id BIGINT, name STRING"}
  repeated: {type: sql, query: "SELECT id % 10 AS k FROM range(1000)"}
  repeated_again: {type: sql, query: "SELECT id % 10 AS k, id FROM range(1000)"}
  nothing: {type: sql, query: "SELECT id FROM range(0, 10, 1, 2) WHERE xxhash64(id) = 0"}

  split:
    type: join
    how: left
    left: facts
    right: keys
    keys: k
    strategy: sort-merge
    skew: {mode: split, threshold: 1KB, piece-size: 16KB}
    verify: {seed: 1}
  exploded: {type: join, left: repeated, right: repeated_again, keys: k, strategy: broadcast, verify: {mode: off}}
  unmatched: {type: join, how: anti, left: names, right: nothing, keys: id, strategy: shuffle-hash}
  observed: {type: snapshot, input: unmatched, from: '${directory}/report', to: '${directory}/running'}

  write_split: {type: write-parquet, input: split, path: '${pipeline.dir}/split'}
  write_exploded: {type: write-parquet, input: exploded, path: '${pipeline.dir}/exploded'}
  write_unmatched: {type: write-csv, input: observed, path: '${pipeline.dir}/unmatched'}
