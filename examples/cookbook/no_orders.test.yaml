rule_files: no_orders.epl
tables: tables.yaml
tests:
  - name: it fires once however long the silence lasts, and the next order resolves it
    warnings: []
    finish: false
    events:
      - {at: 9m, insert: orders, fields: {id: 1}}
      - {at: 2h, insert: orders, fields: {id: 2}}
    expect:
      - {time: 19m, state: firing}
      - {time: 2h, state: resolved}
