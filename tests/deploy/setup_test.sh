#!/usr/bin/env bash
# What the two commands tell a user whose machine lacks something. Each case has a PATH with only
# the programs that it names.
# shellcheck disable=SC2016  # Quoted scripts run elsewhere.
source "$(dirname "$0")/common.sh"

mkdir bin
for program in bash sh dirname realpath dpkg-query mkdir chmod cat; do
  ln -s "$(command -v $program)" bin
done
on_bare_machine() { env -i "PATH=$scratch/bin" "HOME=$scratch" "$@"; }

# pretend PROGRAM SCRIPT
pretend() { printf '#!/bin/sh\n%s\n' "$2" >"bin/$1" && chmod +x "bin/$1"; }

advice="Install one of them and run this again. Nothing was installed or built."
expect_failure "$advice" on_bare_machine "$root/deploy/demo"
expect_failure "$advice" on_bare_machine "$root/tests/run"
pretend docker 'exit 1'
expect_failure "docker info must succeed" on_bare_machine "$root/deploy/demo"

# The pretended installers print their arguments and fail, which ends the demo before it builds.
wanted="create --yes --prefix $scratch/.cache/couchdb-agent/tools --override-channels"
wanted+=" --channel conda-forge couchdb=3.3.1."
pretend installer 'echo "${0##*/} $*."; exit 1'
pretend docker "cat $scratch/bin/installer"
expect_failure "micromamba $wanted" on_bare_machine "$root/deploy/demo"
cp bin/installer bin/conda
expect_failure "conda $wanted" on_bare_machine "$root/deploy/demo"

# Root takes on the id of "nobody" here, having read the script first.
lacking_a_package() {
  local as_user=()
  if ((EUID == 0)); then as_user=(setpriv --reuid 65534); fi
  "${as_user[@]}" env -i PATH=/nonexistent HOME=/nonexistent "$BASH" -c "
    $(declare -f die have install_with_apt); $1; install_with_apt libexample-dev"
}
expect_failure "Ask an administrator" lacking_a_package :
expect_failure "install -qq --no-install-recommends libexample-dev" \
  lacking_a_package 'sudo() { false; }'
expect "sudo is used where it works" "sudo sh -c apt-get update" \
  "$(lacking_a_package 'sudo() { echo "sudo $*"; }' | cut -d ' ' -f 1-5)"
expect_failure "apt-get failed" lacking_a_package 'sudo() { [[ $1 == true ]]; }'

to_unpack() { PATH=$scratch/bin missing unpacked_packages path_has tests; }
pretend nginx :
pretend prometheus :
expect "Prometheus is unpacked for its promtool" prometheus "$(to_unpack)"
pretend promtool :
expect "programs that are there are used" "" "$(to_unpack)"
