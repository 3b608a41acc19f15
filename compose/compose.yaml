# Postgres, pgcep, Mailpit and Prometheus, for trying pgcep out. See docs/deploying.md.
name: pgcep

services:
  postgres:
    image: postgres:18
    command: [postgres, -c, wal_level=logical, -c, max_slot_wal_keep_size=4GB]
    environment:
      POSTGRES_DB: shop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-postgres}
    ports: ["127.0.0.1:${POSTGRES_PORT:-5433}:5432"]
    volumes:
      - postgres:/var/lib/postgresql
      - ../examples/demo/shop.sql:/docker-entrypoint-initdb.d/shop.sql:ro
    healthcheck:
      # Over TCP, because the server that runs the set-up listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres, --dbname=shop]
      interval: 2s
      retries: 30

  pgcep:
    build: {context: .., dockerfile: compose/Dockerfile}
    environment:
      PGHOST: postgres
      PGDATABASE: shop
      PGUSER: postgres
      PGPASSWORD: ${POSTGRES_PASSWORD:-postgres}
      PGCEP_TOKEN: ${PGCEP_TOKEN:?set PGCEP_TOKEN to a token of your choice for the console and the API}
    ports: ["127.0.0.1:8080:8080"]
    # A directory, since a mounted file goes stale when an editor replaces it.
    volumes: ["./pgcep:/etc/pgcep:ro"]
    depends_on:
      postgres: {condition: service_healthy}
      mailpit: {condition: service_started}
    restart: unless-stopped
    stop_grace_period: 30s

  mailpit:
    image: axllent/mailpit:v1.30
    command: [--disable-version-check]
    ports: ["127.0.0.1:8025:8025"]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./pgcep.rules.yml:/etc/prometheus/pgcep.rules.yml:ro

  # The kafka profile: one broker, and three more instances as a cluster. See docs/cluster.md.
  kafka:
    profiles: [kafka]
    image: apache/kafka:4.1.0
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_LOG_DIRS: /var/lib/kafka/data
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]

  cluster:
    profiles: [kafka]
    build: {context: .., dockerfile: compose/Dockerfile}
    deploy: {replicas: 3}
    environment:
      PGHOST: postgres
      # A database has one installation, and that of shop is the pgcep service.
      PGDATABASE: postgres
      PGUSER: postgres
      PGPASSWORD: ${POSTGRES_PASSWORD:-postgres}
      PGCEP_TOKEN: ${PGCEP_TOKEN:?set PGCEP_TOKEN to a token of your choice for the console and the API}
    ports: ["127.0.0.1:8081-8083:8080"]
    volumes: ["./cluster:/etc/pgcep:ro"]
    depends_on:
      postgres: {condition: service_healthy}
      kafka: {condition: service_started}
    restart: unless-stopped
    stop_grace_period: 30s

volumes:
  kafka:
  postgres:
