name: golden
stages:
  rows: {type: values, rows: [{id: retried}]}
  publish: {type: write-json, input: rows, path: '${pipeline.dir}/out', mode: append}
