#!/usr/bin/env bash
# A hub in another language needs nothing of ours but the .proto files.
source "$(dirname "$0")/common.sh"

hub=deploy/examples/node-hub
(cd "$root" && cp -r --parents proto/couchdb $hub/{hub.js,package.json,package-lock.json} "$scratch")
npm ci --prefix $hub --omit=dev --no-audit --no-fund --ignore-scripts
start_couchdb
start_agent couchdb-agent

expect "both batches are acknowledged, in order" \
  'acknowledged "snapshot": 2 written, 0 deleted
acknowledged "log position 2": 1 written, 1 deleted' "$(node $hub/hub.js "$agent")"
expect "the changes are applied" '{"id":1,"placed":"2025-01-01","status":"shipped"}' \
  "$(rows_of orders)"
expect_failure "Authentication Failed" env COUCHDB_PASSWORD=wrong node $hub/hub.js "$agent"
