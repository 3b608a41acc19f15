# Rules that are legal but probably wrong load with a warning.
tables: shop.tables.yaml
rules: CREATE STREAM a; CREATE STREAM b;
tests:
  - name: a sequence with nothing to relate its steps
    rules: CREATE RULE r AS PATTERN SEQUENCE(a, b) WITHIN 1m ACTION log('x')
    warnings: ["GROUP BY"]
  - name: an absence with nothing to relate its steps
    rules: CREATE RULE r AS PATTERN NOT(b) AFTER a WITHIN 1m ACTION log('x')
    warnings: ["GROUP BY"]
  - name: none with a group
    rules: CREATE RULE r AS PATTERN NOT(b) AFTER a WITHIN 1m GROUP BY k ACTION log('x')
    warnings: []
  - name: none with a correlating filter
    rules: CREATE RULE r AS PATTERN SEQUENCE(a x, b[k = x.k]) WITHIN 1m ACTION log('x')
    warnings: []
  - name: none for silence
    rules: CREATE RULE r AS PATTERN NOT(a) WITHIN 1m ACTION log('x')
    warnings: []
  - name: a trailing window that notifies on every event
    rules: CREATE RULE r AS FROM a WINDOW SLIDING(1m) HAVING COUNT(*) > 5 ACTION slack('ops', 'x')
    warnings: ["SUPPRESS"]
  - name: none once it is suppressed
    rules: CREATE RULE r AS FROM a WINDOW SLIDING(1m) HAVING COUNT(*) > 5 SUPPRESS 1h ACTION slack('ops', 'x')
    warnings: []
  - name: none once it fires on change
    rules: CREATE RULE r AS FROM a WINDOW SLIDING(1m) HAVING COUNT(*) > 5 EMIT ON CHANGE ACTION slack('ops', 'x')
    warnings: []
  - name: none if it only writes
    rules: CREATE RULE r AS SELECT COUNT(*) AS n FROM a WINDOW SLIDING(1m) ACTION db_write('t')
    warnings: []
  - name: groups that never expire
    rules: CREATE RULE r AS SELECT COUNT(*) AS n FROM a GROUP BY k ACTION log('x')
    warnings: ["EXPIRE"]
  - name: none once they expire
    rules: CREATE RULE r AS SELECT COUNT(*) AS n FROM a GROUP BY k EXPIRE 1d ACTION log('x')
    warnings: []
  - name: aggregating a bare table
    rules: CREATE RULE r AS SELECT SUM(total) AS n FROM orders WINDOW TUMBLING(1m) ACTION log('x')
    warnings: ["update"]
  - name: none for its inserts
    rules: CREATE RULE r AS SELECT SUM(total) AS n FROM INSERTED(orders) WINDOW TUMBLING(1m) ACTION log('x')
    warnings: []
  - name: a column that hides a property
    rules: CREATE RULE r AS SELECT type FROM INSERTED(billing.invoices) ACTION log('x')
    warnings: ["@type"]
  - name: deletes where a truncate would go unseen
    rules: CREATE RULE r AS SELECT id FROM DELETED(orders) ACTION log('x')
    warnings: ["TRUNCATE"]
  - name: a table that hides a family
    tables: {events: {columns: {id: bigint}, key: id}}
    rules: CREATE RULE q AS SELECT id FROM events ACTION log('x')
    warnings: [events]
    events: [{event: a}, {insert: events, fields: {id: 1}}]
    expect: [{row: {id: 1}}]
