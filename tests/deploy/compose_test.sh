#!/usr/bin/env bash
# What can be checked of the Compose file without a Docker engine.
source "$(dirname "$0")/common.sh"

folder=$root/deploy/compose
resolve() { docker-compose --env-file /dev/null -f "$folder/compose.yaml" config --format json; }

COUCHDB_PASSWORD='' expect_failure "choose a password" resolve
COUCHDB_PASSWORD=secret resolve >compose.json
expect "ports are published on loopback only" 127.0.0.1 \
  "$(jq -r '[.services[].ports[].host_ip] | unique[]' compose.json)"
jq -r '.services[] | (.volumes[] | select(.type == "bind").source),
  (.build | values | .context + "/" + .dockerfile)' compose.json | xargs -d '\n' ls

cp "$folder/prometheus.yaml" "$chart/files/alerts.yaml" .
promtool check config prometheus.yaml

start_agent couchdb-agent --config "$folder/agent.json"
expect "the agent takes its configuration" ok "$(curl -fsS "http://$agent_metrics/readyz")"
