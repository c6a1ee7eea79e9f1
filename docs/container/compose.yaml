# Needs a file .env in this folder. See ../container.md.
name: sitemon

x-sitemon: &sitemon
  build:
    context: ../..
    dockerfile: docs/container/Containerfile
  env_file: .env
  environment:
    DASHBOARD_PASSWORD: ${DASHBOARD_PASSWORD:?set it in .env}
    PGPASSWORD: ${POSTGRES_PASSWORD-}
  volumes:
    - data:/data
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  sitemon:
    <<: *sitemon
    ports:
      # sitemon speaks plain HTTP, so only this machine gets the port.
      - "127.0.0.1:8080:8080"
    depends_on:
      postgres:
        condition: service_healthy
        required: false

  worker:
    <<: *sitemon
    profiles: [postgres]
    command: [worker]
    healthcheck:
      disable: true  # the image's check asks the dashboard, which a worker does not serve
    depends_on:
      sitemon:
        condition: service_healthy

  postgres:
    image: postgres:17
    profiles: [postgres]
    environment:
      POSTGRES_USER: sitemon
      # PostgreSQL refuses an empty one. `:?` would demand it without the profile too.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD-}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since during its first set-up the server answers on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, sitemon]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

volumes:
  data:
  postgres:
