tests:
  - name: with no database a name is an event_name or a collection_name
    rules: CREATE RULE r AS SELECT n FROM things ACTION log('x')
    events:
      - {event: things, fields: {n: 1}}
      - {event: others, fields: {n: 2}}
      - {insert: things, fields: {n: 3}}
      - {update: things, fields: {n: 4}, old: {n: 3}}
      - {delete: things, fields: {n: 5}}
    expect: [{row: {n: 1}}, {row: {n: 3}}, {row: {n: 4}}, {row: {n: 5}}]

  - name: with no database a name may hold a dot or a hyphen
    rules: CREATE RULE r AS SELECT n FROM user.login, page-view, "a b", INSERTED(billing.invoices) ACTION log('x')
    events:
      - {event: user.login, fields: {n: 1}}
      - {event: login, fields: {n: 0}}
      - {event: page-view, fields: {n: 2}}
      - {event: a b, fields: {n: 3}}
      - {insert: billing.invoices, fields: {n: 4}}
    expect: [{row: {n: 1}}, {row: {n: 2}}, {row: {n: 3}}, {row: {n: 4}}]

  - name: an unquoted source ignores case and a quoted one is exact
    rules: |
      CREATE RULE loose AS FROM LOGIN ACTION log('x');
      CREATE RULE exact AS FROM "LOGIN" ACTION log('x');
    events: [{event: login}]
    expect: [{rule: loose}]

  - name: a table gives inserts, updates and deletes, and the wrappers take one kind
    tables: shop.tables.yaml
    rules: |
      CREATE RULE a_all AS SELECT status FROM orders ACTION log('x');
      CREATE RULE b_in AS SELECT status FROM INSERTED(orders) ACTION log('x');
      CREATE RULE c_up AS SELECT status FROM UPDATED(public.orders) ACTION log('x');
      CREATE RULE d_del AS SELECT status FROM DELETED(orders) ACTION log('x');
    events:
      - {insert: orders, fields: {id: 1, status: new}, expect: [{rule: a_all}, {rule: b_in, row: {status: new}}]}
      - {update: orders, fields: {id: 1, status: paid}, expect: [{rule: a_all}, {rule: c_up, row: {status: paid}}]}
      - {delete: orders, fields: {id: 1}, expect: [{rule: a_all}, {rule: d_del, row: {status: paid}}]}
      - {truncate: orders, expect: []}
      - {event: orders, fields: {status: forged}, expect: []}

  - name: a table in another schema
    tables: shop.tables.yaml
    rules: CREATE RULE r AS SELECT id, @collection_name AS c, @document_id AS d FROM INSERTED(billing.invoices) ACTION log('x')
    events: [{insert: billing.invoices, fields: {id: 7}}]
    expect: [{row: {id: 7, c: billing.invoices, d: "7"}}]

  - name: a declared stream comes before a table of its name
    tables: shop.tables.yaml
    rules: CREATE STREAM orders; CREATE RULE r AS SELECT id FROM orders ACTION log('x')
    events: [{insert: orders, fields: {id: 1}}, {event: orders, fields: {id: 2}}]
    expect: [{row: {id: 2}}]

  - name: event types and families
    rules: |
      CREATE RULE a AS FROM AUTH_FAILURE ACTION log('x');
      CREATE RULE b AS FROM security_events ACTION log('x');
      CREATE RULE c AS FROM graph_events ACTION log('x');
      CREATE RULE d AS FROM system_events ACTION log('x');
      CREATE RULE e AS FROM events ACTION log('x');
      CREATE RULE f AS FROM collection_truncate ACTION log('x');
    events:
      - {type: AUTH_FAILURE, expect: [{rule: a}, {rule: b}, {rule: e}]}
      - {type: TOKEN_REFRESH, expect: [{rule: b}, {rule: e}]}
      - {type: EDGE_CREATE, expect: [{rule: c}, {rule: e}]}
      - {type: SHARD_JOIN, expect: [{rule: d}, {rule: e}]}
      - {event: anything, expect: [{rule: e}]}
      - {truncate: orders, expect: [{rule: e}, {rule: f}]}

  - name: an event type spans tables, and a field that a table lacks is NULL
    tables: shop.tables.yaml
    rules: CREATE RULE r AS SELECT collection_name, amount FROM DOCUMENT_INSERT ACTION log('x')
    events: [{insert: orders, fields: {id: 1}}, {insert: payments, fields: {id: 1, amount: 5}}]
    expect: [{row: {collection_name: orders, amount: null}}, {row: {collection_name: payments, amount: 5}}]

  - name: an edge's from and to are ordinary names
    rules: CREATE RULE r AS SELECT from, to FROM EDGE_CREATE WHERE from = to ACTION log('x')
    events: [{type: EDGE_CREATE, fields: {from: 1, to: 2}}, {type: EDGE_CREATE, fields: {from: 3, to: 3}}]
    expect: [{row: {from: 3, to: 3}}]

  - name: several sources are a union, each with its own filter
    rules: CREATE RULE r AS SELECT n FROM a[n > 1], b[n < 1] WHERE n <> 5 ACTION log('x')
    events:
      - {event: a, fields: {n: 0}}
      - {event: b, fields: {n: 0}}
      - {event: a, fields: {n: 2}}
      - {event: b, fields: {n: 2}}
      - {event: a, fields: {n: 5}}
    expect: [{row: {n: 0}}, {row: {n: 2}}]

  - name: an event in two sources of a union counts once
    rules: CREATE RULE r AS SELECT COUNT(*) AS n FROM AUTH_FAILURE, security_events WINDOW TUMBLING(1 MINUTE) ACTION log('x')
    events: [{type: AUTH_FAILURE}]
    expect: [{row: {n: 1}}]

  - name: a stream narrows its source, and another stream may narrow it
    rules: |
      CREATE STREAM big FROM INSERTED(orders) WHERE total > 10;
      CREATE STREAM huge FROM big[total > 100];
      CREATE RULE r AS SELECT total FROM huge WHERE total < 1000 ACTION log('x');
    events:
      - {insert: orders, fields: {total: 50}}
      - {insert: orders, fields: {total: 500}}
      - {update: orders, fields: {total: 501}, old: {total: 500}}
      - {insert: orders, fields: {total: 5000}}
      - {event: huge, fields: {total: 502}}
    expect: [{row: {total: 500}}]

  - name: EXTENDS reaches every ancestor and no descendant
    rules: |
      CREATE RULE a AS SELECT name FROM animal ACTION log('x');
      CREATE RULE b AS SELECT name FROM dog ACTION log('x');
      CREATE STREAM animal (name text); CREATE STREAM dog EXTENDS animal; CREATE STREAM pug EXTENDS dog;
    events:
      - {event: pug, fields: {name: p}, expect: [{rule: a, row: {name: p}}, {rule: b, row: {name: p}}]}
      - {event: animal, fields: {name: x}, expect: [{rule: a}]}

  - name: a declared field has its type
    rules: |
      CREATE STREAM s (n integer, at timestamp);
      CREATE RULE r AS SELECT n + 1 AS m, at + 1 HOUR AS later FROM s ACTION log('x');
    events:
      - {event: s, fields: {n: "41", at: "2026-03-01T10:00:00+01:00"}}
      - {event: s, fields: {n: many}}
      - {event: s}
    expect: [{row: {m: 42, later: "2026-03-01T10:00:00Z"}}, {row: {m: null, later: null}}]
    counts: {errors: 1}

  - name: a disabled rule does nothing
    rules: [{epl: CREATE RULE r AS FROM a ACTION log('x'), enabled: false}]
    events: [{event: a}]
    expect: []

  - name: OR REPLACE takes the place of an earlier rule
    rules: CREATE RULE r AS FROM a ACTION log('old'); CREATE OR REPLACE RULE r AS FROM a ACTION log('new')
    events: [{event: a}]
    expect: [{message: new}]

  - name: the filter index agrees with the filters at their edges
    rules: |
      CREATE RULE a AS FROM s WHERE v = 1 ACTION log('x');
      CREATE RULE b AS FROM s WHERE v > 1 AND v <= 2 ACTION log('x');
      CREATE RULE c AS FROM s WHERE v BETWEEN 2 AND 3 ACTION log('x');
      CREATE RULE d AS FROM s WHERE 1 > v ACTION log('x');
      CREATE RULE e AS FROM s WHERE v IN (1.0, 3, 3) ACTION log('x');
      CREATE RULE f AS FROM s WHERE v IS NULL ACTION log('x');
      CREATE RULE g AS FROM s WHERE v >= 3 AND v < 3 ACTION log('x');
      CREATE RULE h AS FROM s WHERE v = -1 OR v = 4 ACTION log('x');
    events:
      - {event: s, fields: {v: 1.00}, expect: [{rule: a}, {rule: e}]}
      - {event: s, fields: {v: 1.000000000000000000001}, expect: [{rule: b}]}
      - {event: s, fields: {v: 2}, expect: [{rule: b}, {rule: c}]}
      - {event: s, fields: {v: 3}, expect: [{rule: c}, {rule: e}]}
      - {event: s, fields: {v: "3"}, expect: [{rule: c}, {rule: e}]}
      - {event: s, fields: {v: -1}, expect: [{rule: d}, {rule: h}]}
      - {event: s, expect: [{rule: f}]}
