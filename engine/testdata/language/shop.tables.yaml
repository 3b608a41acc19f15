orders:
  columns: {id: bigint, customer_id: bigint, status: text, total: "numeric(24,2)", tags: "text[]", attrs: jsonb, due_at: timestamptz}
  key: id
payments:
  columns: {id: bigint, order_id: bigint, amount: numeric}
  key: id
  identity: default
customers:
  columns: {id: bigint, email: text, tier: text}
  key: id
  rows: [{id: 1, email: ada@example.com, tier: gold}, {id: 2, email: bo@example.com, tier: basic}]
billing.invoices:
  columns: {id: bigint, type: text, Amount: numeric, amount: numeric}
  key: id
audit:
  columns: {note: text}
  identity: default
