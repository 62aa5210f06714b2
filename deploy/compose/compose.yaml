# CouchDB, the agent, Prometheus and Grafana, for trying them on one machine. Every port is
# published on loopback only. See docs/install.md.
name: couchdb-agent

services:
  couchdb:
    image: couchdb:3.3
    environment:
      COUCHDB_USER: admin
      COUCHDB_PASSWORD: ${COUCHDB_PASSWORD:?choose a password for CouchDB}
    ports: ["127.0.0.1:5984:5984"]
    volumes: [couchdb:/opt/couchdb/data]
    configs:
      - {source: couchdb, target: /opt/couchdb/etc/local.d/10-single-node.ini}
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:5984/_up"]
      interval: 2s
      retries: 30

  agent:
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [couchdb-agent, --config, /etc/couchdb-agent/agent.json]
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:9464:9464"]
    volumes: [./agent.json:/etc/couchdb-agent/agent.json:ro]
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    mem_limit: 384m
    stop_grace_period: 35s
    depends_on:
      couchdb: {condition: service_healthy}
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:9464/readyz"]
      interval: 5s

  prometheus:
    image: prom/prometheus:v2.53.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../../helm/couchdb-agent/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro

  grafana:
    image: grafana/grafana:11.1.0
    ports: ["127.0.0.1:3000:3000"]
    # Anyone on this machine may look, and there is no administrator to log in as.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/dashboards/couchdb-agent.json
    volumes:
      - ../../helm/couchdb-agent/files/dashboard.json:/etc/dashboards/couchdb-agent.json:ro
    configs:
      - {source: datasource, target: /etc/grafana/provisioning/datasources/prometheus.yaml}

configs:
  couchdb:
    content: |
      [couchdb]
      single_node = true
  datasource:
    content: |
      apiVersion: 1
      datasources:
        - {name: Prometheus, type: prometheus, url: "http://prometheus:9090", isDefault: true}

volumes:
  couchdb:
