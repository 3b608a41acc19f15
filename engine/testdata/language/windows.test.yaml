tests:
  - name: a tumbling window is half-open, and closes before an event at its end
    rules: CREATE RULE r AS SELECT COLLECT(v) AS vs, window_start, window_end, window_duration FROM s WINDOW TUMBLING(10 SECONDS) ACTION log('x')
    events:
      - {at: 0s, event: s, fields: {v: 1}}
      - {at: 9.999999s, event: s, fields: {v: 2}, expect: []}
      - at: 10s
        event: s
        fields: {v: 3}
        expect: [{time: 10s, row: {vs: [1, 2], window_start: 0s, window_end: 10s, window_duration: 10000}}]
      - {at: 45s, event: s, fields: {v: 4}, expect: [{time: 20s, row: {vs: [3]}}]}
    expect: [{time: 50s, row: {vs: [4], window_start: 40s}}]

  - name: windows align to the epoch, also before it
    start: 1969-12-31T23:59:50Z
    rules: CREATE RULE r AS SELECT window_start FROM s WINDOW TUMBLING(7 SECONDS) ACTION log('x')
    events: [{event: s}, {at: 9s, event: s}, {at: 10s, event: s}]
    expect: [{row: {window_start: "1969-12-31T23:59:46Z"}}, {row: {window_start: "1969-12-31T23:59:53Z"}}, {row: {window_start: "1970-01-01T00:00:00Z"}}]

  - name: NULL is a group, and groups close in the order of their keys
    rules: CREATE RULE r AS SELECT k, COUNT(*) AS n FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY k ACTION log('x')
    events: [{event: s, fields: {k: b}}, {event: s}, {event: s, fields: {k: a}}, {event: s, fields: {k: null}}]
    any_order: true
    expect: [{row: {k: a, n: 1}}, {row: {k: b, n: 1}}, {row: {k: null, n: 2}}]

  - name: any event moves the clock, and timers fire by their time across rules
    rules: |
      CREATE RULE a AS FROM s WINDOW TUMBLING(3 SECONDS) ACTION log('x');
      CREATE RULE b AS FROM s WINDOW TUMBLING(2 SECONDS) ACTION log('x');
      CREATE RULE c AS FROM other ACTION log('x');
    events: [{event: s}, {at: 3s, event: other}]
    expect: [{rule: b, time: 2s}, {rule: a, time: 3s}, {rule: c, time: 3s}]

  - name: a commit time that goes back counts at the clock's time
    rules: CREATE RULE r AS SELECT COUNT(*) AS n, window_start FROM s WINDOW TUMBLING(10 SECONDS) ACTION log('x')
    events: [{timestamp: "2026-01-01T00:00:12Z", event: s}, {timestamp: "2026-01-01T00:00:03Z", event: s}]
    expect: [{row: {n: 2, window_start: "2026-01-01T00:00:10Z"}}]

  - name: a hopping window gives each overlapping window that holds an event
    rules: CREATE RULE r AS SELECT COLLECT(v) AS vs, window_start FROM s WINDOW SLIDING(10 SECONDS, 5 SECONDS) ACTION log('x')
    events: [{at: 11s, event: s, fields: {v: 1}}, {at: 15s, event: s, fields: {v: 2}}, {at: 40s, event: s, fields: {v: 3}}]
    expect:
      - {time: 15s, row: {vs: [1], window_start: 5s}}
      - {time: 20s, row: {vs: [1, 2], window_start: 10s}}
      - {time: 25s, row: {vs: [2]}}
      - {time: 45s, row: {vs: [3]}}
      - {time: 50s, row: {vs: [3]}}

  - name: a slide need not divide the size
    start: 1970-01-01T00:00:00Z
    rules: CREATE RULE r AS SELECT COLLECT(v) AS vs, window_start FROM s WINDOW SLIDING(5 SECONDS, 2 SECONDS) ACTION log('x')
    events: [{at: 10s, event: s, fields: {v: 1}}, {at: 11s, event: s, fields: {v: 2}}, {at: 13s, event: s, fields: {v: 3}}]
    expect:
      - {time: 11s, row: {vs: [1], window_start: 6s}}
      - {time: 13s, row: {vs: [1, 2], window_start: 8s}}
      - {time: 15s, row: {vs: [1, 2, 3], window_start: 10s}}
      - {time: 17s, row: {vs: [3], window_start: 12s}}

  - name: a slide longer than the size leaves gaps
    rules: CREATE RULE r AS SELECT COLLECT(v) AS vs FROM s WINDOW SLIDING(5 SECONDS, 10 SECONDS) ACTION log('x')
    events: [{at: 4s, event: s, fields: {v: 1}}, {at: 5s, event: s, fields: {v: 2}}, {at: 10s, event: s, fields: {v: 3}}]
    expect: [{time: 5s, row: {vs: [1]}}, {time: 15s, row: {vs: [3]}}]

  - name: hopping windows merge every kind of aggregate
    rules: |
      CREATE RULE r AS SELECT COUNT(DISTINCT v) AS d, FIRST(v) AS f, LAST(v) AS l, MEDIAN(v) AS m, VARIANCE(v) AS var, note
      FROM s WINDOW SLIDING(3 SECONDS, 1 SECOND) HAVING COUNT(*) = 3 ACTION log('x')
    events:
      - {at: 0s, event: s, fields: {v: 4, note: a}}
      - {at: 1s, event: s, fields: {v: 1, note: b}}
      - {at: 2s, event: s, fields: {v: 1, note: c}}
    expect: [{time: 3s, row: {d: 2, f: 4, l: 1, m: 1, var: 3, note: c}}]

  - name: a trailing window drops an event at exactly its length
    rules: CREATE RULE r AS SELECT COLLECT(v) AS vs, MAX(v) AS max, SUM(v) AS sum FROM s WINDOW SLIDING(10 SECONDS) ACTION db_write('t')
    events:
      - {at: 0s, event: s, fields: {v: 9}}
      - {at: 9.999s, event: s, fields: {v: 2}}
      - {at: 10s, event: s, fields: {v: 3}}
      - {at: 10s, event: s, fields: {v: 1}}
      - {at: 60s, event: s, fields: {v: 0}}
    expect:
      - {time: 0s, row: {vs: [9]}}
      - row: {vs: [9, 2], max: 9, sum: 11}
      - row: {vs: [2, 3], max: 3, sum: 5}
      - row: {vs: [2, 3, 1], max: 3, sum: 6}
      - row: {vs: [0], max: 0, sum: 0}

  - name: the last n events, of each group
    rules: |
      CREATE RULE r AS SELECT MIN(v) AS min, FIRST(v) AS first, COUNT(DISTINCT v) AS d, MEDIAN(v) AS med
      FROM s WINDOW SLIDING(2 EVENTS) GROUP BY k ACTION db_write('t')
    events:
      - {event: s, fields: {k: a, v: 1}}
      - {event: s, fields: {k: b, v: 0}}
      - {event: s, fields: {k: a, v: 5}}
      - {after: 1 week, event: s, fields: {k: a, v: 5}}
      - {event: s, fields: {k: a}}
      - {event: s, fields: {k: a}}
    expect:
      - row: {min: 1, first: 1, d: 1}
      - row: {min: 0}
      - row: {min: 1, first: 1, d: 2, med: 3}
      - row: {min: 5, first: 5, d: 1, med: 5}
      - row: {min: 5, first: 5, d: 1, med: 5}
      - row: {min: null, first: null, d: 0, med: null}

  - name: AND intersects two extents and OR unites them
    rules: |
      CREATE RULE a AS SELECT COUNT(*) AS n FROM s WINDOW SLIDING(10 SECONDS AND 2 EVENTS) ACTION db_write('t');
      CREATE RULE b AS SELECT COUNT(*) AS n FROM s WINDOW SLIDING(10 SECONDS) OR SLIDING(2 EVENTS) ACTION db_write('t');
    events:
      - {event: s, expect: [{row: {n: 1}}, {row: {n: 1}}]}
      - {event: s, expect: [{row: {n: 2}}, {row: {n: 2}}]}
      - {event: s, expect: [{row: {n: 2}}, {row: {n: 3}}]}
      - {at: 10s, event: s, expect: [{row: {n: 1}}, {row: {n: 2}}]}

  - name: a session ends when its gap has passed, exactly
    rules: |
      CREATE RULE r AS SELECT k, COUNT(*) AS n, window_start, window_end, window_duration
      FROM s WINDOW SESSION(10 SECONDS) GROUP BY k ACTION log('x')
    events:
      - {at: 1s, event: s, fields: {k: a}}
      - {at: 2s, event: s, fields: {k: b}}
      - {at: 10.999s, event: s, fields: {k: a}, expect: []}
      - {at: 20.999s, event: s, fields: {k: a}}
    expect:
      - {time: 12s, row: {k: b, n: 1, window_duration: 0}}
      - {time: 20.999s, row: {k: a, n: 2, window_start: 1s, window_end: 20.999s, window_duration: 9999}}
      - {time: 30.999s, row: {k: a, n: 1}}

  - name: a count window fires on every nth event of a group, and a partial batch gives nothing
    rules: CREATE RULE r AS SELECT k, COLLECT(v) AS vs FROM s WINDOW COUNT(2 EVENTS) GROUP BY k ACTION log('x')
    events:
      - {event: s, fields: {k: a, v: 1}}
      - {event: s, fields: {k: b, v: 2}}
      - {at: 5s, event: s, fields: {k: a, v: 3}}
      - {event: s, fields: {k: a, v: 4}}
      - {at: 30d, event: s, fields: {k: a, v: 5}}
      - {event: s, fields: {k: a, v: 6}}
    expect: [{time: 5s, row: {k: a, vs: [1, 3]}}, {time: 30d, row: {vs: [4, 5]}}]

  - name: a batch that HAVING refuses is still over
    rules: CREATE RULE r AS SELECT SUM(v) AS sum FROM s WINDOW COUNT(2 EVENTS) HAVING sum > 5 ACTION log('x')
    events: [{event: s, fields: {v: 1}, times: 2}, {event: s, fields: {v: 3}, times: 2}]
    expect: [{row: {sum: 6}}]

  - name: time or count, whichever comes first
    rules: CREATE RULE r AS SELECT COUNT(*) AS n FROM s WINDOW TUMBLING(10 SECONDS) OR COUNT(3 EVENTS) ACTION log('x')
    events:
      - {at: 1s, event: s, times: 4, expect: [{time: 1s, row: {n: 3}}]}
      - {at: 10s, event: s, expect: [{time: 10s, row: {n: 1}}]}
      - {at: 11s, event: s, times: 2, expect: [{time: 11s, row: {n: 3}}]}
    expect: []

  - name: ORDER BY and LIMIT rank the groups of each window, after HAVING
    rules: |
      CREATE RULE r AS SELECT k, SUM(v) AS sum FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY k
      HAVING sum < 100 ORDER BY sum DESC, k DESC LIMIT 2 ACTION log('x')
    events:
      - {event: s, fields: {k: a, v: 5}}
      - {event: s, fields: {k: b, v: 5}}
      - {event: s, fields: {k: c, v: 9}}
      - {event: s, fields: {k: d, v: 100}}
      - {at: 1m, event: s, fields: {k: e, v: 1}}
    expect: [{row: {k: c}}, {row: {k: b}}, {row: {k: e}}]

  - name: NULL sorts as in Postgres, and a rank need not be selected
    rules: |
      CREATE RULE a AS SELECT k FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY k ORDER BY MAX(v) DESC ACTION log('x');
      CREATE RULE b AS SELECT k FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY k ORDER BY MAX(v) DESC NULLS LAST LIMIT 1 ACTION log('x');
    events: [{event: s, fields: {k: a, v: 1}}, {event: s, fields: {k: b}}, {event: s, fields: {k: c, v: 2}}]
    expect: [{row: {k: b}}, {row: {k: c}}, {row: {k: a}}, {rule: b, row: {k: c}}]

  - name: each hopping window has its own ranking
    rules: CREATE RULE r AS SELECT k FROM s WINDOW SLIDING(2 SECONDS, 1 SECOND) GROUP BY k ORDER BY COUNT(*) DESC LIMIT 1 ACTION log('x')
    events: [{event: s, fields: {k: a}, times: 2}, {at: 1s, event: s, fields: {k: b}}]
    expect: [{time: 1s, row: {k: a}}, {time: 2s, row: {k: a}}, {time: 3s, row: {k: b}}]

  - name: EMIT EARLY fires once per window and group, and not at the close
    rules: CREATE RULE r AS SELECT k, COUNT(*) AS n, window_end FROM s WINDOW TUMBLING(10 SECONDS) GROUP BY k HAVING n >= 2 EMIT EARLY ACTION log('x')
    events:
      - {at: 1s, event: s, fields: {k: a}}
      - {at: 2s, event: s, fields: {k: a}, times: 3}
      - {at: 3s, event: s, fields: {k: b}}
      - {at: 10s, event: s, fields: {k: a}, times: 2}
    expect: [{time: 2s, row: {k: a, n: 2, window_end: 10s}}, {time: 10s, row: {k: a, n: 2, window_end: 20s}}]

  - name: EMIT EARLY in each hopping window
    rules: CREATE RULE r AS SELECT window_start FROM s WINDOW SLIDING(10 SECONDS, 5 SECONDS) HAVING COUNT(*) >= 2 EMIT EARLY ACTION log('x')
    events: [{at: 14s, event: s}, {at: 16s, event: s}, {at: 17s, event: s}, {at: 18s, event: s}]
    expect: [{time: 16s, row: {window_start: 10s}}, {time: 17s, row: {window_start: 15s}}]

  - name: EMIT EARLY in a session
    rules: CREATE RULE r AS SELECT COUNT(*) AS n FROM s WINDOW SESSION(10 SECONDS) HAVING n >= 2 EMIT EARLY ACTION log('x')
    events: [{after: 5s, event: s, times: 4}, {at: 1m, event: s, times: 2}]
    expect: [{time: 10s, row: {n: 2}}, {time: 1m, row: {n: 2}}]

  - name: SUPPRESS is per group, half-open, and not prolonged by what it drops
    rules: CREATE RULE r AS SELECT k FROM s GROUP BY k SUPPRESS 10 SECONDS ACTION log('x')
    events:
      - {at: 0s, event: s, fields: {k: a}}
      - {at: 1s, event: s, fields: {k: b}}
      - {at: 9.999s, event: s, fields: {k: a}}
      - {at: 10s, event: s, fields: {k: a}}
      - {at: 10s, event: s, fields: {k: b}}
    expect: [{time: 0s, row: {k: a}}, {time: 1s, row: {k: b}}, {time: 10s, row: {k: a}}]
    counts: {suppressed: 2}

  - name: SUPPRESS on a plain filter, a window and a pattern
    rules: |
      CREATE RULE a AS FROM s SUPPRESS 1 MINUTE ACTION log('x');
      CREATE RULE b AS FROM s WINDOW TUMBLING(30 SECONDS) SUPPRESS 1 MINUTE ACTION log('x');
      CREATE RULE c AS PATTERN NOT(t) AFTER s WITHIN 1 SECOND SUPPRESS 1 HOUR ACTION log('x');
    events: [{event: s}, {after: 30s, event: s, times: 2}]
    expect: [{rule: a, time: 0s}, {rule: c, time: 1s}, {rule: b, time: 30s}, {rule: a, time: 60s}, {rule: b, time: 90s}]
