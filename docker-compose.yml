# Needs FACECONE_API_KEY and FACECONE_STORE_PASSWORD: see docs/guides/deployment.md.
name: facecone

x-facecone: &facecone
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - data:/data
    - models:/models
  environment: &environment
    FACECONE_API_KEY: ${FACECONE_API_KEY:?set it to the output of openssl rand -hex 24}
    FACECONE_DATABASE_URL: postgresql://facecone:${FACECONE_STORE_PASSWORD:?set it to the output of openssl rand -hex 24}@postgres:5432/facecone
    FACECONE_REDIS_URL: redis://:${FACECONE_STORE_PASSWORD}@cache:6379
    FACECONE_BROKER_URL: redis://:${FACECONE_STORE_PASSWORD}@queue:6379
    FACECONE_MODEL: ${FACECONE_MODEL:-sface}
    FACECONE_DATA_DIR: /data
    HF_HOME: /models
  depends_on:
    prepare: {condition: service_completed_successfully}
    cache: {condition: service_healthy}
    queue: {condition: service_healthy}

x-redis: &redis
  image: redis:7-alpine
  restart: unless-stopped
  environment:
    REDISCLI_AUTH: ${FACECONE_STORE_PASSWORD}
  healthcheck:
    test: [CMD-SHELL, "redis-cli -p 6379 ping | grep -q PONG"]
    interval: 5s

services:
  proxy:
    image: haproxy:2.8-alpine
    command: [haproxy, -f, /usr/local/etc/haproxy/haproxy.cfg]
    restart: unless-stopped
    ports:
      - ${FACECONE_ADDRESS:-127.0.0.1}:${FACECONE_PORT:-8000}:8080
    volumes:
      - ./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    depends_on:
      api: {condition: service_healthy}
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:8080/healthz"]
      interval: 10s

  api:
    <<: *facecone
    command: [facecone, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      FORWARDED_ALLOW_IPS: "*" # only the proxy can reach it
    deploy:
      replicas: ${FACECONE_REPLICAS:-2}
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          from urllib.request import ProxyHandler, build_opener;
          build_opener(ProxyHandler({})).open("http://127.0.0.1:8000/readyz")
      interval: 10s
      start_period: 60s

  worker:
    <<: *facecone
    command: [facecone, worker]
    deploy:
      replicas: ${FACECONE_WORKERS:-1}
    healthcheck:
      test:
        - CMD-SHELL
        - CELERY_BROKER_URL=$$FACECONE_BROKER_URL celery inspect ping -t 5 -d celery@$$(uname -n)
      interval: 60s
      start_period: 60s

  # Migrates the store and fetches the models, once, before any replica starts.
  prepare:
    <<: *facecone
    command: [python, /opt/facecone/prepare.py]
    restart: "no"
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: facecone
      POSTGRES_DB: facecone
      POSTGRES_PASSWORD: ${FACECONE_STORE_PASSWORD}
    command: [postgres, -c, max_connections=400, -c, shared_buffers=512MB, -c, max_wal_size=4GB]
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -p, "5432", -U, facecone]
      interval: 5s
      start_period: 60s

  # Two servers, because a Redis evicts from all its databases alike.
  cache:
    <<: *redis
    command:
      [redis-server, --port, "6379", --requirepass, "${FACECONE_STORE_PASSWORD}", --save, "",
       --maxmemory, "${FACECONE_CACHE_SIZE:-512mb}", --maxmemory-policy, allkeys-lru]

  queue:
    <<: *redis
    command:
      [redis-server, --port, "6379", --requirepass, "${FACECONE_STORE_PASSWORD}", --save, "",
       --maxmemory-policy, noeviction]

volumes:
  data:
  models:
  postgres:
