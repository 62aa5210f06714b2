# shellcheck shell=bash
# Throwaway servers on loopback, for the demo and the tests written in shell. Sourcing this makes
# a folder, $scratch; when the script ends, the servers are stopped and the folder is removed.

scripts=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
scratch=$(mktemp -d)

clean_up() {
  local servers
  mapfile -t servers < <(jobs -p)
  # Their data is about to go, so there is nothing to shut down cleanly.
  { kill -KILL "${servers[@]}" || true; wait; } 2>/dev/null
  rm -rf "$scratch"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

# start NAME COMMAND...   Runs a server in the background, with its output in $scratch/NAME.log.
declare -A pids
start() {
  : >"$scratch/$1.log"
  "${@:2}" >>"$scratch/$1.log" 2>&1 &
  pids[$1]=$!
}

# wait_for NAME COMMAND...   Repeats the command until it succeeds. If that server ends first, or
# two minutes pass, shows its log and fails the script.
wait_for() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" >/dev/null 2>&1; do
    if ! kill -0 "${pids[$1]}" 2>/dev/null || ((SECONDS > deadline)); then
      printf 'Gave up waiting for %s (%s). Its log ends:\n' "$1" "${*:2}" >&2
      tail -n 30 "$scratch/$1.log" >&2
      exit 1
    fi
    sleep 0.2
  done
}

# logged_address NAME TEXT   Prints the HOST:PORT that follows the text in that server's log.
logged_address() {
  wait_for "$1" grep -q "$2" "$scratch/$1.log"
  grep -m 1 -oP "$2\K[0-9.]+:[0-9]+" "$scratch/$1.log"
}

# Starts a CouchDB, and exports COUCHDB_URL, COUCHDB_USER and COUCHDB_PASSWORD for it.
start_couchdb() {
  # A user's own token is meant for another agent.
  unset COUCHDB_AGENT_TOKEN
  export COUCHDB_USER=admin COUCHDB_PASSWORD=$SRANDOM$SRANDOM COUCHDB_URL
  export no_proxy=127.0.0.1,localhost
  start couchdb "$scripts/run-couchdb" "$scratch/couchdb" 0
  wait_for couchdb test -s "$scratch/couchdb/couch.uri"
  COUCHDB_URL=$(sed 's,/$,,' "$scratch/couchdb/couch.uri")
  wait_for couchdb couch _up
}

# couch PATH [CURL_OPTION...]   One request to that CouchDB.
couch() {
  curl -fsS --config <(echo "user = $COUCHDB_USER:$COUCHDB_PASSWORD") "${@:2}" "$COUCHDB_URL/$1"
}

# start_agent PROGRAM [FLAG...]   Sets $agent and $agent_metrics to the addresses that it took.
# shellcheck disable=SC2034
start_agent() {
  start agent "$@" --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0
  agent=$(logged_address agent 'listening for gRPC on ')
  agent_metrics=$(logged_address agent 'serving metrics on ')
}
