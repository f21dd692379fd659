pipeline: pipeline.yaml
tests:
  the latest version of an order is priced, and a bad line is set aside:
    given:
      <<: &lookups
        customers: [{customer_id: 1, segment: retail}]
        products: [{sku: P1, price: 10.00}]
        rates: [{day: 2025-03-24, currency: USD, to_eur: 0.92}]
      orders:
        - {order_id: 1, updated: "2025-03-24 08:00:00", customer: {id: 1}, currency: USD, items: [{sku: P1, quantity: 1}]}
        - order_id: 1
          updated: "2025-03-24 09:00:00"
          customer: {id: 1}
          currency: USD
          items: [{sku: P1, quantity: 3}, {sku: P9, quantity: 1}]
        - {order_id: 2, updated: "2025-03-24 09:00:00", currency: USD, items: [{sku: P1, quantity: 1}]}
    expect:
      summary:
        - {segment: retail, lines: 1, revenue_eur: 27.60}
        - {segment: guest, lines: 1, revenue_eur: 9.20}
      rejects: [{order_id: 1, line: 2, reason: unknown product}]

  a missing exchange rate stops the run:
    given:
      <<: *lookups
      orders: [{order_id: 1, updated: "2025-03-24 08:00:00", currency: JPY, items: [{sku: P1, quantity: 1}]}]
    fails: "not-null order_id, to_eur: 1 of 1 rows fail"
