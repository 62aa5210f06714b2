#!/usr/bin/env bash
# What the chart renders from its values, and which values it refuses.
source "$(dirname "$0")/common.sh"

render() { helm template sync "$chart" "$@"; }

# field KIND FILTER [HELM_OPTION...]
field() { render "${@:3}" | yq -cr "select(.kind == \"$1\") | $2"; }

pod=.spec.template.spec
container="$pod.containers[0]"

expect "the chart is the programs' release" "$(couchsync --version)" \
  "couchsync $(yq -r .appVersion "$chart/Chart.yaml")"
expect "no service account token" false "$(field Deployment $pod.automountServiceAccountToken)"
expect "a read-only root" true \
  "$(field Deployment "$container.securityContext.readOnlyRootFilesystem")"
expect "an old writer ends before a new one starts" Recreate \
  "$(field Deployment .spec.strategy.type)"
expect "sinks roll, and a source is replaced" $'[2,"RollingUpdate"]\n[1,"Recreate"]' \
  "$(field Deployment '.spec | [.replicas, .strategy.type]' -f "$here/values/kafka.yaml")"
expect "the grace period covers the drain" 70 \
  "$(field Deployment $pod.terminationGracePeriodSeconds --set agent.drainTimeoutSeconds=60)"
expect "the memory limit follows the budget" 592Mi \
  "$(field Deployment "$container.resources.limits.memory" --set agent.memoryBudgetMiB=200)"
expect "no ingress rule is open to all, even with no scrapers" '[1,1]' \
  "$(field NetworkPolicy '[.spec.ingress[].from | length]' --set-json 'networkPolicy.scrapers=[]')"
expect "plaintext is asked for only by name" $'null\ntrue' "$(
  field ConfigMap '.data[] | fromjson.allowPlaintext'
  field ConfigMap '.data[] | fromjson.allowPlaintext' --set tls.enabled=false
)"
expect "a property stays on its line" 'topics=a\nb\\c' \
  "$(field ConfigMap '.data[]' -f "$here/values/kafka.yaml" \
    --set-json 'kafka.sinks.copy.properties.topics="a\nb\\c"' | grep '^topics=')"

checksum() { field Deployment '.spec.template.metadata.annotations["checksum/config"]' "$@"; }
expect "pods are replaced for a new configuration, and not for more replicas" 2 \
  "$({ checksum && checksum --set agent.replicas=2 && checksum --set agent.logLevel=warn; } |
    uniq | wc -l)"

while IFS='|' read -r values message; do
  expect_failure "$message" render --set "$values"
done <<'CASES'
auth.token.enabled=false|anyone could call the agent
tls.enabled=false,auth.clientCaSecret=ca|need tls.enabled
tls.certManager.enabled=true|must name the issuer
couchdb.host=db|couchdb.existingSecret
couchdb.existingSecret=login|need couchdb.host
couchdb.host=db,couchdb.disableAuth=true,couchdb.caSecret=ca|needs couchdb.tls
couchdb.host=http://db|host
couchdb.password=secret|password
agent.replicaCount=2|replicaCount
agent.memoryBudgetMiB=0|memoryBudgetMiB
agent.resources.limits.memory=0.25Gi|the budget needs 384Mi
kafka.sinks.a.properties.topics=a|kafka.bootstrapServers
kafka.sources.a.properties.name=a,kafka.sources.a.replicas=2|replicas
ports.metrics=50051|must differ
CASES
