name: golden
params:
  directory:
stages:
  rows: {type: sql, query: "SELECT id, 'a' AS part FROM range(0, 2, 1, 1)"}
  observed: {type: snapshot, input: rows, from: '${directory}/targets', to: '${directory}/snapshot'}
  files: {type: write-json, input: observed, path: '${pipeline.dir}/targets/files', mode: overwrite}
  table:
    type: write-delta
    input: rows
    path: '${pipeline.dir}/targets/table'
    mode: overwrite
    partition-by: part
    partitions: [{part: a}]
