name: golden
stages:
  ids: {type: sql, query: "SELECT id FROM range(10)"}
  other_ids: {type: sql, query: "SELECT id FROM range(20)"}
  unstable: {type: depend-on-aqe, input: ids}
  joined: {type: join, left: unstable, right: other_ids, keys: id}
  publish: {type: write-parquet, input: joined, path: '${pipeline.dir}/out'}
