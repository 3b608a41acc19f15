tests:
  - name: a sequence matches in order, and skips what fits no step
    rules: CREATE RULE r AS SELECT COLLECT(n) AS ns PATTERN SEQUENCE(a, b, c) WITHIN 1 MINUTE ACTION log('x')
    events:
      - {event: b, fields: {n: 1}}
      - {event: a, fields: {n: 2}}
      - {event: c, fields: {n: 3}}
      - {event: b, fields: {n: 4}}
      - {event: b, fields: {n: 5}}
      - {event: x, fields: {n: 6}}
      - {at: 3s, event: c, fields: {n: 7}}
      - {event: c, fields: {n: 8}}
    expect: [{time: 3s, row: {ns: [2, 4, 7]}}]

  - name: WITHIN runs from the first event and is half-open
    rules: CREATE RULE r AS SELECT k PATTERN SEQUENCE(a, b, c) WITHIN 10 SECONDS GROUP BY k ACTION log('x')
    events:
      - {event: a, fields: {k: 1}}
      - {event: a, fields: {k: 2}}
      - {at: 9s, event: b, fields: {k: 1}}
      - {event: b, fields: {k: 2}}
      - {at: 9.999999s, event: c, fields: {k: 1}}
      - {at: 10s, event: c, fields: {k: 2}}
    expect: [{row: {k: 1}}]

  - name: the oldest candidate is the match, and those that share an event with it are dropped
    rules: CREATE RULE r AS SELECT x.n AS a, y.n AS b PATTERN SEQUENCE(a AS x, b AS y) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a, fields: {n: 1}}, {event: a, fields: {n: 2}}, {event: b, fields: {n: 3}}, {event: b, fields: {n: 4}}]
    expect: [{row: {a: 1, b: 3}}]

  - name: a candidate that shares no event with the match lives on
    rules: CREATE RULE r AS SELECT COLLECT(n) AS ns PATTERN SEQUENCE(a, b, c) WITHIN 1 MINUTE ACTION log('x')
    events:
      - {event: a, fields: {n: 1}}
      - {event: b, fields: {n: 2}}
      - {event: a, fields: {n: 3}}
      - {event: c, fields: {n: 4}}
      - {event: b, fields: {n: 5}}
      - {event: c, fields: {n: 6}}
    expect: [{row: {ns: [1, 2, 4]}}, {row: {ns: [3, 5, 6]}}]

  - name: a candidate that shares a middle event is dropped, though the last does not fit it
    rules: CREATE RULE r AS SELECT x.id PATTERN SEQUENCE(a x, b, c[id = x.id]) WITHIN 1 MINUTE ACTION log('x')
    events:
      - {event: a, fields: {id: 1}}
      - {event: a, fields: {id: 2}}
      - {event: b}
      - {event: c, fields: {id: 2}}
      - {event: c, fields: {id: 1}}
    expect: [{row: {id: 2}}]

  - name: with OVERLAP all candidates match, oldest first
    rules: CREATE RULE r AS SELECT x.n AS a, y.n AS b PATTERN SEQUENCE(a x, b y) WITHIN 1 MINUTE OVERLAP ACTION log('x')
    events: [{event: a, fields: {n: 1}}, {event: a, fields: {n: 2}}, {event: b, fields: {n: 3}}, {event: b, fields: {n: 4}}]
    expect: [{row: {a: 1, b: 3}}, {row: {a: 2, b: 3}}]

  - name: when the oldest has expired the next one matches
    rules: CREATE RULE r AS SELECT x.n PATTERN SEQUENCE(a x, b) WITHIN 10 SECONDS ACTION log('x')
    events: [{event: a, fields: {n: 1}}, {at: 5s, event: a, fields: {n: 2}}, {at: 10s, event: b}]
    expect: [{row: {n: 2}}]

  - name: one event is one step, and the event that ends a match starts no other
    rules: |
      CREATE RULE plain AS SELECT COLLECT(n) AS ns PATTERN SEQUENCE(a, a) WITHIN 1 MINUTE ACTION log('x');
      CREATE RULE shared AS SELECT COLLECT(n) AS ns PATTERN SEQUENCE(a, a) WITHIN 1 MINUTE OVERLAP ACTION log('x');
    events:
      - {event: a, fields: {n: 1}, expect: []}
      - {event: a, fields: {n: 2}, expect: [{rule: plain, row: {ns: [1, 2]}}, {rule: shared, row: {ns: [1, 2]}}]}
      - {event: a, fields: {n: 3}, expect: [{rule: shared, row: {ns: [2, 3]}}]}
      - {event: a, fields: {n: 4}, expect: [{rule: plain, row: {ns: [3, 4]}}, {rule: shared, row: {ns: [3, 4]}}]}

  - name: a filter names earlier steps
    rules: |
      CREATE RULE r AS SELECT x.v AS a, y.v AS b, z.v AS c
      PATTERN SEQUENCE(t x, t[v > x.v] y, t[v < x.v AND @timestamp > y.@timestamp] z) WITHIN 1 MINUTE ACTION log('x')
    events:
      - {event: t, fields: {v: 5}}
      - {event: t, fields: {v: 5}}
      - {event: t, fields: {v: 7}}
      - {event: t, fields: {v: 3}}
      - {after: 1s, event: t, fields: {v: 4}}
    expect: [{row: {a: 5, b: 7, c: 4}}]

  - name: equality between steps is by value, and NULL equals nothing
    rules: CREATE RULE r AS SELECT x.n PATTERN SEQUENCE(a x, b[k = x.k]) WITHIN 1 MINUTE ACTION log('x')
    events:
      - {event: a, fields: {n: 1}}
      - {event: a, fields: {n: 2, k: 7}}
      - {event: a, fields: {n: 3, k: 8}}
      - {event: b}
      - {event: b, fields: {k: 8.0}}
      - {event: b, fields: {k: "7"}}
    expect: [{row: {n: 3}}, {row: {n: 2}}]

  - name: each step may correlate on another key
    rules: CREATE RULE r AS SELECT o.id PATTERN SEQUENCE(orders o, pay[order_id = o.id] p, ship[pay_id = p.id]) WITHIN 1 HOUR ACTION log('x')
    events:
      - {event: orders, fields: {id: 1}}
      - {event: orders, fields: {id: 2}}
      - {event: pay, fields: {id: 1, order_id: 2}}
      - {event: ship, fields: {pay_id: 2}}
      - {event: ship, fields: {pay_id: 1}}
    expect: [{row: {id: 2}}]

  - name: GROUP BY partitions the matching, and NULL is a group
    rules: CREATE RULE r AS PATTERN SEQUENCE(a, b) WITHIN 1 MINUTE GROUP BY k ACTION log('${json_payload}')
    events: [{event: a, fields: {k: 1}}, {event: a}, {event: b, fields: {k: 2}}, {event: b}, {event: b, fields: {k: 1}}]
    expect: [{message: '{"k":null}'}, {message: '{"k":1}'}]

  - name: with no FROM, WHERE filters every step
    rules: CREATE RULE r AS SELECT COLLECT(n) AS ns WHERE n > 0 PATTERN SEQUENCE(a, b) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a, fields: {n: 0}}, {event: a, fields: {n: 1}}, {event: b, fields: {n: -1}}, {event: b, fields: {n: 2}}]
    expect: [{row: {ns: [1, 2]}}]

  - name: with FROM, WHERE filters only its sources, whose aliases are steps
    rules: CREATE RULE r AS SELECT COLLECT(n) AS ns FROM a x WHERE n > 0 PATTERN SEQUENCE(x, b) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a, fields: {n: 0}}, {event: a, fields: {n: 1}}, {event: b, fields: {n: -1}}]
    expect: [{row: {ns: [1, -1]}}]

  - name: a step may name a source of FROM that has no alias
    rules: CREATE RULE r AS SELECT COLLECT(n) AS ns FROM a, b WHERE n > 0 PATTERN SEQUENCE(a, b[n > 5]) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a, fields: {n: 0}}, {event: a, fields: {n: 1}}, {event: b, fields: {n: 2}}, {event: b, fields: {n: 6}}]
    expect: [{row: {ns: [1, 6]}}]

  - name: HAVING filters matches
    rules: CREATE RULE r AS SELECT y.n - x.n AS rise PATTERN SEQUENCE(a x, b y) WITHIN 1 MINUTE HAVING rise > 5 ACTION log('x')
    events: [{event: a, fields: {n: 1}}, {event: b, fields: {n: 2}}, {event: a, fields: {n: 1}}, {event: b, fields: {n: 9}}]
    expect: [{row: {rise: 8}}]

  - name: a bare field is that of the last matched event that has it
    rules: CREATE RULE r AS SELECT first_only, shared, nowhere PATTERN SEQUENCE(a, b) WITHIN 1 MINUTE ACTION log('${first_only}')
    events: [{event: a, fields: {first_only: 1, shared: a}}, {event: b, fields: {shared: b}}]
    expect: [{row: {first_only: 1, shared: b, nowhere: null}, message: "1"}]

  - name: a bare column is that of the last table that has it
    tables: shop.tables.yaml
    rules: |
      CREATE RULE r AS SELECT id, status, amount
      PATTERN SEQUENCE(INSERTED(orders) o, INSERTED(payments)[order_id = o.id]) WITHIN 1 MINUTE ACTION log('x')
    events: [{insert: orders, fields: {id: 1, status: new}}, {insert: payments, fields: {id: 9, order_id: 1, amount: 5}}]
    expect: [{row: {id: 9, status: new, amount: 5}}]

  - name: with a window, each match is one row
    rules: |
      CREATE RULE r AS SELECT k, COUNT(*) AS matches, SUM(y.n - x.n) AS rise
      PATTERN SEQUENCE(a x, b y) WITHIN 10 SECONDS WINDOW TUMBLING(1 MINUTE) GROUP BY k ACTION log('x')
    events:
      - {event: a, fields: {k: 1, n: 1}}
      - {event: b, fields: {k: 1, n: 3}}
      - {event: a, fields: {k: 1, n: 1}}
      - {event: b, fields: {k: 1, n: 4}}
      - {at: 59s, event: a, fields: {k: 1, n: 0}}
      - {at: 60s, event: b, fields: {k: 1, n: 1}}
    expect: [{time: 1m, row: {matches: 2, rise: 5}}, {time: 2m, row: {matches: 1, rise: 1}}]

  - name: AND takes all in any order, with last minus first under the tolerance
    rules: CREATE RULE r AS SELECT x.n AS a, y.n AS b PATTERN AND(a x, b y) TOLERANCE 1 SECOND ACTION log('x')
    events:
      - {event: b, fields: {n: 1}}
      - {at: 0.999s, event: a, fields: {n: 2}}
      - {at: 10s, event: a, fields: {n: 3}}
      - {at: 11s, event: b, fields: {n: 4}}
      - {at: 11.5s, event: a, fields: {n: 5}}
    expect: [{row: {a: 2, b: 1}}, {row: {a: 5, b: 4}}]

  - name: AND of three takes the first of each
    rules: CREATE RULE r AS SELECT COLLECT(n) AS ns PATTERN AND(a, b, c) TOLERANCE 1 MINUTE ACTION log('x')
    events: [{event: c, fields: {n: 1}}, {event: c, fields: {n: 2}}, {event: a, fields: {n: 3}}, {event: b, fields: {n: 4}}]
    expect: [{row: {ns: [1, 3, 4]}}]

  - name: one event does not fill two steps of AND
    rules: CREATE RULE r AS SELECT COUNT(*) AS n PATTERN AND(s[v > 1], s[v > 2]) TOLERANCE 1 MINUTE ACTION log('x')
    events: [{event: s, fields: {v: 5}, expect: []}, {event: s, fields: {v: 5}}]
    expect: [{row: {n: 2}}]

  - name: an event that fits two steps of AND leaves room for one that fits only the first
    rules: CREATE RULE r AS SELECT x.v AS x, y.v AS y PATTERN AND(s[v > 1] x, s[v > 2] y) TOLERANCE 1 MINUTE ACTION log('x')
    events: [{event: s, fields: {v: 5}}, {event: s, fields: {v: 2}}]
    expect: [{row: {x: 2, y: 5}}]

  - name: a filter in AND names the other step, whichever comes first
    rules: CREATE RULE r AS SELECT x.k PATTERN AND(a x, b[k = x.k]) TOLERANCE 1 MINUTE ACTION log('x')
    events: [{event: b, fields: {k: 1}}, {event: a, fields: {k: 2}}, {event: a, fields: {k: 1}}]
    expect: [{row: {k: 1}}]

  - name: OR fires once for each event that fits, and the other aliases are NULL
    rules: CREATE RULE r AS SELECT x.n AS a, y.n AS b, n PATTERN OR(a x, b y, a[n > 0]) ACTION log('x')
    events: [{event: a, fields: {n: 1}}, {event: c}, {event: b, fields: {n: 2}}]
    expect: [{row: {a: 1, b: null, n: 1}}, {row: {a: null, b: 2, n: 2}}]

  - name: OR and AND as steps
    rules: CREATE RULE r AS SELECT COLLECT(@event_name) AS path, y.n AS y PATTERN SEQUENCE(OR(a, b y), AND(c, d), e) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: c}, {event: a, fields: {n: 1}}, {event: d}, {event: e}, {event: c}, {event: e}]
    expect: [{row: {path: [a, d, c, e], y: null}}]

  - name: AND as the first step
    rules: CREATE RULE r AS SELECT COLLECT(@event_name) AS path PATTERN SEQUENCE(AND(a, b), c) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: b}, {event: c}, {event: a}, {event: c}]
    expect: [{row: {path: [b, a, c]}}]

  - name: sequences nest
    rules: CREATE RULE r AS SELECT COLLECT(@event_name) AS path PATTERN SEQUENCE(a, OR(SEQUENCE(b, c), d), e) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a}, {event: b}, {event: e}, {event: c}, {event: e}, {event: a}, {event: d}, {event: e}]
    expect: [{row: {path: [a, b, c, e]}}, {row: {path: [a, d, e]}}]

  - name: a step that fails skips that event and keeps the candidate
    rules: CREATE RULE r AS SELECT y.v PATTERN SEQUENCE(a x, b[x.v / v = 2] y) WITHIN 1 MINUTE ACTION log('x')
    events: [{event: a, fields: {v: 4}}, {event: b, fields: {v: 0}}, {event: b, fields: {v: 2}}]
    expect: [{row: {v: 2}}]
    counts: {errors: 1}

  - name: a step's filter reaches into nested fields
    rules: |
      CREATE RULE r AS PATTERN SEQUENCE(signin[city != account.city], page[path = '/keys'], rotate) WITHIN 5 MINUTES
      GROUP BY who ACTION alert('auth', 'warning', 'Odd activity by ${who}')
    events:
      - {event: signin, fields: {who: home, city: Oslo, account: {city: Oslo}}}
      - {event: signin, fields: {who: away, city: Lima, account: {city: Oslo}}}
      - {event: page, fields: {who: home, path: /keys}}
      - {event: page, fields: {who: away, path: /keys}}
      - {event: rotate, fields: {who: home}}
      - {event: rotate, fields: {who: away}}
    expect: [{message: Odd activity by away}]
