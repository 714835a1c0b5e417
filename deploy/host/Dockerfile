# From the repository's root: docker build -f deploy/host/Dockerfile -t heatsoak .
FROM python:3.13-slim

COPY pyproject.toml hatch_build.py README.md LICENSE /source/
COPY agent /source/agent
COPY host /source/host
COPY deploy /source/deploy
RUN pip install --no-cache-dir /source \
    && rm -r /source \
    && useradd --system --uid 10001 --home-dir /data heatsoak \
    && install -d -o heatsoak /data

USER 10001
# The default store, the generated token and the agents' token all go under /data/heatsoak.
ENV XDG_DATA_HOME=/data
VOLUME /data
EXPOSE 8750
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8750/healthz')"]
ENTRYPOINT ["heatsoak"]
CMD ["serve", "--bind", "0.0.0.0"]
