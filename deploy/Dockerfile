# From the top of the repository:  docker build -f deploy/Dockerfile -t couchdb-agent:0.1.0 .
FROM debian:12-slim AS build
WORKDIR /source
# The packages get a layer of their own, which a change to the code keeps.
COPY deploy/scripts/setup.sh deploy/scripts/
RUN ["bash", "-ec", "source deploy/scripts/setup.sh; set_up build package"]
COPY . .
RUN deploy/scripts/package

FROM debian:12-slim
COPY --from=build /source/build/couchdb-agent_*.deb /tmp/
# curl serves Compose's health check and `helm test`.
RUN apt-get update -qq \
    && apt-get install -qq --no-install-recommends /tmp/couchdb-agent_*.deb curl \
    && rm -rf /tmp/*.deb /var/lib/apt/lists/*
USER 65532:65532
EXPOSE 50051 9464
CMD ["couchdb-agent"]
