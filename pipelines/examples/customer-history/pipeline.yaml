# Changed customers are read from PostgreSQL, masked, kept as a type 2 history, and upserted for reporting.
# mask-email is in pipelines/example-plugin; put its jar in MORTISE_PLUGINS, or pass it with --jars.
name: customer-history
params:
  url:                                      # such as jdbc:postgresql://localhost/shop
  user: etl
  out: target/customer-history
secrets:
  password: {env: PGPASSWORD}
x-database: &database {url: "${url}", user: "${user}", password: "${password}"}
stages:
  customers: {<<: *database, type: read-jdbc, table: customers}
  changed: {type: watermark, input: customers, column: updated_at, lookback: 1h, state: "${out}/state"}
  masked: {type: mask-email, input: changed, column: email}

  previous: {type: read-parquet, path: "${out}/history", optional: true}
  versions: {type: scd, input: masked, previous: previous, keys: id, changed-at: updated_at}
  touched: {type: join, how: semi, left: versions, right: masked, keys: id}
  current:
    type: sql
    query: SELECT id, email, city, valid_from AS since FROM touched WHERE is_current

  history: {type: write-parquet, input: versions, path: "${out}/history", mode: overwrite}
  reporting: {<<: *database, type: write-jdbc, input: current, table: current_customers, mode: upsert, keys: id}
