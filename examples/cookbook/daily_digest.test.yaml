rule_files: daily_digest.epl
tables: tables.yaml
tests:
  - name: it comes at nine across the change of the clocks, also after a day with no orders
    warnings: []
    start: 2026-03-28T12:00:00+01:00
    finish: false
    events:
      - {insert: orders, fields: {total: 10.50}, times: 2}
      - {at: "2026-03-30T12:00:00+02:00"}
    expect:
      - {time: "2026-03-29T09:00:00+02:00", message: 2 orders brought in 21.00}
      - {time: "2026-03-30T09:00:00+02:00", message: 0 orders brought in 0}
