rule_files: overdue_invoice.epl
tables: tables.yaml
tests:
  - name: it fires at the due date that holds, unless the invoice is paid
    warnings: []
    events:
      - {insert: invoices, fields: {id: 1, status: open, total: 120, due_at: "2026-01-10T00:00:00Z"}}
      - {insert: invoices, fields: {id: 2, status: open, total: 80, due_at: "2026-01-10T00:00:00Z"}}
      - {at: 2d, update: invoices, fields: {id: 2, status: paid}}
      - {at: 3d, update: invoices, fields: {id: 1, due_at: "2026-01-20T00:00:00Z"}}
    expect:
      - {time: "2026-01-20T00:00:00Z", message: Invoice 1 for 120 is overdue}

  - name: an invoice that is already overdue fires at once
    tables: {invoices: {rows: [{id: 9, status: open, total: 5, due_at: "2025-12-01T00:00:00Z"}]}}
    expect:
      - {time: 0s, row: {id: 9}}
