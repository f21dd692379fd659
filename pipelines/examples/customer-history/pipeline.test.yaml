pipeline: pipeline.yaml
params: {url: "jdbc:postgresql://unused/shop"}
tests:
  a move closes the old version, and a save with no change makes none:
    given:
      customers:
        schema: updated_at TIMESTAMP
        rows:
          - {id: 1, email: first@example.com, city: Oslo, updated_at: "2025-03-02 00:00:00"}
          - {id: 2, email: second@example.com, city: Riga, updated_at: "2025-03-02 00:00:00"}
      previous:
        schema: valid_from TIMESTAMP, valid_to TIMESTAMP
        rows:
          - {id: 1, email: f***@example.com, city: Bern, valid_from: "2025-03-01 00:00:00", is_current: true}
          - {id: 2, email: s***@example.com, city: Riga, valid_from: "2025-03-01 00:00:00", is_current: true}
    expect:
      history:
        - {id: 1, city: Bern, valid_to: "2025-03-02 00:00:00", is_current: false}
        - {id: 1, city: Oslo, is_current: true}
        - {id: 2, city: Riga, is_current: true}

  the first run has no history:
    given:
      customers:
        schema: updated_at TIMESTAMP
        rows: [{id: 1, email: first@example.com, city: Oslo, updated_at: "2025-03-02 00:00:00"}]
      previous: []
    expect:
      reporting: [{id: 1, email: f***@example.com, since: "2025-03-02 00:00:00"}]
