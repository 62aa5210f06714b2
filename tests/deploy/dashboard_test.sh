#!/usr/bin/env bash
# A real Prometheus scrapes an agent under load and two Kafka workers, and has data for every
# query of the dashboard and every series that an alert reads.
source "$(dirname "$0")/common.sh"

load() { couchsync load - --db plants --key sku --agent "$agent" --pipeline-id plants "$@"; }

# Changes that need a lookup, with a refused row among them.
load_more() { jq -c ".stock = $RANDOM" "$sample" | cat - <(echo '{}') | load --cdc || (($? == 3)); }

# start_worker sink|source ADDRESS PROPERTY...
start_worker() {
  printf '%s\n' "name=$1" "bootstrap.servers=$kafka" "${@:3}" >"$1.properties"
  start "$1" couchsync "kafka-$1" --config "$1.properties" --metrics-listen "$2"
  wait_for "$1" curl -fs "http://$2/readyz"
}

has_data() {
  curl -fsS "http://$address:9090/api/v1/query" --data-urlencode "query=$1" |
    jq -e 'any(.data.result[]; .value[1] != "NaN")'
}

has_data_under_load() { has_data "$1" || { load_more && false; }; }

address=$(new_address)
start_couchdb
start_kafka
start_agent couchdb-agent
load <"$sample"
start_worker source "$address:9001" source-topics-to-databases-mapping=plants/plants
start_worker sink "$address:9002" topics=plants sink-topics-to-databases-mapping=plants/copy \
  topics-to-id-fields-mapping=plants/_id

cat >prometheus.yaml <<YAML
global: {scrape_interval: 500ms}
scrape_configs:
  - job_name: couchdb-agent
    static_configs: [{targets: ["$agent_metrics", "$address:9001", "$address:9002"]}]
YAML
start prometheus prometheus --config.file prometheus.yaml --storage.tsdb.path tsdb \
  --web.listen-address "$address:9090"
wait_for prometheus has_data 'count(up == 1) == 3'

# shellcheck disable=SC2016  # These are Grafana's variables.
{
  jq -r '.panels[].targets[]?.expr,
    (.templating.list[] | select(.type == "query").query | capture("\\((?<series>.*),").series)' \
    "$chart/files/dashboard.json" | sed 's/$__rate_interval/1m/g; s/$pipeline\|$database/.*/g'
  grep -oE '\b(couchdb_agent|couchsync_kafka)_\w+' "$chart/files/alerts.yaml" | sort -u
} >queries
while read -r query; do
  wait_for prometheus has_data_under_load "$query"
  echo "ok: $query"
done <queries

for target in "$agent_metrics" "$address:9001" "$address:9002"; do
  curl -fsS "http://$target/metrics" | tee -a all.metrics | promtool check metrics
done
expect "the manual lists every series" "" "$(awk '$2 == "TYPE" { print $3 }' all.metrics |
  sed -E 's/^(couchdb_agent|couchsync_kafka)_//' |
  while read -r series; do grep -q "\`$series\`" "$root/docs/monitoring.md" || echo "$series"; done)"
