# `docker compose up` builds the image and generates deploy/secrets. See docs/deployment.md.
name: citewell

x-process: &process
  image: citewell:0.1.0
  # Only `secrets` builds the image, since concurrent builds of one tag can fail.
  pull_policy: never
  # The script exports the container's secrets, and runs the command.
  entrypoint: [sh, /run/citewell/launch]
  # Reaches servers on the host, such as Ollama.
  extra_hosts: ["host.docker.internal:host-gateway"]
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 20s

x-store: &store
  restart: unless-stopped
  depends_on: &after-secrets
    secrets: {condition: service_completed_successfully}

x-migration: &migration
  <<: *process
  restart: "no"
  depends_on:
    <<: *after-secrets
    postgres: {condition: service_healthy}

x-health: &health
  test: [CMD, python, -c, "import os, urllib.request as web; web.build_opener(web.ProxyHandler({})).open(f'http://127.0.0.1:{os.environ[\"CITEWELL_PORT\"]}/readyz')"]
  interval: 10s
  timeout: 8s
  # On its first start, the gateway is not ready until it has downloaded its model.
  start_period: 300s

x-listener: &listener
  CITEWELL_HOST: 0.0.0.0
  CITEWELL_PORT: "8000"
  CITEWELL_METRICS_PORT: "9100"

x-control: &control
  <<: *process
  volumes: [/tmp, "control-secrets:/run/citewell:ro"]
  environment:
    <<: *listener
    CITEWELL_PEERS: '{"knowledge": "http://knowledge:8000", "gateway": "http://gateway:8000", "runtime": "http://runtime:8000"}'
    CITEWELL_PUBLIC_URL: ${CITEWELL_PUBLIC_URL:-http://127.0.0.1:8470}
  depends_on:
    control-migrate: {condition: service_completed_successfully}
    valkey: {condition: service_healthy}

x-knowledge: &knowledge
  <<: *process
  volumes: [/tmp, "knowledge-secrets:/run/citewell:ro"]
  networks: [default, milvus]
  environment:
    <<: *listener
    CITEWELL_PEERS: '{"gateway": "http://gateway:8000"}'
    CITEWELL_SEARCH_BACKEND: ${CITEWELL_SEARCH_BACKEND:-}
    CITEWELL_MILVUS_URI: ${CITEWELL_MILVUS_URI:-}
    CITEWELL_CONNECTOR_RESERVED_PORTS: "[8333]"
  depends_on:
    knowledge-migrate: {condition: service_completed_successfully}
    valkey: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}

x-gateway: &gateway
  <<: *process
  volumes: [/tmp, "gateway-secrets:/run/citewell:ro", "models:/models"]
  environment:
    <<: *listener
    CITEWELL_MODEL_DIR: /models
  depends_on:
    gateway-migrate: {condition: service_completed_successfully}
    valkey: {condition: service_healthy}

x-runtime: &runtime
  <<: *process
  volumes: [/tmp, "runtime-secrets:/run/citewell:ro"]
  environment:
    <<: *listener
    CITEWELL_PEERS: '{"knowledge": "http://knowledge:8000", "gateway": "http://gateway:8000", "control": "http://control:8000"}'
  depends_on:
    runtime-migrate: {condition: service_completed_successfully}
    valkey: {condition: service_healthy}

services:
  secrets:
    <<: *process
    build:
      context: .
      dockerfile: deploy/Dockerfile
      args: [CITEWELL_BASE_IMAGE, PIP_INDEX_URL, CITEWELL_CONDA_CHANNEL]
    restart: "no"
    user: "0"
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER]
    entrypoint: [python, /opt/citewell/prepare_secrets.py, /deploy/secrets, /volumes]
    volumes:
      - /tmp
      - ./deploy:/deploy
      - control-secrets:/volumes/control
      - knowledge-secrets:/volumes/knowledge
      - gateway-secrets:/volumes/gateway
      - runtime-secrets:/volumes/runtime
      - postgres-secrets:/volumes/postgres
      - valkey-secrets:/volumes/valkey
      - s3-secrets:/volumes/s3

  control:
    <<: *control
    command: [python, -m, citewell_control, serve]
    healthcheck: *health
    ports: ["${CITEWELL_PUBLISH:-127.0.0.1:8470}:8000"]
  knowledge: {<<: *knowledge, command: [python, -m, citewell_knowledge, serve], healthcheck: *health}
  gateway: {<<: *gateway, command: [python, -m, citewell_gateway, serve], healthcheck: *health}
  runtime: {<<: *runtime, command: [python, -m, citewell_runtime, serve], healthcheck: *health}

  control-worker: {<<: *control, command: [python, -m, citewell_control, work]}
  knowledge-worker: {<<: *knowledge, command: [python, -m, citewell_knowledge, work]}
  gateway-worker: {<<: *gateway, command: [python, -m, citewell_gateway, work]}
  runtime-worker: {<<: *runtime, command: [python, -m, citewell_runtime, work]}

  control-migrate: {<<: *migration, volumes: [/tmp, "control-secrets:/run/citewell:ro"], command: [python, -m, citewell_control, migrate]}
  knowledge-migrate: {<<: *migration, volumes: [/tmp, "knowledge-secrets:/run/citewell:ro"], command: [python, -m, citewell_knowledge, migrate]}
  gateway-migrate: {<<: *migration, volumes: [/tmp, "gateway-secrets:/run/citewell:ro"], command: [python, -m, citewell_gateway, migrate]}
  runtime-migrate: {<<: *migration, volumes: [/tmp, "runtime-secrets:/run/citewell:ro"], command: [python, -m, citewell_runtime, migrate]}

  bucket:
    <<: *process
    restart: "no"
    volumes: [/tmp, "s3-secrets:/run/citewell:ro"]
    command: [python, /opt/citewell/create_bucket.py]
    depends_on:
      s3: {condition: service_healthy}

  # docker compose run --rm operator doctor
  operator: &operator
    <<: *process
    profiles: [operator]
    restart: "no"
    # The entrypoint switches from root to the owner of the secrets.
    user: "0"
    cap_add: [SETUID, SETGID]
    entrypoint: [sh, /opt/citewell/run-as-owner.sh, citewell]
    working_dir: /backups
    environment: {CITEWELL_DEPLOYMENT: /secrets, CITEWELL_URL: "http://control:8000"}
    volumes: [/tmp, ./deploy/secrets:/secrets, ./deploy/backups:/backups]

  revocations:
    <<: *operator
    profiles: []
    restart: unless-stopped
    command: [record-revocations]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: pgvector/pgvector:0.8.4-pg18
    <<: *store
    entrypoint: [sh, /run/citewell/launch, docker-entrypoint.sh]
    environment: {POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C}
    command: [postgres, --max_connections=300, --shared_buffers=1GB, --maintenance_work_mem=512MB, --random_page_cost=1.1, --log_error_verbosity=terse, --log_min_error_statement=panic]
    shm_size: 1gb
    volumes: ["postgres:/var/lib/postgresql", "postgres-secrets:/run/citewell:ro", "./deploy/create-databases.sh:/docker-entrypoint-initdb.d/citewell.sh:ro"]
    healthcheck: {test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres], interval: 5s, start_period: 60s}

  valkey:
    image: valkey/valkey:8
    <<: *store
    user: valkey
    entrypoint: [sh, /run/citewell/launch]
    volumes: ["valkey-secrets:/run/citewell:ro"]
    command: [sh, -c, 'exec valkey-server --requirepass "$$REDISCLI_AUTH" --save "" --maxmemory-policy noeviction']
    healthcheck: {test: [CMD-SHELL, sh /run/citewell/launch valkey-cli ping | grep -q PONG], interval: 5s}

  s3:
    image: chrislusf/seaweedfs:4.18
    <<: *store
    entrypoint: [sh, /run/citewell/launch, /entrypoint.sh]
    # Only the S3 port checks credentials, so all other ports listen on the container's loopback.
    command: [server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -master.telemetry=false, -master.volumeSizeLimitMB=1024, -volume.max=0, -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
    volumes: ["objects:/data", "s3-secrets:/run/citewell:ro"]
    # BusyBox ignores no_proxy, so the proxy is turned off.
    healthcheck: {test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"], interval: 5s, start_period: 60s}

  # See docs/milvus.md. Milvus has no password here, so only Knowledge shares its network.
  milvus:
    image: milvusdb/milvus:v2.6.9
    profiles: [milvus]
    restart: unless-stopped
    command: [milvus, run, standalone]
    environment: {DEPLOY_MODE: STANDALONE, ETCD_USE_EMBED: "true", ETCD_DATA_DIR: /var/lib/milvus/etcd, COMMON_STORAGETYPE: local}
    networks: [milvus]
    volumes: ["milvus:/var/lib/milvus"]
    healthcheck: {test: [CMD, curl, --fail, --noproxy, "*", "http://127.0.0.1:9091/healthz"], interval: 10s, start_period: 90s}

networks:
  milvus: {internal: true}

volumes:
  milvus:
  postgres:
  objects:
  models:
  control-secrets:
  knowledge-secrets:
  gateway-secrets:
  runtime-secrets:
  postgres-secrets:
  valkey-secrets:
  s3-secrets:
