# `docker compose up` runs this on a laptop. docs/guides/production.md takes it to three machines with `skep apply`.
name: shop

x-skep: { secret_variables: [DB_PASSWORD, RECEIPT_KEY] }

x-app: &app
  build: ./app
  mem_limit: 256m
  environment:
    PGHOST: db
    PGUSER: postgres
    PGPASSWORD: ${DB_PASSWORD:-development}
    REDIS_URL: redis://redis
    RECEIPT_KEY: ${RECEIPT_KEY:-development}
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_started }

services:
  web:
    <<: *app
    ports: ['127.0.0.1:3000:3000']
    x-skep: { routes: ['https://shop.example.com'], instances: 2 }

  worker:
    <<: *app
    command: node worker.js

  migrate:
    <<: *app
    command: node migrate.js
    depends_on:
      db: { condition: service_healthy }

  report:
    <<: *app
    command: node report.js
    x-skep: { schedule: 30 2 * * * }

  db:
    image: postgres:18
    mem_limit: 1g
    environment:
      POSTGRES_PASSWORD: ${DB_PASSWORD:-development}
    volumes: ['data:/var/lib/postgresql']
    healthcheck:
      test: [CMD, pg_isready, -U, postgres]
      interval: 5s
    x-skep: { backup: { schedule: '@hourly' } }

  redis:
    image: redis:8
    mem_limit: 128m
    # It holds only the queue, which the worker can fill again from PostgreSQL.
    tmpfs: /data
    expose: [6379]

volumes:
  data:
