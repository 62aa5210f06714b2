#!/usr/bin/env bash
# The demo builds and runs in another folder that holds only what a clone would. The compiler
# cache makes that build short.
source "$(dirname "$0")/common.sh"

git init --quiet clone
git -C "$root" --git-dir "$scratch/clone/.git" --work-tree . ls-files -z --others --exclude-standard |
  tar -C "$root" --null --files-from - -c | tar -C clone -x

mkdir temporary
TMPDIR=$scratch/temporary clone/deploy/demo | tee output

expect "the documents end with the changes applied" \
  '["P-101",5.9] ["P-102",44] ["P-104",3.2] ["P-105",34.9]' \
  "$(sed -n '/^== Changes/,$p' output | grep '^{' | jq -c '[._id, .price]' | paste -sd ' ')"
expect "the counters show five rows and two changes written" 7 \
  "$(awk '/^couchdb_agent_documents_total.*"write"/ { sum += $2 } END { print sum }' output)"
expect "the data is removed" "" "$(ls temporary)"
expect "no server is left" "" "$(grep -lsa "$scratch/temporary" /proc/[0-9]*/environ || true)"
