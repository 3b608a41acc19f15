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

volumes:
  postgres:
