#!/usr/bin/env bash
# The Debian package, unpacked outside the checkout, is enough to run a load and to build on.
source "$(dirname "$0")/common.sh"

files_in() { (cd "$1" && find . -type f | sort); }

cpack --config "$build_folder/CPackConfig.cmake" -B "$scratch/cpack"
package=("$scratch"/cpack/couchdb-agent_*.deb)
dpkg-deb --extract "${package[0]}" unpacked
prefix=$scratch/unpacked/usr
apt-get install --simulate --quiet "${package[0]}" >/dev/null
expect "the package names the libraries that it needs" 1 \
  "$(dpkg-deb --field "${package[0]}" Depends | grep -c 'libcurl4.*libgrpc++')"

cmake --install "$build_folder" --prefix "$scratch/installed" >/dev/null
expect "cmake --install gives the same files" "$(files_in "$prefix")" "$(files_in installed)"

manual=$prefix/share/doc/couchdb-agent/docs
expect "the manual's links to other folders lead somewhere" "" "$(
  grep -ohP '\]\(\K\.\./[^)#]+' "$manual"/*.md |
    while read -r link; do [[ -e $manual/$link ]] || echo "$link"; done)"

start_couchdb
jq -n --argjson port "${COUCHDB_URL##*:}" '{couchdb: {hostCredentials:
  {host: "127.0.0.1", port: $port, username: env.COUCHDB_USER, password: env.COUCHDB_PASSWORD}}}' \
  >agent.json
start_agent "$prefix/bin/couchdb-agent" --config agent.json
"$prefix/bin/couchsync" load "$sample" --db plants --key sku --agent "$agent"
expect_sample plants

cp -r "$manual/../deploy/examples/cpp-hub" .
cmake -S cpp-hub -B cpp-hub/build -G Ninja "-DCMAKE_PREFIX_PATH=$prefix;/usr" --log-level=WARNING
cmake --build cpp-hub/build
cpp-hub/build/hub "$agent"
expect "an outside program links the library" '{"language":"en","text":"hello"}' \
  "$(rows_of greetings)"

protoc -I "$prefix/share/couchdb-agent/proto" -o /dev/null couchdb/agent/v1/agent.proto
gcc -fsyntax-only -x c "$prefix/include/couchdb_agent_merger.h"

# systemd only warns of a line that it does not understand.
sed "s,^ExecStart=,&$prefix/bin/," "$prefix/lib/systemd/system/couchdb-agent.service" >agent.service
expect "systemd accepts the unit" "" \
  "$(systemd-analyze verify --recursive-errors=no ./agent.service 2>&1 || echo failed)"
