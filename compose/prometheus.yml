global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [pgcep.rules.yml]
scrape_configs:
  - job_name: pgcep # the alert rules go by this name
    static_configs:
      - targets: ["pgcep:8080"]
