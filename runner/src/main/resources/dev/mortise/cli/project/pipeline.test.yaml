pipeline: pipeline.yaml
tests:
  orders add up by country:
    given:
      orders: [{order_id: A, customer_id: 1, amount: 10}, {order_id: B, customer_id: 1, amount: 2.50}]
      customers: [{customer_id: 1, country: DE}]
    expect:
      revenue: [{country: DE, revenue: 12.50}]
