rule_files: revenue_drop.epl
tables: tables.yaml
tests:
  - name: each hour is held against the same hour last week, down to zero
    warnings: []
    events:
      - {at: 9h, insert: orders, fields: {total: 100}}
      - {at: 10h, insert: orders, fields: {total: 100}}
      - {at: 11h, insert: orders, fields: {total: 100}}
      - {at: 7d 9h, insert: orders, fields: {total: 50}}
      - {at: 7d 10h, insert: orders, fields: {total: 49}}
      - {at: 8d}
    expect:
      - {time: 7d 11h, row: {revenue: 49, last_week: 100}}
      - {time: 7d 12h, message: "Revenue was 0, against 100 last week"}
