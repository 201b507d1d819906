services:
  bot:
    build: .
    env_file: .env
    environment:
      DATABASE_URL: postgresql://backscroll@/backscroll?host=/run/postgresql
      BACKSCROLL_DATA_DIR: /data
      BACKSCROLL_CACHE_DIR: /opt/cache
    # For a model's server on the host, such as Ollama. Only Docker Desktop has this name by itself.
    extra_hosts: ["host.docker.internal:host-gateway"]
    volumes:
      - data:/data
      - socket:/run/postgresql
    depends_on:
      postgres:
        condition: service_healthy
    init: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 30s
    logging: &rotated
      options: { max-size: 10m, max-file: "3" }

  # It has no network, and so no password: only the bot shares its socket.
  postgres:
    image: pgvector/pgvector:pg18
    user: postgres
    network_mode: none
    environment:
      POSTGRES_USER: backscroll
      POSTGRES_HOST_AUTH_METHOD: trust
      POSTGRES_INITDB_ARGS: --encoding=UTF8 --locale=C --lc-ctype=C.UTF-8
    # Errors and their statements can quote messages, so they stay out of the log.
    command: >-
      postgres -c shared_buffers=256MB -c jit=off -c random_page_cost=1.1
      -c log_min_messages=log -c log_min_error_statement=panic -c log_error_verbosity=terse
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql
      - socket:/run/postgresql
    healthcheck:
      # Over TCP, which the temporary server of the first start does not listen on.
      test: [CMD, pg_isready, --quiet, --host=127.0.0.1, --username=backscroll]
      interval: 5s
      start_period: 5m
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    stop_grace_period: 1m
    logging: *rotated

volumes:
  data:
  postgres:
  socket:
