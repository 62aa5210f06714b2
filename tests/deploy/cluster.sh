# shellcheck shell=bash
# shellcheck disable=SC2154  # Sourced after common.sh.
# A real Kubernetes API server, and the part of a kubelet's work that needs no container.

# make_certificate NAME ADDRESS   Writes NAME.crt and NAME.key, signed by ca.crt. The name "ca"
# makes that authority.
make_certificate() {
  local signing=()
  if [[ $1 != ca ]]; then
    signing=(-CA ca.crt -CAkey ca.key -addext "subjectAltName=IP:$2"
      -addext basicConstraints=CA:FALSE)
  fi
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 1 \
    -subj "/O=system:masters/CN=$1" -keyout "$1.key" -out "$1.crt" "${signing[@]}" 2>/dev/null
}

# Leaves kubectl and helm in a namespace that enforces the restricted pod security level.
start_cluster() {
  local address
  address=$(new_address)
  make_certificate ca
  make_certificate cluster "$address"
  start etcd etcd --data-dir etcd --listen-peer-urls "http://$address:2380" \
    --listen-client-urls "http://$address:2379" --advertise-client-urls "http://$address:2379"
  wait_for etcd curl -fs "http://$address:2379/health"
  start apiserver kube-apiserver --etcd-servers "http://$address:2379" \
    --bind-address "$address" --advertise-address "$address" --endpoint-reconciler-type none \
    --tls-cert-file cluster.crt --tls-private-key-file cluster.key --client-ca-file ca.crt \
    --service-account-key-file cluster.crt --service-account-signing-key-file cluster.key \
    --service-account-issuer "https://$address:6443" --service-cluster-ip-range 127.1.0.0/24
  {
    kubectl config set-cluster test --server "https://$address:6443" --certificate-authority ca.crt
    kubectl config set-credentials test --client-certificate cluster.crt --client-key cluster.key
    kubectl config set-context test --cluster test --user test --namespace data
    kubectl config use-context test
  } >/dev/null
  wait_for apiserver kubectl get --raw /readyz
  kubectl create namespace data
  kubectl label namespace data pod-security.kubernetes.io/enforce=restricted
  kubectl create serviceaccount default
}

# define_kind GROUP KIND   Lets the server store an operator's objects, whatever their fields.
define_kind() {
  kubectl create -f - <<YAML
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ${2,,}s.$1}
spec:
  group: $1
  scope: Namespaced
  names: {kind: $2, plural: ${2,,}s}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
YAML
  wait_for apiserver kubectl get "${2,,}s"
}

# Reads a pod, and writes it as the server admits it to NAME/pod.json.
admit_pod() {
  mkdir "$1"
  kubectl create --dry-run=server --output json -f - >"$1/pod.json"
}

# The pod's root is its folder here, and every Service of the namespace is $pod_address.
localize() {
  sed -E "s,/etc/couchdb-agent/,$scratch/$1&,g; s,[-a-z]+\.data\.svc,$pod_address,g"
}

# Writes the files of an admitted pod's volumes below its folder.
mount_volumes() {
  local path object key content decode
  while read -r path object; do
    mkdir -p "$1$path"
    if [[ $object == secret/* ]]; then decode='.value'; else decode='.value | @base64'; fi
    kubectl get "$object" --output json |
      jq -r ".data | to_entries[] | [.key, ($decode)] | @tsv" |
      while read -r key content; do base64 -d <<<"$content" | localize "$1" >"$1$path/$key"; done
  done < <(jq -r '.spec | .containers[0].volumeMounts[]? as $mount | .volumes[]
    | select(.name == $mount.name) | "\($mount.mountPath) "
    + if .secret then "secret/" + .secret.secretName else "configmap/" + .configMap.name end' \
    "$1/pod.json")
}

# Becomes an admitted pod's container, with its environment and no other.
exec_container() {
  local words
  mount_volumes "$1"
  mapfile -t words < <(jq -r '.spec.containers[0]
    | (.env[]? | "\(.name)=\(.value)"), .command[], .args[]' "$1/pod.json" | localize "$1")
  exec env -i "PATH=$PATH" "${words[@]}"
}

# probe NAME startup|liveness|readiness
probe() {
  curl -fsS "http://$pod_address:$(jq -r --arg probe "$2Probe" '.spec.containers[0]
    | .[$probe].httpGet as $get | .ports[] | select(.name == $get.port)
    | "\(.containerPort)\($get.path)"' "$1/pod.json")"
}

# start_pod NAME DEPLOYMENT   Runs one pod of it until all its probes pass.
start_pod() {
  local kind
  kubectl get deployment "$2" --output json |
    jq '.spec.template + {apiVersion: "v1", kind: "Pod"} | .metadata.name = "pod"' | admit_pod "$1"
  start "$1" exec_container "$1"
  for kind in startup liveness readiness; do wait_for "$1" probe "$1" "$kind"; done
}

stop_pod() {
  local status=0
  kill -TERM "${pids[$1]}"
  wait "${pids[$1]}" || status=$?
  expect "$1 exits cleanly on SIGTERM" 0 "$status"
}
