tests:
  - name: alone, REPEAT fires at the least number and absorbs the rest of the burst
    rules: CREATE RULE r AS SELECT COUNT(*) AS n PATTERN REPEAT(a, 3) WITHIN 1 MINUTE ACTION log('x')
    events: [{after: 1s, event: a, times: 20}]
    expect: [{time: 3s, row: {n: 3}}]

  - name: past the greatest number a new burst begins
    rules: CREATE RULE r AS SELECT FIRST(@timestamp) AS first PATTERN REPEAT(a, 2, 4) WITHIN 1 MINUTE ACTION log('x')
    events: [{after: 1s, event: a, times: 9}]
    expect: [{time: 2s, row: {first: 1s}}, {time: 6s, row: {first: 5s}}]

  - name: absorbing ends at the limit, counted from the first event
    rules: CREATE RULE r AS PATTERN REPEAT(a, 2) WITHIN 10 SECONDS ACTION log('x')
    events: [{event: a}, {at: 1s, event: a}, {at: 9.999s, event: a}, {at: 10s, event: a}, {at: 11s, event: a}]
    expect: [{time: 1s}, {time: 11s}]

  - name: the burst is found wherever it starts
    rules: CREATE RULE r AS SELECT COLLECT(n) AS ns PATTERN REPEAT(a, 3, 10) WITHIN 10 SECONDS ACTION log('x')
    events:
      - {at: 0s, event: a, fields: {n: 1}}
      - {at: 8s, event: a, fields: {n: 2}}
      - {at: 10s, event: a, fields: {n: 3}}
      - {at: 17s, event: a, fields: {n: 4}}
    expect: [{time: 17s, row: {ns: [2, 3, 4]}}]

  - name: each group has its own burst
    rules: CREATE RULE r AS SELECT k PATTERN REPEAT(a, 2) WITHIN 1 MINUTE GROUP BY k ACTION log('x')
    events: [{event: a, fields: {k: 1}}, {event: a, fields: {k: 2}, times: 3}, {event: a, fields: {k: 1}}, {event: a, fields: {k: 3}}]
    expect: [{row: {k: 2}}, {row: {k: 1}}]

  - name: exactly n
    rules: |
      CREATE RULE plain AS SELECT COLLECT(n) AS ns PATTERN REPEAT(a, 2, 2) WITHIN 1 MINUTE ACTION log('x');
      CREATE RULE shared AS SELECT COLLECT(n) AS ns PATTERN REPEAT(a, 2, 2) WITHIN 1 MINUTE OVERLAP ACTION log('x');
    events: [{event: a, fields: {n: 1}}, {event: a, fields: {n: 2}}, {event: a, fields: {n: 3}}, {event: a, fields: {n: 4}}]
    expect:
      - {rule: plain, row: {ns: [1, 2]}}
      - {rule: shared, row: {ns: [1, 2]}}
      - {rule: shared, row: {ns: [2, 3]}}
      - {rule: plain, row: {ns: [3, 4]}}
      - {rule: shared, row: {ns: [3, 4]}}

  - name: at least one
    rules: CREATE RULE r AS PATTERN REPEAT(a, 1) WITHIN 10 SECONDS ACTION log('x')
    events: [{after: 4s, event: a, times: 4}]
    expect: [{time: 4s}, {time: 16s}]

  - name: in a sequence it takes all that come before the next step
    rules: |
      CREATE RULE r AS SELECT COUNT(f.n) AS fails, COUNT(*) AS events, SUM(f.n) AS sum, f.n AS last
      PATTERN SEQUENCE(REPEAT(fail AS f, 2), ok) WITHIN 1 MINUTE ACTION log('x')
    events:
      - {event: fail, fields: {n: 1}}
      - {event: ok, fields: {n: 100}, expect: []}
      - {event: fail, fields: {n: 2}}
      - {event: fail, fields: {n: 3}}
      - {event: ok, fields: {n: 100}}
      - {event: ok}
    expect: [{row: {fails: 3, events: 4, sum: 6, last: 3}}]

  - name: in a sequence it takes no more than the greatest number
    rules: CREATE RULE r AS SELECT COLLECT(x.n) AS ns PATTERN SEQUENCE(a, REPEAT(b x, 1, 2), c) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a}, {event: b, fields: {n: 1}}, {event: b, fields: {n: 2}}, {event: b, fields: {n: 3}}, {event: c}]
    expect: [{row: {ns: [1, 2]}}]

  - name: with OVERLAP each start of the burst that has enough matches
    rules: CREATE RULE r AS SELECT COLLECT(x.n) AS ns PATTERN SEQUENCE(REPEAT(a x, 2), b) WITHIN 1 MINUTE OVERLAP ACTION log('x')
    events: [{event: a, fields: {n: 1}}, {event: a, fields: {n: 2}}, {event: a, fields: {n: 3}}, {event: b}]
    expect: [{row: {ns: [1, 2, 3]}}, {row: {ns: [2, 3]}}]

  - name: the first events of a burst expire while later ones match
    rules: CREATE RULE r AS SELECT COLLECT(x.n) AS ns PATTERN SEQUENCE(REPEAT(a x, 2), b) WITHIN 10 SECONDS ACTION log('x')
    events: [{event: a, fields: {n: 1}}, {at: 5s, event: a, fields: {n: 2}}, {at: 6s, event: a, fields: {n: 3}}, {at: 10s, event: b}]
    expect: [{row: {ns: [2, 3]}}]

  - name: last in a sequence it fires at the least number
    rules: CREATE RULE r AS SELECT COUNT(y.k) AS n PATTERN SEQUENCE(a x, REPEAT(b[k = x.k] y, 2, 5)) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a, fields: {k: 1}}, {event: b, fields: {k: 2}}, {after: 1s, event: b, fields: {k: 1}, times: 6}]
    expect: [{time: 2s, row: {n: 2}}]

  - name: a step in the middle may be left out
    rules: CREATE RULE r AS SELECT COUNT(y.n) AS n PATTERN SEQUENCE(a, REPEAT(b y, 0, 3), c) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a}, {event: c}, {event: a}, {event: b, fields: {n: 1}}, {event: c}]
    expect: [{row: {n: 0}}, {row: {n: 1}}]

  - name: a later step sees the last event of a repeated one
    rules: CREATE RULE r AS SELECT y.v PATTERN SEQUENCE(REPEAT(a x, 2), b[v > x.v] y) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a, fields: {v: 1}}, {event: a, fields: {v: 5}}, {event: b, fields: {v: 3}}, {event: b, fields: {v: 6}}]
    expect: [{row: {v: 6}}]

  - name: an event that fits both the repeated step and the next moves on
    rules: CREATE RULE r AS SELECT COLLECT(v) AS vs PATTERN SEQUENCE(REPEAT(s, 2), s[v > 10]) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: s, fields: {v: 1}}, {event: s, fields: {v: 20}}, {event: s, fields: {v: 30}}]
    expect: [{row: {vs: [1, 20, 30]}}]

  - name: REPEAT of OR
    rules: CREATE RULE r AS SELECT COLLECT(@event_name) AS path PATTERN REPEAT(OR(a, b), 3) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a}, {event: b}, {event: c}, {event: a}]
    expect: [{row: {path: [a, b, a]}}]

  - name: REPEAT of a sequence
    rules: CREATE RULE r AS SELECT COLLECT(@event_name) AS path PATTERN REPEAT(SEQUENCE(up, down), 2, 2) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: up}, {event: down}, {event: down}, {event: up}, {event: down}]
    expect: [{row: {path: [up, down, up, down]}}]

  - name: a long burst stays within a small cap
    limits: {candidates: 10}
    rules: CREATE RULE r AS PATTERN REPEAT(a, 5) WITHIN 1 HOUR ACTION log('x')
    events: [{after: 1ms, event: a, times: 500}]
    expect: [{time: 5ms}]
