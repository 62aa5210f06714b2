# shellcheck shell=bash
# shellcheck disable=SC2034  # The tables are read by name.
# Installs what the project's scripts need on Debian 12, and builds. Source it, then call `set_up`.
#
# Libraries and compilers come from apt. Everything else goes into one folder of the user's own,
# COUCHDB_AGENT_TOOLS, and can be removed with it.

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/couchdb-agent
export COUCHDB_AGENT_TOOLS=${COUCHDB_AGENT_TOOLS:-$cache/tools}
export PATH=$PATH:/usr/sbin:$COUCHDB_AGENT_TOOLS/bin

declare -A apt_packages=(
  [build]="g++ cmake ninja-build ccache pkg-config grpc-proto protobuf-compiler
    protobuf-compiler-grpc libabsl-dev libcivetweb-dev libcli11-dev libcsv-dev libcurl4-openssl-dev
    libfmt-dev libgrpc++-dev libisal-dev libjemalloc-dev libprotobuf-dev librdkafka-dev
    libsimdjson-dev
    libspdlog-dev libssl-dev prometheus-cpp-dev zlib1g-dev"
  [demo]="ca-certificates curl jq"
  [package]="dpkg-dev file"
  [tests]="git kcat libgmock-dev libgtest-dev nlohmann-json3-dev openssl systemd yq"
  [lint]="clang-format clang-tidy shellcheck"
)
declare -A conda_packages=(
  [demo]="couchdb=3.3.1"
  [tests]="docker-compose=5 etcd=3 grpcurl=1 kubernetes-client=1.34 kubernetes-helm=4
    kubernetes-server=1.34"
  [lint]="buf=1.66"
)
# Installing these would start a daemon, now and at every boot, so they are only unpacked.
declare -A unpacked_packages=([tests]="nginx prometheus")

die() {
  printf '%s\n' "$@" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# Prints the packages that the groups name in a table, if the given check says they are absent.
missing() {
  local -n table=$1
  local is_present=$2 group package
  for group in "${@:3}"; do
    for package in ${table[$group]:-}; do "$is_present" "$package" || echo "$package"; done
  done
}

apt_has() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) == installed ]]; }

conda_has() { compgen -G "$COUCHDB_AGENT_TOOLS/conda-meta/${1%%=*}-[0-9]*.json" >/dev/null; }

# Debian's prometheus brings promtool, but one from elsewhere may not.
path_has() { have "$1" && { [[ $1 != prometheus ]] || have promtool; }; }

# Prints the first usable way to reach conda-forge.
conda_installer() {
  if have micromamba; then
    echo micromamba
  elif have conda; then
    echo conda
  elif have docker && docker info >/dev/null 2>&1; then
    echo docker
  else
    die "CouchDB has no Debian package, so it comes from conda-forge. That takes one of:" \
      "  micromamba  one file, no root: https://mamba.readthedocs.io, under Installation" \
      "  conda       for example Miniforge" \
      "  Docker      with an engine that this user may use (docker info must succeed)" \
      "Install one of them and run this again. Nothing was installed or built."
  fi
}

install_with_apt() {
  local command="apt-get update -qq" as_root=()
  if (($# > 0)); then
    command+=" && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $*"
  fi
  if ((EUID != 0)); then
    if ! { have sudo && sudo true >/dev/null; }; then
      die "This step needs root. Ask an administrator to run it, then run this again:" "  $command"
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" sh -c "$command" || die "apt-get failed; its message is above."
}

install_with_conda() {
  local installer=$1 verb=create
  if [[ $installer == docker ]]; then
    # The image only lends its micromamba: the servers then run as with any other installer.
    installer=$cache/micromamba
    mkdir -p "$cache"
    docker run --rm --entrypoint cat mambaorg/micromamba:2 /bin/micromamba >"$installer"
    chmod +x "$installer"
  fi
  if [[ -d $COUCHDB_AGENT_TOOLS/conda-meta ]]; then verb=install; fi
  "$installer" "$verb" --yes --prefix "$COUCHDB_AGENT_TOOLS" \
    --override-channels --channel conda-forge "${@:2}" ||
    die "Installing from conda-forge failed; the cause is above."
}

unpack_from_apt() {
  local folder=$COUCHDB_AGENT_TOOLS/debian package
  mkdir -p "$folder"
  # Without current package lists the first try fails, and only refreshing them needs root.
  (cd "$folder" && { apt-get download -qq "$@" || { install_with_apt && apt-get download -qq "$@"; }; })
  for package in "$folder"/*.deb; do
    dpkg-deb --extract "$package" "$folder"
    rm "$package"
  done
  ln -sf "$folder"/usr/*bin/* "$COUCHDB_AGENT_TOOLS/bin"
}

# set_up GROUP...   Says what the groups lack, then installs it.
set_up() {
  local from_apt from_conda unpacked installer=
  have dpkg-query || die "This script installs Debian 12 packages. Elsewhere, see docs/install.md."
  if ! have npm; then conda_packages[tests]+=" nodejs=22"; fi
  mapfile -t from_apt < <(missing apt_packages apt_has "$@")
  mapfile -t from_conda < <(missing conda_packages conda_has "$@")
  mapfile -t unpacked < <(missing unpacked_packages path_has "$@")

  if ((${#from_conda[@]})); then
    installer=$(conda_installer) || exit
    echo "To install from conda-forge into $COUCHDB_AGENT_TOOLS, with $installer: ${from_conda[*]}"
  fi
  if ((${#unpacked[@]})); then
    echo "To unpack from Debian into $COUCHDB_AGENT_TOOLS: ${unpacked[*]}"
  fi
  if ((${#from_apt[@]})); then
    echo "To install with apt-get, as root: ${from_apt[*]}"
    install_with_apt "${from_apt[@]}"
  fi
  if ((${#from_conda[@]})); then install_with_conda "$installer" "${from_conda[@]}"; fi
  if ((${#unpacked[@]})); then unpack_from_apt "${unpacked[@]}"; fi
}

# build PRESET [CMAKE_OPTION...]   CMAKE_BUILD_PARALLEL_LEVEL overrides the one job per core.
build() (
  cd "$root" || exit
  cmake --preset "$@" --log-level=WARNING
  cmake --build --preset "$1" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"
)
