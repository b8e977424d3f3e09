# Retinue on PostgreSQL and Redis. Run `scripts/make-env` once, then `docker compose up`.
name: retinue

x-retinue: &retinue
  build: .
  init: true
  cap_drop: [ALL]
  env_file:
    - path: .env
      required: false
  environment:
    DATABASE_URL: postgres://retinue:${POSTGRES_PASSWORD:?run scripts/make-env}@postgres:5432/retinue
    REDIS_URL: redis://:${REDIS_PASSWORD:?run scripts/make-env}@redis:6379/0
    RETINUE_SECRET_KEY: ${RETINUE_SECRET_KEY:?run scripts/make-env}
    RETINUE_MASTER_KEYS: ${RETINUE_MASTER_KEYS:?run scripts/make-env}
    RETINUE_PUBLIC_URL: ${RETINUE_PUBLIC_URL:-http://localhost:8000}
    RETINUE_DATA_DIR: /var/lib/retinue

x-server: &server
  <<: *retinue
  restart: unless-stopped
  extra_hosts: ["host.docker.internal:host-gateway"]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

services:
  web:
    <<: *server
    command: [retinue, web, --host, 0.0.0.0, --port, "8000"]
    ports: ["${WEB_ADDRESS:-127.0.0.1:8000}:8000"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, --noproxy, "*", "http://127.0.0.1:8000/healthz"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *server
    command: [retinue, worker]
    # Each of Docker's three defaults stops bubblewrap from making a sandbox.
    security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]
    volumes: ["worker:/var/lib/retinue"]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, retinue, doctor]
      interval: 1m
      timeout: 1m

  migrate:
    <<: *retinue
    command: [retinue, migrate]
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: retinue
      POSTGRES_DB: retinue
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run scripts/make-env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the image's first start runs a passing server on the Unix socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, retinue]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:8
    restart: unless-stopped
    # Redis holds only wake-ups and counters. The work itself is in PostgreSQL.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run scripts/make-env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run scripts/make-env}
    healthcheck:
      test: [CMD, redis-cli, -e, ping]
      interval: 5s

volumes:
  postgres:
  worker:
