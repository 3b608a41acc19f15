# The tables of schema.sql, for tests that run with no database.
users: {key: id, columns: {id: bigint, email: text, role: text}}
logins: {key: id, identity: default, columns: {id: bigint, user_id: bigint, country: text, success: boolean}}
products: {key: id, columns: {id: bigint, name: text, price: numeric, stock: integer}}
orders: {key: id, columns: {id: bigint, status: text, total: numeric}}
payments: {key: id, identity: default, columns: {id: bigint, outcome: text, amount: numeric, card: text, ip: text}}
invoices: {key: id, columns: {id: bigint, status: text, total: numeric, due_at: timestamptz}}
jobs: {key: id, columns: {id: bigint, kind: text, status: text}}
