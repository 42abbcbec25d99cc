# The extra `local` needs onnxruntime, which has no build for Python 3.15 yet.
FROM python:3.14-slim AS build
ARG EXTRAS=local,postgres
WORKDIR /source
COPY . .
RUN python -m venv /opt/turnpost \
    && /opt/turnpost/bin/pip install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]"

FROM python:3.14-slim
RUN useradd --uid 10001 --user-group --home-dir /data turnpost \
    && install --directory --owner turnpost --group turnpost --mode 700 /data
COPY --from=build /opt/turnpost /opt/turnpost
ENV PATH=/opt/turnpost/bin:$PATH \
    TURNPOST_SERVER__HOST=0.0.0.0 \
    TURNPOST_SERVER__PORT=8080
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
# The config, .env, the SQLite file, the console's token and the routing model.
WORKDIR /data
VOLUME /data
EXPOSE 8080
# urllib would send this through HTTP_PROXY.
HEALTHCHECK --start-period=30s --timeout=5s CMD ["python", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['TURNPOST_SERVER__PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["turnpost"]
CMD ["serve"]
