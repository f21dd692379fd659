name: golden
spark:
  spark.sql.shuffle.partitions: 1
defaults:
  read-csv: {schema: "id INT, city STRING, at TIMESTAMP, amount DECIMAL(5, 2)"}
stages:
  events: {type: read-csv, path: '${pipeline.dir}/events'}
  unseen: {type: watermark, input: events, column: at, lookback: 1h, state: '${pipeline.dir}/watermark-state'}
  fresh: {type: write-parquet, input: unseen, path: '${pipeline.dir}/fresh', mode: append}

  inbox: {type: read-csv, path: '${pipeline.dir}/inbox', state: '${pipeline.dir}/files-state'}
  arrived: {type: write-parquet, input: inbox, path: '${pipeline.dir}/arrived', mode: append}

  previous: {type: read-parquet, path: '${pipeline.dir}/history', optional: true}
  versions: {type: scd, input: inbox, previous: previous, keys: id, changed-at: at}
  history: {type: write-parquet, input: versions, path: '${pipeline.dir}/history', mode: overwrite}
