name: golden
params:
  log:
  minimum: {type: int, default: 1}
secrets:
  password: {company: db/orders}
stages:
  numbers:
    type: legacy-source
    log: ${log}
    schema: id BIGINT
    row-count: 4
    enabled: true
    ratio: 0.5
    level: very-high
    timeout: 90s
    piece-size: 64MB
    password: ${password}
    database-query: SELECT * FROM t WHERE id > :minimum
    pairs: {user_id: id}
    data: {a: [1, 2]}
    version: v3
    nested: {limit: 7}
    retries: 2
    labels: [x, y]
    properties: {k: v}
  filtered:
    type: legacy-transform
    input: numbers
    condition: id >= :minimum
    order-by: id desc
    query: SELECT count(*) FROM numbers WHERE id > :minimum
    file: query.sql
  publish: {type: legacy-sink, input: filtered}
