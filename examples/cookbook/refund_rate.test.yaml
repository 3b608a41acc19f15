rule_files: refund_rate.epl
tables: tables.yaml
tests:
  - name: it fires when the share passes a tenth, and resolves when it falls back
    warnings: []
    events:
      - {insert: payments, fields: {outcome: charged}, times: 18}
      - {insert: payments, fields: {outcome: refunded}, times: 2, expect: []}
      - {at: 1m, insert: payments, fields: {outcome: refunded}, times: 2}
      - {at: 2m, insert: payments, fields: {outcome: charged}, times: 20}
    expect:
      - {time: 1m, state: firing, message: 14% of payments are refunds}
      - {time: 2m, state: resolved}

  - name: a few payments say nothing
    events:
      - {insert: payments, fields: {outcome: refunded}, times: 19}
    expect: []
