rule_files: privilege_escalation.epl
tables: tables.yaml
tests:
  - name: it fires on the promotion, and not on an admin's other changes
    warnings: []
    events:
      - {insert: users, fields: {id: 1, email: sam@example.com, role: viewer}}
      - {update: users, fields: {id: 1, role: admin}}
      - {update: users, fields: {id: 1, email: samuel@example.com}}
      - {insert: users, fields: {id: 2, email: kim@example.com, role: admin}}
    expect:
      - message: sam@example.com, who was viewer, is now an admin
      - message: kim@example.com, who was a new user, is now an admin
