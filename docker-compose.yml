# A PostgreSQL server for birddb, reachable from this machine only. See docs/database.md.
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

volumes:
  library:
