# The three instances of the kafka profile share this file.
postgres: {slot: pgcep_cluster}
http:
  listen: 0.0.0.0:8080
  token: ${PGCEP_TOKEN}
kafka:
  bootstrap_servers: [kafka:19092]
  topic_configs: {default: {events: {partitions: 6}, trigger: {partitions: 1}}}
cluster: {enabled: true}
rules:
  - epl: |
      CREATE STREAM logins FROM TOPIC 'logins' FORMAT JSON;

      CREATE RULE many_logins AS
      SELECT who, COUNT(*) AS logins FROM logins
      WINDOW TUMBLING(10 SECONDS) GROUP BY who HAVING logins >= 2
      ACTION kafka(), alert('security', '${who} logged in ${logins} times');
