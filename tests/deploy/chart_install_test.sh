#!/usr/bin/env bash
# Installs and upgrades the chart on a real API server, and runs the real programs as the stored
# objects describe them.
source "$(dirname "$0")/common.sh"
source "$here/cluster.sh"

pod_address=$(new_address)
proxy_address=$(new_address)
name=sync-couchdb-agent

deploy() { helm upgrade --install sync "$chart" --set "bindAddress=$pod_address" "$@" >/dev/null; }

# run_helm_test NAME
run_helm_test() {
  helm get hooks sync | admit_pod "$1"
  (exec_container "$1")
}

load() { couchsync load "$sample" --key sku --agent "$pod_address:50051" --retry-for 0 --db "$@"; }

# Callers of a pinned agent know nothing of CouchDB.
load_pinned() (
  unset COUCHDB_URL COUCHDB_USER COUCHDB_PASSWORD
  load "$@" --agent-ca ca.crt
)

start_tls_proxy() {
  make_certificate proxy "$proxy_address"
  cat >nginx.conf <<CONF
daemon off; master_process off; pid nginx.pid; events {}
http {
  access_log off;
  $(printf '%s_temp_path temp; ' client_body proxy fastcgi uwsgi scgi)
  server {
    listen $proxy_address:6984 ssl; ssl_certificate proxy.crt; ssl_certificate_key proxy.key;
    location /couch/ { proxy_pass $COUCHDB_URL/; }
  }
}
CONF
  start proxy nginx -e stderr -p "$scratch" -c nginx.conf
  wait_for proxy curl -fs --cacert ca.crt "https://$proxy_address:6984/couch/_up"
}

create_secrets() {
  local create=(kubectl create secret generic)
  make_certificate tls "$pod_address"
  make_certificate caller 127.0.0.1
  openssl rand -hex 32 >token
  "${create[@]}" "$name-tls" --from-file=tls.crt --from-file=tls.key --from-file=ca.crt
  "${create[@]}" "$name-token" --from-file=token
  "${create[@]}" authority --from-file=ca.crt
  "${create[@]}" caller --from-file=tls.crt=caller.crt --from-file=tls.key=caller.key
  "${create[@]}" kafka-login --from-literal=client-id=chart
  "${create[@]}" couchdb-login --from-literal="adminUsername=$COUCHDB_USER" \
    --from-literal="adminPassword=$COUCHDB_PASSWORD"
}

start_couchdb
start_cluster
start_tls_proxy
create_secrets
define_kind cert-manager.io Certificate
define_kind monitoring.coreos.com ServiceMonitor
define_kind monitoring.coreos.com PrometheusRule
expect_failure 'violates PodSecurity "restricted' kubectl run plain --image none --dry-run=server

echo "== the defaults want TLS and the token"
deploy
start_pod defaults "$name"
run_helm_test defaults-test
expect_failure "Access Denied" load refused --agent-ca ca.crt
expect_failure "Agent Unavailable" load refused
load defaults --agent-ca ca.crt --agent-token-file token
expect_sample defaults
stop_pod defaults

echo "== client certificates, and every optional object"
pinned=(-f "$here/values/pinned.yaml" --set "couchdb.host=$proxy_address")
deploy "${pinned[@]}" -f "$here/values/client-certificates.yaml"
start_pod certificates "$name"
run_helm_test certificates-test
expect_failure "Agent Unavailable" load_pinned refused
load_pinned certificates --agent-cert caller.crt --agent-key caller.key
expect_sample certificates
stop_pod certificates
kubectl get prometheusrule "$name" --output json | jq .spec >rules.json
promtool check rules rules.json
expect "the dashboard arrives whole" "$(jq -c . "$chart/files/dashboard.json")" \
  "$(kubectl get configmap "$name-dashboard" --output json | jq -c '.data[] | fromjson')"
expect "the ServiceMonitor finds the Service" "service/$name" "$(kubectl get service -o name -l \
  "$(kubectl get servicemonitor "$name" --output json |
    jq -r '.spec.selector.matchLabels | to_entries | map("\(.key)=\(.value)") | join(",")')")"

echo "== a pinned server, which then goes down"
deploy "${pinned[@]}"
start_pod pinned "$name"
run_helm_test pinned-test
load_pinned pinned --agent-token-file token
expect_sample pinned
expect_failure "Access Denied" load refused --agent-ca ca.crt --agent-token-file token
stop_pod proxy
expect_failure "Server Unreachable" run_helm_test unreachable-test
expect "the agent stays alive without CouchDB" ok "$(probe pinned liveness)"
stop_pod pinned

echo "== a service mesh"
deploy -f "$here/values/mesh.yaml"
start_pod mesh "$name"
load plants
expect_sample plants
stop_pod mesh

echo "== Kafka workers"
start_kafka
deploy -f "$here/values/kafka.yaml" --set "kafka.bootstrapServers=$kafka" \
  --set "couchdb.host=127.0.0.1,couchdb.port=${COUCHDB_URL##*:}"
start_pod source "$name-source-plants"
published() { (($(kcat -b "$kafka" -C -t plants -e -q | wc -l) >= $(wc -l <"$sample"))); }
wait_for source published
stop_pod source
start_pod sink "$name-sink-copy"
copied() { [[ $(rows_of copy) == "$(rows_of plants)" ]]; }
wait_for sink copied
stop_pod sink

helm uninstall sync
expect "nothing is left" "" \
  "$(kubectl get deployments,services,configmaps,networkpolicies,pdb -o name -l app.kubernetes.io/name)"
