rule_files: two_countries.epl
tables: tables.yaml
tests:
  - name: it takes one user, two successful logins and under an hour
    warnings: []
    events:
      - {insert: logins, fields: {user_id: 1, country: DE, success: true}}
      - {insert: logins, fields: {user_id: 2, country: FR, success: true}}
      - {at: 10m, insert: logins, fields: {user_id: 2, country: US, success: false}}
      - {at: 20m, insert: logins, fields: {user_id: 1, country: BR, success: true}}
      - {at: 1h, insert: logins, fields: {user_id: 2, country: BE, success: true}}
    expect:
      - message: User 1 logged in from DE, then from BR
