# docker compose -f deploy/compose.yaml up --wait
# docs/deploying.md lists the variables.

name: arcwright

x-program: &program
  image: ${ARCWRIGHT_IMAGE:-arcwright:0.1.0}
  pull_policy: ${ARCWRIGHT_PULL_POLICY:-never}
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges]

x-server: &server
  <<: *program
  restart: unless-stopped
  environment:
    ARCWRIGHT_LISTEN: 0.0.0.0:7450
    ARCWRIGHT_HEALTH_LISTEN: 127.0.0.1:7460
    ARCWRIGHT_CREDENTIALS: /credentials/own
    ARCWRIGHT_COORDINATOR: coordinator:7450
  healthcheck:
    test: [CMD, /bin/arcwright, health, --plain, --server, "127.0.0.1:7460"]
    interval: 2s
    timeout: 5s
    retries: 10
    start_period: 5m

services:
  # Makes the certificates and tokens the first time, with a volume for each role.
  credentials:
    <<: *program
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command: [credentials, /credentials, --by-role, --keep, --host, "${ARCWRIGHT_HOST:-localhost}"]
    network_mode: none
    volumes:
      - coordinator-credentials:/credentials/coordinator
      - predictor-credentials:/credentials/predictor
      - worker-credentials:/credentials/worker
      - client-credentials:/credentials/client

  coordinator:
    <<: *server
    command: [coordinator]
    depends_on:
      credentials: {condition: service_completed_successfully}
    ports: ["${ARCWRIGHT_BIND:-127.0.0.1}:${ARCWRIGHT_PORT:-7450}:7450"]
    stop_grace_period: 30s
    volumes:
      - coordinator-credentials:/credentials/own:ro
      - store:/store

  worker:
    <<: *server
    command: [worker]
    depends_on:
      coordinator: {condition: service_healthy}
    deploy:
      replicas: ${ARCWRIGHT_WORKERS:-3}
      resources:
        limits:
          # A worker reads this from its container, and stays within it.
          memory: ${ARCWRIGHT_WORKER_MEMORY:-2g}
    volumes:
      - worker-credentials:/credentials/own:ro

  predictor:
    <<: *server
    command: [predictor]
    depends_on:
      coordinator: {condition: service_healthy}
    ports: ["${ARCWRIGHT_BIND:-127.0.0.1}:${ARCWRIGHT_PREDICTOR_PORT:-7451}:7450"]
    volumes:
      - predictor-credentials:/credentials/own:ro

volumes:
  store:
  coordinator-credentials:
  predictor-credentials:
  worker-credentials:
  client-credentials:
