# Flights by the state that they leave from.
# The data is flights-3m.parquet and airports.csv from vega-datasets (US Bureau of Transportation Statistics, FAA).
name: flights-by-state
params:
  data:
  out: target/flights-by-state
stages:
  flights:
    type: read-parquet
    path: ${data}/flights-3m.parquet
  airports:
    type: read-csv
    path: ${data}/airports.csv
  departed:
    type: join
    left: flights
    right: airports
    keys: {origin: iata}
    expect: many-to-one
  arrived:
    type: join
    left: departed
    right: airports
    keys: {destination: iata}
    left-prefix: origin_
    right-prefix: destination_
  by_state:
    type: sql
    query: |
      SELECT origin_state, count(*) AS flights, sum(delay) AS delay_minutes,
             count_if(origin_state = destination_state) AS within_state
      FROM arrived
      GROUP BY origin_state
      ORDER BY origin_state
  publish:
    type: write-csv
    input: by_state
    path: ${out}
