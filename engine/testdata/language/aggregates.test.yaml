tests:
  - name: every aggregate skips NULL
    rules: |
      CREATE RULE r AS SELECT COUNT(*) AS rows, COUNT(v) AS n, SUM(v) AS sum, AVG(v) AS avg, MIN(v) AS min, MAX(v) AS max,
        FIRST(v) AS first, LAST(v) AS last, COLLECT(v) AS all, VARIANCE(v) AS var, STDDEV(v) AS sd,
        VARIANCE_POP(v) AS varp, VAR_POP(v) AS varp2, STDDEV_POP(v) AS sdp, MEDIAN(v) AS med, PERCENTILE(v, 25) AS p25
      FROM s WINDOW TUMBLING(1 MINUTE) ACTION log('x')
    events: [{event: s}, {event: s, fields: {v: 8}}, {event: s, fields: {v: 2}}, {event: s, fields: {v: 5}}, {event: s, fields: {v: null}}]
    expect:
      - row: {rows: 5, n: 3, sum: 15, avg: 5, min: 2, max: 8, first: 8, last: 5, all: [8, 2, 5], var: 9, sd: 3,
              varp: 6, varp2: 6, sdp: ~2.449490, med: 5, p25: 3.5}

  - name: aggregates of nothing but NULL
    rules: |
      CREATE RULE r AS SELECT COUNT(v) AS n, SUM(v) AS sum, AVG(v) AS avg, MAX(v) AS max, FIRST(v) AS first, MEDIAN(v) AS med
      FROM s WINDOW TUMBLING(1 MINUTE) ACTION log('x')
    events: [{event: s}]
    expect: [{row: {n: 0, sum: null, avg: null, max: null, first: null, med: null}}]

  - name: one value has no sample deviation
    rules: CREATE RULE r AS SELECT STDDEV(v) AS a, VARIANCE(v) AS b, STDDEV_POP(v) AS c FROM s WINDOW COUNT(1 EVENTS) ACTION log('x')
    events: [{event: s, fields: {v: 3}}]
    expect: [{row: {a: null, b: null, c: 0}}]

  - name: DISTINCT compares numbers by value, and FILTER picks events
    rules: |
      CREATE RULE r AS SELECT COUNT(DISTINCT v) AS n, SUM(DISTINCT v) AS sum, COLLECT(DISTINCT t) AS ts,
        COUNT(*) FILTER (WHERE t = 'b') AS bs, SUM(v) FILTER (WHERE t = 'z') AS none, SUM(1 / v) FILTER (WHERE v <> 0) AS guarded
      FROM s WINDOW TUMBLING(1 MINUTE) ACTION log('x')
    events:
      - {event: s, fields: {v: 2, t: b}}
      - {event: s, fields: {v: 2.0, t: a}}
      - {event: s, fields: {v: 0, t: b}}
    expect: [{row: {n: 2, sum: 2, ts: [a, b], bs: 2, none: null, guarded: 1}}]

  - name: percentiles interpolate, and reach both ends
    rules: |
      CREATE RULE r AS SELECT PERCENTILE(v, 0) AS a, PERCENTILE(v, 100) AS b, PERCENTILE(v, 90) AS c, MEDIAN(v) AS d,
        APPROX_PERCENTILE(v, 100) BETWEEN 39.6 AND 40.4 AS e FROM s WINDOW COUNT(4 EVENTS) ACTION log('x')
    events: [{event: s, fields: {v: 40}}, {event: s, fields: {v: 10}}, {event: s, fields: {v: 30}}, {event: s, fields: {v: 20}}]
    expect: [{row: {a: 10, b: 40, c: ~37.000000, d: 25, e: true}}]

  - name: a sum passes the range of an integer
    rules: CREATE RULE r AS SELECT SUM(v) AS total FROM s WINDOW COUNT(2 EVENTS) ACTION log('x')
    events: [{event: s, fields: {v: 9223372036854775807}, times: 2}]
    expect: [{row: {total: 18446744073709551614}}]

  - name: MIN and MAX of text and times
    rules: CREATE RULE r AS SELECT MIN(t) AS a, MAX(@timestamp) - MIN(@timestamp) = 2 SECONDS AS b FROM s WINDOW COUNT(2 EVENTS) ACTION log('x')
    events: [{event: s, fields: {t: pear}}, {after: 2s, event: s, fields: {t: apple}}]
    expect: [{row: {a: apple, b: true}}]

  - name: HAVING sees aliases and aggregates that are not selected
    rules: CREATE RULE r AS SELECT k, SUM(v) AS total FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY k HAVING total > 5 AND COUNT(*) = 2 ACTION log('x')
    events:
      - {event: s, fields: {k: a, v: 9}}
      - {event: s, fields: {k: b, v: 3}, times: 2}
      - {event: s, fields: {k: c, v: 1}, times: 2}
    expect: [{row: {k: b, total: 6}}]

  - name: an alias may repeat the name of the field that it aggregates
    rules: CREATE RULE r AS SELECT SUM(v) AS v FROM s WHERE v < 5 WINDOW TUMBLING(1 MINUTE) HAVING v > 5 AND MAX(v) = 4 ACTION log('${v}')
    events: [{event: s, fields: {v: 4}, times: 2}, {event: s, fields: {v: 7}}]
    expect: [{message: "8"}]

  - name: a field that is neither grouped nor aggregated is the last event's, even NULL
    rules: CREATE RULE r AS SELECT k, note, COUNT(*) AS n FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY k ACTION log('x')
    events:
      - {event: s, fields: {k: a, note: one}}
      - {event: s, fields: {k: a, note: two}}
      - {event: s, fields: {k: b, note: three}}
      - {event: s, fields: {k: b}}
    any_order: true
    expect: [{row: {k: a, note: two}}, {row: {k: b, note: null}}]

  - name: groups by an expression, by its alias, and by equal numbers
    rules: |
      CREATE RULE a AS SELECT LOWER(k) AS name, COUNT(*) AS n FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY LOWER(k) ACTION log('x');
      CREATE RULE b AS SELECT COUNT(*) AS n FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY v ACTION log('x');
    events: [{event: s, fields: {k: A, v: 1}}, {event: s, fields: {k: a, v: 1.00}}]
    expect: [{row: {name: a, n: 2}}, {row: {n: 2}}]

  - name: the parts of a key do not run together
    rules: CREATE RULE r AS SELECT COUNT(*) AS n FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY k, l ACTION log('x')
    events:
      - {event: s, fields: {k: ab, l: c}}
      - {event: s, fields: {k: a, l: bc}}
      - {event: s, fields: {k: "", l: null}}
      - {event: s, fields: {k: null, l: ""}}
    expect: [{row: {n: 1}}, {row: {n: 1}}, {row: {n: 1}}, {row: {n: 1}}]

  - name: with no window, each event gives the aggregates so far
    rules: CREATE RULE r AS SELECT k, SUM(v) AS total FROM s GROUP BY k ACTION log('x')
    events:
      - {event: s, fields: {k: a, v: 1}}
      - {event: s, fields: {k: b, v: 10}}
      - {after: 100 days, event: s, fields: {k: a, v: 2}}
    expect: [{row: {k: a, total: 1}}, {row: {k: b, total: 10}}, {row: {k: a, total: 3}}]

  - name: structured aggregations follow the group keys
    rules:
      - rule_id: r
        streams: [security_events]
        filter: type = 'AUTH_FAILURE'
        window: {type: TUMBLING, size_ms: 60000}
        aggregations: [{name: tries, type: COUNT}, {name: hosts, type: COUNT, field: ip, distinct: true}]
        group_by: [who]
        having: tries >= 2
        actions: [{type: ALERT, target: auth, template: "${who}: ${json_payload}"}]
    events:
      - {type: AUTH_FAILURE, fields: {who: a, ip: x}, times: 2}
      - {type: AUTH_SUCCESS, fields: {who: b}}
      - {type: AUTH_FAILURE, fields: {who: b}}
    expect: [{time: 1m, actions: [{category: auth, severity: info, message: 'a: {"who":"a","tries":2,"hosts":1}'}]}]
