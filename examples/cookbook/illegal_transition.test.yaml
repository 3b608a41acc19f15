rule_files: illegal_transition.epl
tables: tables.yaml
tests:
  - name: a shipped order does not become new again
    warnings: []
    events:
      - {insert: orders, fields: {id: 1, status: new}}
      - {update: orders, fields: {id: 1, status: paid}}
      - {update: orders, fields: {id: 1, total: 20}}
      - {update: orders, fields: {id: 1, status: shipped}, expect: []}
      - {update: orders, fields: {id: 1, status: new}}
    expect:
      - message: Order 1 went from shipped to new

  - name: nor does it lose its status
    events:
      - {update: orders, fields: {id: 1, status: null}, old: {status: paid}}
    expect:
      - row: {was: paid, status: null}
