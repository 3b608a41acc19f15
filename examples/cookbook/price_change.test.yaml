rule_files: price_change.epl
tables: tables.yaml
tests:
  - name: a slipped decimal point
    warnings: []
    events:
      - {insert: products, fields: {id: 1, name: Kettle, price: 50.00}}
      - {update: products, fields: {id: 1, price: 60.00}, expect: []}
      - {update: products, fields: {id: 1, price: 6.00}}
    expect:
      - message: The price of Kettle went from 60.00 to 6.00
