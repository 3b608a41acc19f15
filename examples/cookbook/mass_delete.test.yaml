rule_files: mass_delete.epl
tables: tables.yaml
tests:
  - name: only the large transaction counts
    events:
      - {delete: users, fields: {id: 1}, transaction_id: 41, times: 99}
      - {delete: users, fields: {id: 2}, transaction_id: 42, times: 250}
    expect:
      - message: Transaction 42 deleted 100 users or more

  - name: a truncate is seen too
    events: [{truncate: jobs}, {truncate: users}]
    expect: [{rule: users_truncated}]
