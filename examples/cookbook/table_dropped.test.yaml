rule_files: table_dropped.epl
tables: tables.yaml
tests:
  - name: a drop fires, and a create does not
    warnings: []
    events:
      - {type: COLLECTION_CREATE, collection_name: scratch}
      - {type: COLLECTION_DROP, collection_name: billing.ledger}
    expect:
      - message: Table billing.ledger was dropped
