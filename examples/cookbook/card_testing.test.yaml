rule_files: card_testing.epl
tables: tables.yaml
tests:
  - name: many cards from one address give one alert, and one card many times gives none
    warnings: []
    events:
      - {insert: payments, fields: {ip: 192.0.2.1, card: same, outcome: declined, amount: 1}, times: 9}
      - {after: 1m, insert: payments, fields: {ip: 192.0.2.7, card: a, outcome: declined, amount: 1}}
      - {after: 1m, insert: payments, fields: {ip: 192.0.2.7, card: b, outcome: declined, amount: 1}}
      - {after: 1m, insert: payments, fields: {ip: 192.0.2.7, card: c, outcome: declined, amount: 1}}
      - {after: 1m, insert: payments, fields: {ip: 192.0.2.7, card: d, outcome: declined, amount: 1}}
      - {after: 1m, insert: payments, fields: {ip: 192.0.2.7, card: e, outcome: declined, amount: 1}}
      - {after: 1m, insert: payments, fields: {ip: 192.0.2.7, card: f, outcome: declined, amount: 1}}
    expect:
      - {time: 5m, message: 192.0.2.7 tried 5 cards}
