# A PostgreSQL server for birddb and, with `--profile serve`, the service. Both are reachable from
# this machine only. See docs/database.md and docs/service.md.
services:
  db:
    image: postgres:18
    restart: unless-stopped
    environment:
      POSTGRES_USER: birddb
      POSTGRES_DB: birddb
      POSTGRES_PASSWORD: ${BIRDDB_PASSWORD:?choose a password and set BIRDDB_PASSWORD to it}
    ports:
      - "127.0.0.1:${BIRDDB_PORT:-5432}:5432"
    volumes:
      - library:/var/lib/postgresql
    shm_size: 256mb
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=birddb"]
      interval: 5s
      retries: 12

  serve:
    profiles: [serve]
    build: .
    restart: unless-stopped
    depends_on:
      db:
        condition: service_healthy
    environment:
      BIRDDB_URL: postgresql://birddb@db/birddb
      PGPASSWORD: ${BIRDDB_PASSWORD}
      # The service refuses to start without it. Demanding it here would stop `db` alone too.
      BIRDDB_TOKEN: ${BIRDDB_TOKEN:-}
    ports:
      - "127.0.0.1:${BIRDDB_SERVE_PORT:-8417}:8417"
    volumes:
      - home:/home/birddb
      # At the same path as outside, so that the paths which the library has stored hold here too.
      - ${BIRDDB_AUDIO:-/dev/null}:${BIRDDB_AUDIO:-/no-audio}:ro
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  library:
  home:
