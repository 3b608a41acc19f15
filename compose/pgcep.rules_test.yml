# For promtool test rules. Each case compares the whole set of firing alerts.
rule_files: [pgcep.rules.yml]
tests:
  - name: a healthy leader and its standby
    interval: 1m
    input_series:
      - {series: 'up{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'pgcep_ready{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'up{job="pgcep", instance="b"}', values: '1x30'}
      - {series: 'pgcep_ready{job="pgcep", instance="b"}', values: '0x30'}
      - {series: 'pgcep_slot_usable', values: '1x30'}
      - {series: 'pgcep_retained_wal_bytes', values: '2e7x30'}
      - {series: 'pgcep_replication_lag_seconds', values: '1x30'}
      - {series: 'pgcep_pipeline_restarts_total', values: '0x20 1x10'}
      - {series: 'pgcep_last_reload_successful', values: '1x30'}
      - {series: 'pgcep_rule_stopped{rule="r"}', values: '0x30'}
      - {series: 'pgcep_rule_errors_total{rule="r"}', values: '7x30'}
      - {series: 'pgcep_deliveries{destination="ops", status="pending"}', values: '3x30'}
      - {series: 'pgcep_deliveries_total{destination="ops", status="delivered"}', values: '0+9x30'}
    promql_expr_test:
      - expr: &firing 'count by (alertname) (ALERTS{alertstate="firing"})'
        eval_time: 30m
        exp_samples: []

  - name: a standby takes over
    interval: 1m
    input_series:
      - {series: 'up{job="pgcep", instance="a"}', values: '1 1 0x20'}
      - {series: 'pgcep_ready{job="pgcep", instance="a"}', values: '1 1 stale'}
      - {series: 'up{job="pgcep", instance="b"}', values: '1x20'}
      - {series: 'pgcep_ready{job="pgcep", instance="b"}', values: '0 0 0 1x20'}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="PgcepDown"}', value: 1}

  - name: the only instance dies
    interval: 1m
    input_series:
      - {series: 'up{job="pgcep", instance="a"}', values: '1 1 0x20'}
      - {series: 'pgcep_ready{job="pgcep", instance="a"}', values: '1 1 stale'}
    promql_expr_test:
      - expr: *firing
        eval_time: 3m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="PgcepDown"}', value: 1}
          - {labels: '{alertname="PgcepNotStreaming"}', value: 1}

  - name: nothing is scraped
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="PgcepNotStreaming"}', value: 1}

  - name: the slot is lost
    interval: 1m
    input_series:
      - {series: 'up{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'pgcep_ready{job="pgcep", instance="a"}', values: '1 0x20'}
      - {series: 'pgcep_slot_usable', values: '1 0x20'}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="PgcepNotStreaming"}', value: 1}
          - {labels: '{alertname="PgcepSlotUnusable"}', value: 1}

  - name: it falls behind
    interval: 1m
    input_series:
      - {series: 'up{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'pgcep_ready{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'pgcep_retained_wal_bytes', values: '0+1e9x30'}
      - {series: 'pgcep_replication_lag_seconds', values: '0+30x30'}
      - {series: 'pgcep_events_dropped_total{reason="backpressure"}', values: '0+100x30'}
    promql_expr_test:
      - expr: *firing
        eval_time: 7m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PgcepLagging"}', value: 1}
          - {labels: '{alertname="PgcepRetainsWAL"}', value: 1}
          - {labels: '{alertname="PgcepRefusingEvents"}', value: 1}

  - name: it keeps failing, and its files are bad
    interval: 1m
    input_series:
      - {series: 'up{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'pgcep_ready{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'pgcep_pipeline_restarts_total', values: '0+1x30'}
      - {series: 'pgcep_last_reload_successful', values: '1 0x30'}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - {labels: '{alertname="PgcepRestarting"}', value: 1}
          - {labels: '{alertname="PgcepReloadRefused"}', value: 1}

  - name: rules are in trouble
    interval: 1m
    input_series:
      - {series: 'up{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'pgcep_ready{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'pgcep_rule_stopped{rule="a"}', values: '0 1x30'}
      - {series: 'pgcep_rule_errors_total{rule="b"}', values: '0 0 1x30'}
      - {series: 'pgcep_rule_state_refused_total{rule="c"}', values: '0 0 5x30'}
      - {series: 'pgcep_late_events_total{rule="d"}', values: '0+2x30'}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="PgcepRuleStopped"}', value: 1}
          - {labels: '{alertname="PgcepRuleErrors"}', value: 1}
          - {labels: '{alertname="PgcepRuleAtCap"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PgcepRuleStopped"}', value: 1}
          - {labels: '{alertname="PgcepLateEvents"}', value: 1}

  - name: a destination is down
    interval: 1m
    input_series:
      - {series: 'up{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'pgcep_ready{job="pgcep", instance="a"}', values: '1x30'}
      - {series: 'pgcep_deliveries{destination="ops", status="pending"}', values: '0+1x30'}
      - {series: 'pgcep_deliveries{destination="ops", status="dead"}', values: '0x20 1x10'}
      - {series: 'pgcep_deliveries_total{destination="ops", status="delivered"}', values: '40x30'}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="PgcepDeliveriesStuck"}', value: 1}
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="PgcepDeliveriesStuck"}', value: 1}
          - {labels: '{alertname="PgcepDeadLetters"}', value: 1}
