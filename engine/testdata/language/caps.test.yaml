tests:
  - name: at the cap on groups a rule keeps those it has, raises one alert, and others go on
    limits: {groups: 2}
    rules: |
      CREATE RULE capped AS SELECT k, COUNT(*) AS n FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY k ACTION log('x');
      CREATE RULE other AS SELECT COUNT(*) AS n FROM s WINDOW TUMBLING(1 MINUTE) ACTION log('x');
    events:
      - {event: s, fields: {k: a}}
      - {event: s, fields: {k: b}}
      - {event: s, fields: {k: c}}
      - {event: s, fields: {k: d}}
      - {event: s, fields: {k: a}, expect: [{rule: capped, system: true}]}
      - {at: 1m, expect: [{row: {k: a, n: 2}}, {row: {k: b, n: 1}}, {rule: other, row: {n: 5}}]}
      - {event: s, fields: {k: c}}
    expect: [{row: {k: c, n: 1}}, {rule: other}]
    counts: {refused: 2}

  - name: the cap on candidates
    limits: {candidates: 2}
    rules: CREATE RULE r AS SELECT x.id PATTERN SEQUENCE(a x, b[id = x.id]) WITHIN 1 MINUTE ACTION log('x')
    events:
      - {event: a, fields: {id: 1}}
      - {event: a, fields: {id: 2}}
      - {event: a, fields: {id: 3}}
      - {event: b, fields: {id: 3}}
      - {event: b, fields: {id: 1}}
      - {event: a, fields: {id: 4}}
      - {event: b, fields: {id: 4}}
    expect: [{system: true}, {row: {id: 1}}, {row: {id: 4}}]
    counts: {refused: 1}

  - name: at the cap an event still cancels, so no absence is invented
    limits: {candidates: 1}
    rules: CREATE RULE r AS SELECT x.id PATTERN NOT(b[id = x.id]) AFTER a x WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a, fields: {id: 1}}, {event: a, fields: {id: 2}}, {event: b, fields: {id: 1}}, {at: 5m, event: a, fields: {id: 3}}]
    expect: [{system: true}, {row: {id: 3}}]
    counts: {refused: 1}

  - name: an outer join that refused a possible match pads nothing for that stretch
    limits: {groups: 1, candidates: 1}
    rules: CREATE RULE r AS SELECT a.k FROM a LEFT JOIN b ON a.k = b.k WITHIN 10 SECONDS ACTION log('x')
    events:
      - {at: 0s, event: b, fields: {k: 1}}
      - {at: 5s, event: b, fields: {k: 2}}
      - {at: 11s, event: a, fields: {k: 2}}
      - {at: 1m, event: a, fields: {k: 3}}
    expect: [{system: true}, {row: {k: 3}}]
    counts: {refused: 1}
