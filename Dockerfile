# The service. It listens on all of the container's addresses, so it needs BIRDDB_TOKEN.
FROM python:3.11-slim

RUN --mount=target=/source pip install --no-cache-dir "/source[m4a]"
RUN useradd --create-home birddb
USER birddb
ENV NUMBA_CACHE_DIR=/home/birddb/.cache/numba

EXPOSE 8417
HEALTHCHECK --interval=10s --start-period=2m \
    CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8417/api/health')"]
ENTRYPOINT ["birddb"]
CMD ["serve", "--host", "0.0.0.0"]
