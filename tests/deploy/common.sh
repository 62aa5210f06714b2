# shellcheck shell=bash
# shellcheck disable=SC2034  # The tests read these variables.
# Sourced by each test here, whose one argument is the build folder.
set -euo pipefail
shopt -s inherit_errexit

here=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
build_folder=$(realpath "${1:?give the build folder}")
source "$here/../../deploy/scripts/setup.sh"
source "$root/deploy/scripts/servers.sh"
chart=$root/helm/couchdb-agent
sample=$root/deploy/sample/plants.jsonl
PATH=$build_folder/bin:$COUCHDB_AGENT_TOOLS/bin:$PATH
cd "$scratch"

# For servers whose ports are fixed: a loopback address that nothing else is likely to have.
new_address() { echo "127.$((SRANDOM % 250 + 2)).$((SRANDOM % 256)).$((SRANDOM % 250 + 2))"; }
export no_proxy='*'

# The user's own cluster must stay out of reach.
unset "${!HELM_@}"
export KUBECONFIG=$scratch/kubeconfig HELM_CACHE_HOME=$scratch KUBECACHEDIR=$scratch/kube-cache

# expect WHAT EXPECTED ACTUAL
expect() {
  [[ $3 == "$2" ]] || die "FAILED: $1" "  expected: $2" "  actual:   $3"
  echo "ok: $1"
}

# expect_failure TEXT COMMAND...   The command must fail, and say that.
expect_failure() {
  local output
  if output=$("${@:2}" 2>&1); then die "FAILED: this succeeded: ${*:2}"; fi
  [[ $output == *"$1"* ]] || die "FAILED: ${*:2}" "  expected: $1" "  actual:   $output"
  echo "ok: refused with '$1'"
}

# expect_sample DATABASE
expect_sample() { expect "$1 holds the sample" "$(jq -cS . "$sample")" "$(rows_of "$1")"; }

rows_of() { couch "$1/_all_docs?include_docs=true" | jq -cS '.rows[].doc | del(._id, ._rev)'; }

# Starts librdkafka's mock broker, and sets $kafka to its address.
start_kafka() {
  start kafka kcat -b 127.0.0.1:1 -X test.mock.num.brokers=1 -C -t keep-running
  kafka=$(logged_address kafka 'replaced with ')
}
