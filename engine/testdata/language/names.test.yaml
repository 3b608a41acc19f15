tests:
  - name: an unquoted name ignores case, an exact match wins, and results keep the rule's spelling
    rules: CREATE RULE r AS SELECT USERID, Amount, amount AS lower, "userid" AS quoted FROM s ACTION log('${userid}')
    events: [{event: s, fields: {userId: u, amount: 1, Amount: 2}}]
    expect: [{row: {USERID: u, Amount: 2, lower: 1, quoted: null}}]

  - name: on a table an exact match wins too
    tables: shop.tables.yaml
    rules: CREATE RULE r AS SELECT Amount AS a, amount AS b, ID FROM INSERTED(billing.Invoices) ACTION log('x')
    events: [{insert: billing.invoices, fields: {id: 3, Amount: 1, amount: 2}}]
    expect: [{row: {a: 1, b: 2, ID: 3}}]

  - name: keywords are good names
    rules: |
      CREATE RULE r AS SELECT user, type, first, action, timestamp, COUNT(*) AS count FROM s
      WINDOW COUNT(1 EVENTS) GROUP BY user, action HAVING count = 1 ACTION log('${count} ${user}')
    events: [{event: s, fields: {user: u, type: t, first: f, action: a, timestamp: mine}}]
    expect: [{row: {user: u, type: t, first: f, action: a, timestamp: mine, count: 1}, message: 1 u}]

  - name: every event has its own properties
    rules: |
      CREATE RULE r AS SELECT @type AS a, @timestamp AS b, @event_name AS c, @collection_name AS d, @document_id AS e,
        @transaction_id AS f, @partition_key AS g, @event_id IS NOT NULL AS h FROM events ACTION log('x')
    events:
      - {at: 1s, event: login, partition_key: p}
      - {at: 2s, insert: orders, document_id: "7", transaction_id: 9}
    expect:
      - row: {a: CUSTOM, b: 1s, c: login, d: null, e: null, g: p, h: true}
      - row: {a: DOCUMENT_INSERT, b: 2s, c: null, d: orders, e: "7", f: 9, g: null}

  - name: each event has another id
    rules: CREATE RULE r AS SELECT COUNT(DISTINCT event_id) AS n FROM s WINDOW COUNT(3 EVENTS) ACTION log('x')
    events: [{event: s, times: 3}]
    expect: [{row: {n: 3}}]

  - name: a field hides a property unless it has its @
    rules: CREATE RULE r AS SELECT type, @type AS real FROM s ACTION log('x')
    events: [{event: s, fields: {type: mine}}, {event: s}, {event: s, fields: {type: null}}]
    expect: [{row: {type: mine, real: CUSTOM}}, {row: {type: CUSTOM}}, {row: {type: null}}]

  - name: old, new and CHANGED
    tables: shop.tables.yaml
    rules: CREATE RULE r AS SELECT status, old.status AS o, new.status AS n, CHANGED(status) AS c FROM orders ACTION log('x')
    events:
      - {insert: orders, fields: {id: 1, status: a}, expect: [{row: {status: a, o: null, n: a, c: true}}]}
      - {update: orders, fields: {id: 1, total: 5}, expect: [{row: {status: a, o: a, n: a, c: false}}]}
      - {update: orders, fields: {id: 1, status: null}, expect: [{row: {status: null, o: a, n: null, c: true}}]}
      - {update: orders, fields: {id: 1, status: b}, expect: [{row: {o: null, n: b, c: true}}]}
      - {delete: orders, fields: {id: 1}, expect: [{row: {status: b, o: b, n: null, c: true}}]}

  - name: old and new under an alias
    tables: shop.tables.yaml
    rules: CREATE RULE r AS SELECT o.old.total AS was, o.new.total AS now FROM UPDATED(orders) o WHERE CHANGED(o.total) ACTION log('x')
    events: [{update: orders, fields: {id: 1, total: 2}, old: {total: 1}}]
    expect: [{row: {was: 1, now: 2}}]

  - name: under the default identity the key's old value is known
    tables: shop.tables.yaml
    rules: |
      CREATE RULE a AS SELECT old.id AS was, id FROM UPDATED(payments) ACTION log('x');
      CREATE RULE b AS SELECT id FROM DELETED(payments) ACTION log('x');
    events:
      - {update: payments, fields: {id: 1, amount: 2}}
      - {update: payments, fields: {id: 2}, old: {id: 1}}
      - {delete: payments, fields: {id: 2}}
    expect: [{row: {was: 1, id: 1}}, {row: {was: 1, id: 2}}, {rule: b, row: {id: 2}}]

  - name: a value that was not sent is never NULL
    rules: CREATE RULE r AS SELECT id FROM docs WHERE body IS NULL ACTION log('x')
    events: [{update: docs, fields: {id: 1}, not_sent: [body]}]
    expect: []
    counts: {errors: 1}

  - name: an old row that was not sent is never NULL
    rules: CREATE RULE r AS SELECT id FROM UPDATED(docs) WHERE CHANGED(body) ACTION log('x')
    events: [{update: docs, fields: {id: 1, body: b}}]
    expect: []
    counts: {errors: 1}

  - name: nested, indexed and mapped fields
    rules: |
      CREATE RULE r AS SELECT user.home.city AS a, items[0].sku AS b, items[1].qty + 1 AS c, attrs['a key'] AS d,
        items[9] AS e, user.none.deeper AS f, absent[0] AS g FROM s WHERE user.age >= 18 ACTION log('${user.home.city} ${items[0].sku}')
    events:
      - {event: s, fields: {user: {age: 18, home: {city: Oslo}}, items: [{sku: x}, {qty: 2}], attrs: {a key: true}}}
      - {event: s, fields: {user: {age: 17}}}
      - {event: s}
    expect: [{row: {a: Oslo, b: x, c: 3, d: true, e: null, f: null, g: null}, message: Oslo x}]

  - name: a table's arrays and JSON count from 0
    tables: shop.tables.yaml
    rules: CREATE RULE r AS SELECT tags[0] AS a, attrs.gift.wrap AS b, o.attrs['n'] * 2 AS c FROM INSERTED(orders) o ACTION log('x')
    events: [{insert: orders, fields: {id: 1, tags: [first, second], attrs: {gift: {wrap: true}, n: 0.1}}}]
    expect: [{row: {a: first, b: true, c: 0.2}}]

  - name: money and JSON numbers stay exact
    rules: CREATE RULE r AS SELECT SUM(v) AS total, 1 / 2 AS half FROM s WINDOW COUNT(3 EVENTS) ACTION log('${total}')
    events: [{event: s, fields: {v: 0.1}}, {event: s, fields: {v: 0.2}}, {event: s, fields: {v: 12345678901234567890.01}}]
    expect: [{row: {total: 12345678901234567890.31, half: 0.5}, message: "12345678901234567890.31"}]

  - name: NULL follows SQL
    rules: |
      CREATE RULE a AS FROM s WHERE v <> 1 ACTION log('x');
      CREATE RULE b AS FROM s WHERE NOT v = 1 ACTION log('x');
      CREATE RULE c AS FROM s WHERE 2 NOT IN (1, v) ACTION log('x');
      CREATE RULE d AS FROM s WHERE v IS DISTINCT FROM 1 AND (v = 1 OR TRUE) ACTION log('x');
    events: [{event: s}]
    expect: [{rule: d}]

  - name: an evaluation error skips one event for one rule
    rules: |
      CREATE RULE a AS SELECT 10 / v AS q FROM s ACTION log('x');
      CREATE RULE b AS SELECT v FROM s ACTION log('x');
    events: [{event: s, fields: {v: 0}}, {event: s, fields: {v: 5}}]
    expect: [{rule: b, row: {v: 0}}, {rule: a, row: {q: 2}}, {rule: b}]
    counts: {errors: 1}

  - name: an event that fails leaves no trace in its window
    rules: CREATE RULE r AS SELECT COUNT(*) AS n, SUM(v::int) AS total FROM s WINDOW TUMBLING(1 MINUTE) ACTION log('x')
    events: [{event: s, fields: {v: 1}}, {event: s, fields: {v: oops}}, {event: s, fields: {v: 2}}]
    expect: [{row: {n: 2, total: 3}}]
    counts: {errors: 1}

  - name: a result that fails skips only its group
    rules: CREATE RULE r AS SELECT k, 1 / SUM(v) AS q FROM s WINDOW TUMBLING(1 MINUTE) GROUP BY k ACTION log('x')
    events: [{event: s, fields: {k: a, v: 0}}, {event: s, fields: {k: b, v: 4}}]
    expect: [{row: {k: b, q: 0.25}}]
    counts: {errors: 1}

  - name: SELECT * and a rule with no SELECT give the event's fields
    rules: |
      CREATE RULE a AS FROM s ACTION log('${json_payload}');
      CREATE RULE b AS SELECT *, x + 1 AS z FROM s ACTION log('${json_payload}');
    events: [{event: s, fields: {x: 1, y: two}}]
    expect: [{message: '{"x":1,"y":"two"}'}, {message: '{"x":1,"y":"two","z":2}'}]

  - name: with no SELECT the row is the group keys
    rules: CREATE RULE r AS FROM s WINDOW COUNT(1 EVENTS) GROUP BY k, l ACTION log('${json_payload} ${other}')
    events: [{event: s, fields: {other: o, l: 2, k: 1}}]
    expect: [{message: '{"k":1,"l":2} o'}]
