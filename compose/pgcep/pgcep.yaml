# The PG* variables in compose.yaml name the database. Saved changes to the rules apply at once.
http:
  listen: 0.0.0.0:8080
  token: ${PGCEP_TOKEN}
smtp: {host: mailpit, port: 1025, tls: none, from: pgcep@shop.example}
rules:
  - epl: |
      CREATE RULE big_order AS
      SELECT id, total FROM INSERTED(orders) WHERE total > 1000
      ACTION email('sales@shop.example', 'Order ${id}', 'Order ${id} comes to ${total}.'),
             alert('sales', 'Order ${id} comes to ${total}'),
             db_write('big_orders');
