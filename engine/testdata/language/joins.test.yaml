tests:
  - name: WITHIN joins in both directions, strictly inside the bound, every pair
    rules: CREATE RULE r AS SELECT a.n AS a, b.n AS b FROM a JOIN b ON a.k = b.k WITHIN 10 SECONDS ACTION log('x')
    events:
      - {at: 0s, event: b, fields: {k: 1, n: 1}}
      - {at: 1s, event: b, fields: {k: 1, n: 2}}
      - {at: 2s, event: b, fields: {k: 2, n: 3}}
      - {at: 9s, event: a, fields: {k: 1, n: 4}}
      - {at: 10s, event: a, fields: {k: 1, n: 5}}
      - {at: 19s, event: b, fields: {k: 1, n: 6}}
    expect: [{time: 9s, row: {a: 4, b: 1}}, {row: {a: 4, b: 2}}, {row: {a: 5, b: 2}}, {time: 19s, row: {a: 5, b: 6}}]

  - name: comparisons of the timestamps bound a join, and BETWEEN includes its ends
    rules: |
      CREATE RULE r AS SELECT b.n FROM a JOIN b
      ON a.k = b.k AND b.@timestamp BETWEEN a.@timestamp - 1 SECOND AND a.@timestamp + 2 SECONDS ACTION log('x')
    events:
      - {at: 8.999s, event: b, fields: {k: 1, n: 1}}
      - {at: 9s, event: b, fields: {k: 1, n: 2}}
      - {at: 10s, event: a, fields: {k: 1}}
      - {at: 12s, event: b, fields: {k: 1, n: 3}}
      - {at: 12.001s, event: b, fields: {k: 1, n: 4}}
    expect: [{row: {n: 2}}, {row: {n: 3}}]

  - name: a bound may be strict, and lie wholly on one side
    rules: |
      CREATE RULE r AS SELECT b.n FROM a JOIN b
      ON b.timestamp > a.timestamp + 1 SECOND AND b.timestamp - a.timestamp < INTERVAL '3' SECOND ACTION log('x')
    events:
      - {event: a}
      - {at: 1s, event: b, fields: {n: 1}}
      - {at: 2s, event: b, fields: {n: 2}}
      - {at: 3s, event: b, fields: {n: 3}}
    expect: [{row: {n: 2}}]

  - name: outer joins pad when the bound has passed, and NULL keys match nothing
    rules: |
      CREATE RULE l AS SELECT a.n AS a, b.n AS b FROM a LEFT JOIN b ON a.k = b.k WITHIN 10 SECONDS ACTION log('x');
      CREATE RULE r AS SELECT a.n AS a, b.n AS b FROM a RIGHT JOIN b ON a.k = b.k WITHIN 10 SECONDS ACTION log('x');
      CREATE RULE u AS SELECT a.n AS a, b.n AS b FROM a FULL JOIN b ON a.k = b.k WITHIN 10 SECONDS ACTION log('x');
    events:
      - {at: 0s, event: a, fields: {k: 1, n: 1}}
      - {at: 1s, event: a, fields: {n: 2}}
      - {at: 2s, event: b, fields: {n: 3}}
      - {at: 3s, event: b, fields: {k: 1, n: 4}, expect: [{rule: l, row: {a: 1, b: 4}}, {rule: r}, {rule: u}]}
    expect:
      - {rule: l, time: 11s, row: {a: 2, b: null}}
      - {rule: u, time: 11s, row: {a: 2, b: null}}
      - {rule: r, time: 12s, row: {a: null, b: 3}}
      - {rule: u, time: 12s, row: {a: null, b: 3}}

  - name: ON decides what is padded, and WHERE filters afterwards
    rules: |
      CREATE RULE r AS SELECT a.n FROM a LEFT JOIN b ON a.k = b.k AND b.ok AND a.n > 0 WITHIN 10 SECONDS
      WHERE b.k IS NULL ACTION log('x')
    events:
      - {event: a, fields: {k: 1, n: 1}}
      - {event: a, fields: {k: 2, n: 2}}
      - {event: a, fields: {k: 1, n: 0}}
      - {event: b, fields: {k: 1, ok: true}}
      - {event: b, fields: {k: 2, ok: false}}
    any_order: true
    expect: [{row: {n: 2}}, {row: {n: 0}}]

  - name: a self-join pairs each two events once in each direction, and each with itself
    rules: CREATE RULE r AS SELECT x.n AS x, y.n AS y FROM s x JOIN s y ON x.k = y.k WITHIN 1 MINUTE ACTION log('x')
    events: [{event: s, fields: {k: 1, n: 1}}, {event: s, fields: {k: 1, n: 2}}]
    any_order: true
    expect: [{row: {x: 1, y: 1}}, {row: {x: 2, y: 1}}, {row: {x: 1, y: 2}}, {row: {x: 2, y: 2}}]

  - name: three streams
    rules: |
      CREATE RULE r AS SELECT a.n + b.n + c.n AS sum FROM a JOIN b ON a.k = b.k WITHIN 1 MINUTE
      JOIN c ON c.j = b.j WITHIN 1 MINUTE ACTION log('x')
    events: [{event: c, fields: {j: 5, n: 100}}, {event: a, fields: {k: 1, n: 1}}, {event: b, fields: {k: 1, j: 5, n: 10}}]
    expect: [{row: {sum: 111}}]

  - name: joined rows in a window, grouped by another key
    rules: |
      CREATE RULE r AS SELECT b.shop, SUM(a.n) AS sum FROM a JOIN b ON a.k = b.k WITHIN 10 SECONDS
      WINDOW TUMBLING(1 MINUTE) GROUP BY b.shop ACTION log('x')
    events:
      - {event: a, fields: {k: 1, n: 1}}
      - {event: a, fields: {k: 2, n: 2}}
      - {event: b, fields: {k: 1, shop: x}}
      - {event: b, fields: {k: 2, shop: x}}
    expect: [{time: 1m, row: {shop: x, sum: 3}}]

  - name: a lookup gives rows as of the event's place in the log
    tables: shop.tables.yaml
    rules: CREATE RULE r AS SELECT o.id, c.tier FROM INSERTED(orders) o LEFT JOIN customers c ON c.id = o.customer_id ACTION log('x')
    events:
      - {insert: orders, fields: {id: 1, customer_id: 1}, transaction_id: 5}
      - {update: customers, fields: {id: 1, tier: lead}, transaction_id: 5}
      - {insert: orders, fields: {id: 2, customer_id: 1}, transaction_id: 5}
      - {delete: customers, fields: {id: 1}}
      - {insert: orders, fields: {id: 3, customer_id: 1}}
      - {update: customers, fields: {id: 1}, old: {id: 2}}
      - {insert: orders, fields: {id: 4, customer_id: 1}}
      - {insert: orders, fields: {id: 5, customer_id: 2}}
      - {truncate: customers}
      - {insert: orders, fields: {id: 6, customer_id: 1}}
    expect:
      - row: {id: 1, tier: gold}
      - row: {id: 2, tier: lead}
      - row: {id: 3, tier: null}
      - row: {id: 4, tier: basic}
      - row: {id: 5, tier: null}
      - row: {id: 6, tier: null}

  - name: a lookup by a column that is not the key gives every row, and follows changes of that column
    tables: shop.tables.yaml
    rules: CREATE STREAM offer; CREATE RULE r AS SELECT c.id FROM offer o JOIN customers c ON c.tier = o.tier ACTION log('x')
    events:
      - {update: customers, fields: {id: 2, tier: gold}}
      - {event: offer, fields: {tier: basic}, expect: []}
      - {event: offer, fields: {tier: gold}}
    any_order: true
    expect: [{row: {id: 1}}, {row: {id: 2}}]

  - name: a row leaves a filtered lookup when it no longer fits
    tables: shop.tables.yaml
    rules: CREATE RULE r AS SELECT o.id FROM INSERTED(orders) o JOIN customers[tier = 'gold'] c ON c.id = o.customer_id ACTION log('x')
    events:
      - {insert: orders, fields: {id: 1, customer_id: 1}}
      - {insert: orders, fields: {id: 2, customer_id: 2}}
      - {update: customers, fields: {id: 1, tier: basic}}
      - {insert: orders, fields: {id: 3, customer_id: 1}}
    expect: [{row: {id: 1}}]

  - name: a lookup needs only the default identity, and lookups chain
    tables: shop.tables.yaml
    rules: |
      CREATE STREAM refund;
      CREATE RULE r AS SELECT p.amount, c.email FROM refund f JOIN payments p ON p.id = f.payment
      JOIN orders o ON o.id = p.order_id JOIN customers c ON c.id = o.customer_id ACTION log('x')
    events:
      - {insert: orders, fields: {id: 1, customer_id: 2}}
      - {insert: payments, fields: {id: 5, order_id: 1, amount: 3}}
      - {update: payments, fields: {id: 5, amount: 4}}
      - {event: refund, fields: {payment: 5}}
      - {delete: payments, fields: {id: 5}}
      - {event: refund, fields: {payment: 5}}
    expect: [{row: {amount: 4, email: bo@example.com}}]

  - name: with no database a lookup holds the rows that the events wrote
    rules: CREATE RULE r AS SELECT c.tier FROM INSERTED(orders) o JOIN customers c ON c.id = o.customer_id ACTION log('x')
    events:
      - {insert: customers, document_id: "1", fields: {id: 1, tier: a}}
      - {update: customers, document_id: "1", fields: {id: 1, tier: b}}
      - {insert: orders, fields: {customer_id: 1}}
      - {delete: customers, document_id: "1", fields: {id: 1}}
      - {insert: orders, fields: {customer_id: 1}}
    expect: [{row: {tier: b}}]

  - name: a named window in FROM is a trailing window
    rules: |
      CREATE WINDOW recent AS FROM s WHERE v > 0 KEEP 10 SECONDS;
      CREATE RULE r AS SELECT k, SUM(v) AS sum FROM recent GROUP BY k ACTION db_write('t');
    events:
      - {at: 0s, event: s, fields: {k: a, v: 1}}
      - {at: 1s, event: s, fields: {k: a, v: -5}}
      - {at: 9s, event: s, fields: {k: a, v: 2}}
      - {at: 10s, event: s, fields: {k: a, v: 4}}
    expect: [{row: {sum: 1}}, {row: {sum: 3}}, {row: {sum: 6}}]

  - name: a named window of events counts before a rule's filter and groups
    rules: |
      CREATE WINDOW last3 AS FROM s KEEP 3 EVENTS;
      CREATE RULE r AS SELECT COLLECT(v) AS vs FROM last3 WHERE k = 'a' ACTION db_write('t');
    events:
      - {event: s, fields: {k: a, v: 1}}
      - {event: s, fields: {k: a, v: 2}}
      - {event: s, fields: {k: b, v: 3}}
      - {event: s, fields: {k: a, v: 4}}
    expect: [{row: {vs: [1]}}, {row: {vs: [1, 2]}}, {row: {vs: [2, 4]}}]

  - name: a named window in JOIN is a lookup
    rules: |
      CREATE WINDOW seen AS FROM view KEEP 10 SECONDS AND 2 EVENTS;
      CREATE RULE r AS SELECT v.n FROM buy b JOIN seen v ON v.k = b.k ACTION log('x');
    events:
      - {event: buy, fields: {k: 1}}
      - {event: view, fields: {k: 1, n: 1}}
      - {event: view, fields: {k: 1, n: 2}}
      - {at: 1s, event: view, fields: {k: 1, n: 3}, expect: []}
      - {event: buy, fields: {k: 1}, expect: [{row: {n: 2}}, {row: {n: 3}}]}
      - {at: 10s, event: buy, fields: {k: 1}, expect: [{row: {n: 3}}]}

  - name: rules fill a table and read it
    only: reader
    rules: |
      CREATE TABLE totals KEY (k);
      CREATE RULE reader AS SELECT t.sum FROM ask a LEFT JOIN totals t ON t.k = a.k ACTION log('x');
      CREATE RULE writer AS SELECT k, SUM(v) AS sum FROM s GROUP BY k ACTION upsert('totals');
    events:
      - {event: ask, fields: {k: 1}}
      - {event: s, fields: {k: 1, v: 2}, times: 2}
      - {event: s, fields: {k: 2, v: 9}}
      - {after: 1 week, event: ask, fields: {k: 1}}
    expect: [{row: {sum: null}}, {row: {sum: 4}}]

  - name: a reader sees what the same event made a writer store
    only: a_reader
    rules: |
      CREATE TABLE latest KEY (k);
      CREATE RULE a_reader AS SELECT t.v FROM s JOIN latest t ON t.k = s.k ACTION log('x');
      CREATE RULE z_writer AS SELECT k, v FROM s ACTION upsert('latest');
    events: [{event: s, fields: {k: 1, v: 1}}, {event: s, fields: {k: 1, v: 2}}]
    expect: [{row: {v: 1}}, {row: {v: 2}}]
