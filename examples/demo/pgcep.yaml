# pgcep demo sets these variables, to its throwaway Postgres and its local receivers.
postgres:
  url: ${DEMO_DATABASE_URL}
http:
  listen: ${DEMO_LISTEN}
smtp:
  host: 127.0.0.1
  port: ${DEMO_SMTP_PORT}
  tls: none
  from: pgcep@shop.example
destinations:
  sales: {type: slack, url: "${DEMO_SLACK_URL}"}
  fraud: {type: webhook, url: "${DEMO_WEBHOOK_URL}"}
rule_files: [rules.epl]
