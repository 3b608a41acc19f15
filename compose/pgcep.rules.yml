# Alerts about pgcep itself. They expect the scrape job "pgcep" and the default metrics.namespace.
# With several installations, give each one's instances a common label "installation".
groups:
  - name: pgcep
    rules:
      - alert: PgcepDown
        expr: up{job="pgcep"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: PgcepNotStreaming
        expr: max by (installation) (pgcep_ready or 0 * up{job="pgcep"}) == 0 or absent(up{job="pgcep"})
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No instance is ready, so no rule fires and the slot keeps WAL. See pgcep status.

      - alert: PgcepSlotUnusable
        expr: min by (installation) (pgcep_slot_usable) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The replication slot is missing or invalidated. See pgcep doctor, then pgcep reset.

      - alert: PgcepRetainsWAL
        expr: max by (installation) (pgcep_retained_wal_bytes) > 5 * 2^30
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The slot keeps {{ $value | humanize1024 }}B of WAL, which can fill the database's disk."

      - alert: PgcepLagging
        expr: pgcep_replication_lag_seconds > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Rules fire {{ $value | humanizeDuration }} late."

      - alert: PgcepRestarting
        expr: increase(pgcep_pipeline_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The pipeline of {{ $labels.instance }} keeps failing. See its log."

      - alert: PgcepReloadRefused
        expr: pgcep_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} refused its changed files and runs the old rules. See pgcep check."

      - alert: PgcepRuleStopped
        expr: pgcep_rule_stopped == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The rule {{ $labels.rule }} has stopped. See pgcep rules {{ $labels.rule }}."

      - alert: PgcepRuleErrors
        expr: increase(pgcep_rule_errors_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} skips events that it cannot evaluate."

      - alert: PgcepRuleAtCap
        expr: increase(pgcep_rule_state_refused_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The rule {{ $labels.rule }} is at a cap and refuses new state."

      - alert: PgcepLateEvents
        expr: increase(pgcep_late_events_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The rule {{ $labels.rule }} keeps dropping late events. Its stream may need more LATENESS."

      - alert: PgcepRefusingEvents
        expr: increase(pgcep_events_dropped_total{reason="backpressure"}[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} answers 429 to pushed events."

      - alert: PgcepDeliveriesStuck
        expr: >-
          max by (installation, destination) (pgcep_deliveries{status="pending"}) > 0
          unless sum by (installation, destination) (increase(pgcep_deliveries_total{status="delivered"}[10m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Nothing gets through to {{ $labels.destination }}. See pgcep deliveries --status pending."

      - alert: PgcepDeadLetters
        expr: max by (installation, destination) (pgcep_deliveries{status="dead"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "Deliveries to {{ $labels.destination }} were given up. See pgcep deliveries --status dead."
