-- The tables that the cookbook's rules read. tables.yaml says the same for their tests.
CREATE TABLE users    (id bigint PRIMARY KEY, email text, role text);
CREATE TABLE logins   (id bigserial PRIMARY KEY, user_id bigint, country text, success boolean);
CREATE TABLE products (id bigint PRIMARY KEY, name text, price numeric, stock integer);
CREATE TABLE orders   (id bigserial PRIMARY KEY, status text, total numeric);
CREATE TABLE payments (id bigserial PRIMARY KEY, outcome text, amount numeric, card text, ip text);
CREATE TABLE invoices (id bigint PRIMARY KEY, status text, total numeric, due_at timestamptz);
CREATE TABLE jobs     (id bigint PRIMARY KEY, kind text, status text);

-- Rules that compare a row with its old self need Postgres to send the old values.
ALTER TABLE users    REPLICA IDENTITY FULL;
ALTER TABLE products REPLICA IDENTITY FULL;
ALTER TABLE orders   REPLICA IDENTITY FULL;
ALTER TABLE invoices REPLICA IDENTITY FULL;
ALTER TABLE jobs     REPLICA IDENTITY FULL;
