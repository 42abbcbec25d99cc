# turnpost on PostgreSQL. Put POSTGRES_PASSWORD in a .env beside this file; see docs/deployment.md.
name: turnpost

services:
  turnpost:
    build: ..
    init: true # reaps the children of MCP servers
    restart: unless-stopped
    stop_grace_period: 15s
    environment:
      TURNPOST_DATABASE_URL: postgresql://turnpost@postgres/turnpost
      # Outside the URL, the password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?put it in deploy/.env}
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - data:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: turnpost
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?put it in deploy/.env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      # Over TCP, since the server that creates the database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=turnpost]
      interval: 5s
      start_period: 30s

volumes:
  data:
  postgres:
