rule_files: stuck_job.epl
tables: tables.yaml
tests:
  - name: only the job that does not finish is stuck
    warnings: []
    events:
      - {insert: jobs, fields: {id: 1, kind: export, status: queued}}
      - {insert: jobs, fields: {id: 2, kind: mail, status: running}}
      - {at: 1m, update: jobs, fields: {id: 1, status: running}}
      - {at: 14m, update: jobs, fields: {id: 2, status: done}}
    expect:
      - {time: 16m, message: Job 1 (export) is stuck}

  - name: a job that was already running
    tables: {jobs: {rows: [{id: 7, kind: import, status: running}]}}
    expect:
      - {time: 15m, row: {id: 7}}
