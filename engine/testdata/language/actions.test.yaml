tests:
  - name: each action with its arguments
    rules: |
      CREATE RULE r AS SELECT id FROM s ACTION alert('cat', 'id ${id}'), alert('cat', 'CRITICAL', 'two'), db_write('t'),
        slack('ops', 'hi ${id}'), email('a@example.com, b@example.com', 'On ${id}', 'Body ${id}'),
        webhook('hook', 'plain ${id}'), kafka('topic'), log('${rule}')
    events: [{event: s, fields: {id: 7}}]
    expect:
      - row: {id: 7}
        actions:
          - {type: alert, category: cat, severity: info, message: id 7}
          - {type: alert, severity: critical, message: two}
          - {type: db_write, target: t}
          - {type: slack, target: ops, message: hi 7}
          - {type: email, subject: On 7, body: Body 7}
          - {type: webhook, target: hook, body: plain 7}
          - {type: kafka, target: topic}
          - {type: log, message: r}

  - name: a webhook's body is the result by default
    rules: CREATE RULE r AS SELECT id FROM s ACTION webhook('hook')
    events: [{event: s, fields: {id: 7}}]
    expect: [{actions: [{body: {rule: r, row: {id: 7}}}]}]

  - name: a template sees columns, keys, fields, window values and its own names
    rules: |
      CREATE RULE r AS SELECT COUNT(*) AS n FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY k
      ACTION log('${n} ${k} ${note} ${window_end} ${window_duration} ${rule} ${json_payload} ${message}'), alert('c', 'saw ${n}')
    events: [{event: s, fields: {k: a, note: first}}, {event: s, fields: {k: a, note: last}}]
    expect: [{message: '2 a last 2026-01-01T00:01:00Z 60000 r {"n":2} saw 2'}]

  - name: with no alert the message is a summary
    rules: CREATE RULE big_order AS SELECT id FROM s ACTION log('${message}')
    events: [{event: s, fields: {id: 4711}}]
    expect: [{message: ~4711}]

  - name: a JSON template escapes inside a string and writes JSON outside one
    rules: |
      CREATE RULE r AS FROM s ACTION webhook('hook', '{"in": "<${t}>", "out": ${t}, "n": ${n}, "none": ${none}, "row": ${json_payload}}')
    events: [{event: s, fields: {t: "a\"\n\\${n}", n: 1.50}}]
    expect: [{actions: [{body: {in: "<a\"\n\\${n}>", out: "a\"\n\\${n}", n: 1.50, none: null, row: {n: 1.50}}}]}]

  - name: data cannot mention, add a header or leave its place in a URL
    rules: |
      CREATE RULE r AS FROM s ACTION slack('ops', '<!here> ${t}'), email('a@example.com', 'Re ${line}', '${line}'),
        webhook('https://example.com/a/${path}?q=${path}', 'x')
    events: [{event: s, fields: {t: "<!channel> & co", line: "a\nBcc: x", path: "../b?c=d e"}}]
    expect:
      - actions:
          - {message: "<!here> &lt;!channel&gt; &amp; co"}
          - {subject: "Re a Bcc: x", body: "a\nBcc: x"}
          - {target: "https://example.com/a/..%2Fb%3Fc%3Dd%20e?q=..%2Fb%3Fc%3Dd%20e"}

  - name: a message that was escaped for one place is not escaped twice
    rules: CREATE RULE r AS FROM s ACTION slack('ops', '${message}'), alert('c', 'Saw ${t}')
    events: [{event: s, fields: {t: a<b}}]
    expect: [{actions: [{message: "Saw a&lt;b"}, {message: Saw a<b}]}]

  - name: the keys of db_write's template are its columns
    rules: |
      CREATE RULE r AS SELECT visit FROM s WINDOW SESSION(1 MINUTE) GROUP BY visit
      ACTION db_write('t', '{"visit": "v-${visit}", "ms": ${window_duration}, "fixed": true}')
    events: [{after: 2s, event: s, fields: {visit: 1}, times: 2}]
    expect: [{actions: [{row: {visit: v-1, ms: 2000, fixed: true}}]}]

  - name: db_upsert stores the key even if it is not selected
    rules: CREATE RULE r AS SELECT COUNT(*) AS n FROM s GROUP BY k ACTION db_upsert('t')
    events: [{event: s, fields: {k: a}}]
    expect: [{actions: [{type: db_upsert, row: {k: a, n: 1}}]}]

  - name: emit declares its stream
    tables: shop.tables.yaml
    rules: |
      CREATE RULE reader AS SELECT twice FROM doubled ACTION log('x');
      CREATE RULE writer AS SELECT total * 2 AS twice FROM INSERTED(orders) ACTION emit('doubled');
    events: [{insert: orders, fields: {id: 1, total: 2}}]
    expect: [{rule: writer}, {rule: reader, row: {twice: 4}}]

  - name: chained rules run in the order of their dependencies
    rules: |
      CREATE RULE a_last AS SELECT v FROM second ACTION log('x');
      CREATE RULE b_middle AS SELECT v * 10 AS v FROM first ACTION emit('second');
      CREATE RULE c_first AS SELECT v + 1 AS v FROM s ACTION emit('first');
    events: [{at: 3s, event: s, fields: {v: 1}}]
    expect: [{rule: c_first}, {rule: b_middle}, {rule: a_last, time: 3s, row: {v: 20}}]

  - name: an emitted row has the result's time, however far the clock jumps
    only: outer
    rules: |
      CREATE RULE inner AS SELECT COUNT(*) AS n FROM s WINDOW TUMBLING(20 SECONDS) ACTION emit('counts');
      CREATE RULE outer AS SELECT COLLECT(n) AS ns FROM counts WINDOW TUMBLING(1 MINUTE) ACTION log('x');
    events: [{event: s}, {at: 20s, event: s, times: 2}, {at: 40s, event: s, times: 3}, {at: 1h}]
    expect: [{time: 1m, row: {ns: [1, 2]}}, {time: 2m, row: {ns: [3]}}]

  - name: a pattern over emitted rows and plain events
    only: both
    rules: |
      CREATE RULE quiet AS SELECT k PATTERN NOT(beat) AFTER beat WITHIN 10 SECONDS GROUP BY k ACTION emit('down');
      CREATE RULE both AS SELECT k PATTERN SEQUENCE(down, beat) WITHIN 5 SECONDS GROUP BY k ACTION log('x');
    events: [{event: beat, fields: {k: 1}}, {event: beat, fields: {k: 2}}, {at: 10s, event: beat, fields: {k: 1}}, {at: 15s, event: beat, fields: {k: 2}}]
    expect: [{time: 10s, row: {k: 1}}]

  - name: two rules feed one declared stream
    only: reader
    tables: shop.tables.yaml
    rules: |
      CREATE STREAM money (v numeric);
      CREATE RULE a AS SELECT total AS v FROM INSERTED(orders) ACTION emit('money');
      CREATE RULE b AS SELECT -amount AS v FROM INSERTED(payments) ACTION emit('money');
      CREATE RULE reader AS SELECT SUM(v) AS owed FROM money ACTION log('x');
    events: [{insert: orders, fields: {id: 1, total: 10}}, {insert: payments, fields: {id: 1, amount: 4}}]
    expect: [{row: {owed: 10}}, {row: {owed: 6}}]
