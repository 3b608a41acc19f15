rule_files: brute_force.epl
tables: tables.yaml
tests:
  - name: a burst gives one alert, at the fifth failure
    warnings: []
    events:
      - {after: 1s, insert: logins, fields: {user_id: 1, success: false}, times: 30}
    expect:
      - {time: 5s, row: {user_id: 1}}

  - name: slow failures give none
    events:
      - {after: 2m, insert: logins, fields: {user_id: 1, success: false}, times: 10}
    expect: []
