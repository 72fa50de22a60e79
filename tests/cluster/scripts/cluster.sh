#!/bin/bash
# A throw-away Kubernetes for tests. Variables: see env.sh.
#   cluster.sh up api     etcd, API server, controller manager, scheduler, on loopback
#   cluster.sh up node    the same plus kubelet, containerd, kube-proxy and CoreDNS, inside private
#                         net/mount/pid/cgroup/ipc/uts namespaces with no link to the outside (root)
#   cluster.sh exec CMD   run CMD with KUBECONFIG set, in the cluster's network
#   cluster.sh import TAR load an image archive (node only)
#   cluster.sh signal SIGNAL ID  send it to the main process of that container (node only)
#   cluster.sh api-rule -I|-D IP add or delete a rule that drops that pod's packets to the API server (node only)
#   cluster.sh down       stop everything; logs stay in $KC_STATE/log
set -euo pipefail
SELF=$(readlink -f "$0"); . "$(dirname "$SELF")/env.sh"
S=$KC_STATE PKI=$KC_STATE/pki SOCK=$KC_STATE/containerd.sock
NODE_IP=10.244.0.1 POD_NET=10.244.0.0/24 SVC_NET=10.96.0.0/16

start() { local n=$1; shift; setsid "$@" </dev/null >"$S/log/$n.log" 2>&1 & echo $! >"$S/pid/$n"; }
await() { # WHAT CMD...
  local end=$((SECONDS + 180))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < end)) || { echo "timed out waiting for $1; see $S/log" >&2; return 1; }; sleep 0.2
  done
}
ours() { grep -qzx "KC_STATE=$S" "/proc/$1/environ" 2>/dev/null; }
stop() { local p; p=$(cat "$S/pid/$1" 2>/dev/null) || return 0
  if ours "$p"; then kill -KILL "$p"; while ours "$p"; do sleep 0.05; done; fi; rm "$S/pid/$1"; }

cert() { # NAME SUBJECT [SANS]
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj "$2" \
    -CA "$PKI/ca.crt" -CAkey "$PKI/ca.key" -keyout "$PKI/$1.key" -out "$PKI/$1.crt" \
    -addext basicConstraints=critical,CA:FALSE -addext extendedKeyUsage=serverAuth,clientAuth \
    ${3:+-addext "subjectAltName=$3"} 2>/dev/null
}
identity() { cert "$@"; cat >"$S/$1.kubeconfig" <<E
apiVersion: v1
kind: Config
current-context: test
clusters: [{name: test, cluster: {server: "https://127.0.0.1:$KC_API_PORT", certificate-authority: $PKI/ca.crt}}]
users: [{name: test, user: {client-certificate: $PKI/$1.crt, client-key: $PKI/$1.key}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
E
}
pki() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj /CN=test-ca \
    -addext keyUsage=critical,keyCertSign,cRLSign -keyout "$PKI/ca.key" -out "$PKI/ca.crt" 2>/dev/null
  openssl ecparam -name prime256v1 -genkey -noout -out "$PKI/sa.key"
  cert apiserver /CN=kube-apiserver "IP:127.0.0.1,IP:$NODE_IP,IP:10.96.0.1,DNS:kubernetes.default.svc"
  identity admin /O=system:masters/CN=admin
  identity kcm /CN=system:kube-controller-manager
  identity scheduler /CN=system:kube-scheduler
  identity proxy /CN=system:kube-proxy
  identity kubelet /O=system:nodes/CN=system:node:node "IP:$NODE_IP"
}

control_plane() { # extra API server flags
  local etcd=http://127.0.0.1:$KC_ETCD_PORT peer=http://127.0.0.1:$KC_ETCD_PEER_PORT
  start etcd etcd --data-dir "$S/data/etcd" --unsafe-no-fsync --listen-client-urls "$etcd" \
    --advertise-client-urls "$etcd" --listen-peer-urls "$peer" \
    --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer"
  await etcd curl -fs "$etcd/health"
  # One audit line per ServiceAccount request: shows which RBAC verbs a client really uses.
  echo '{apiVersion: audit.k8s.io/v1, kind: Policy, omitStages: [RequestReceived], rules: [
    {level: None, userGroups: ["system:serviceaccounts:kube-system"]},
    {level: Metadata, userGroups: ["system:serviceaccounts"]}]}' | sed '1s/^/---\n/' >"$S/audit.yaml"
  start apiserver kube-apiserver --etcd-servers="$etcd" --secure-port="$KC_API_PORT" \
    --tls-cert-file="$PKI/apiserver.crt" --tls-private-key-file="$PKI/apiserver.key" \
    --client-ca-file="$PKI/ca.crt" --authorization-mode=Node,RBAC --service-cluster-ip-range=$SVC_NET \
    --service-account-issuer=https://kubernetes.default.svc --service-account-key-file="$PKI/sa.key" \
    --service-account-signing-key-file="$PKI/sa.key" \
    --enable-admission-plugins=NodeRestriction,OwnerReferencesPermissionEnforcement \
    --audit-policy-file="$S/audit.yaml" --audit-log-path="$S/log/audit.jsonl" "$@"
  await "the API server" curl -fs --cacert "$PKI/ca.crt" "https://127.0.0.1:$KC_API_PORT/readyz"
  start kcm kube-controller-manager --kubeconfig="$S/kcm.kubeconfig" --leader-elect=false --secure-port=0 \
    --use-service-account-credentials --service-account-private-key-file="$PKI/sa.key" \
    --root-ca-file="$PKI/ca.crt" --kube-api-qps=200 --kube-api-burst=400 \
    --flex-volume-plugin-dir="$S/data/flexvolume"
  start scheduler kube-scheduler --kubeconfig="$S/scheduler.kubeconfig" --leader-elect=false --secure-port=0
}

# One child of the caller's own cgroup in each hierarchy, so the caller's limits still hold.
child_cgroups() {
  while IFS=: read -r _ c path; do c=${c#name=}
    echo "/sys/fs/cgroup/${c:-unified}${path%/}/kc-$$"
  done </proc/self/cgroup
}
enter() { # runs outside; becomes the parent of the namespaces' PID 1
  while read -r d; do mkdir "$d"
    if [ -f "$d/cpuset.cpus" ]; then for f in cpus mems; do cat "$d/../cpuset.$f" >"$d/cpuset.$f"; done; fi
    echo $$ >"$d/cgroup.procs"
  done <"$S/cgroups"
  exec unshare --net --mount --pid --cgroup --ipc --uts --fork --kill-child --mount-proc \
    --propagation private "$SELF" _init
}
isolate() {
  [ $$ = 1 ] || { echo "_init must be PID 1 of its own namespaces" >&2; exit 1; }
  hostname node
  mount -t tmpfs tmpfs /run
  for d in /var/lib /var/log; do mkdir -p "$S/data$d"; mount --bind "$S/data$d" "$d"; done
  umount -R /sys; mount -t sysfs sysfs /sys; mount -o remount,bind,ro /sys
  mount -t tmpfs tmpfs /sys/fs/cgroup
  while IFS=: read -r _ c _; do [ -n "$c" ] || continue
    d=/sys/fs/cgroup/${c#name=}; mkdir "$d"; mount -t cgroup -o "${c/#name=/none,name=}" cgroup "$d"
  done </proc/self/cgroup
  # Only this network namespace's sysctls stay writable. The kubelet insists on six machine-wide
  # values: it is shown private files that hold them, so it writes nothing.
  mount --bind /proc/sys /proc/sys; mount --bind /proc/sys/net /proc/sys/net; mount -o remount,bind,ro /proc/sys
  for kv in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    f=$(mktemp -p /run); echo "${kv#*=}" >"$f"; mount --bind "$f" "/proc/sys/${kv%=*}"
  done
  mount --make-rshared /   # new peer groups: nothing propagates to the machine
  ip link set lo up; ip link add cni0 address 02:00:00:00:00:01 type bridge
  ip addr add $NODE_IP/24 dev cni0; ip link set cni0 up; ip route add $SVC_NET dev cni0
  sysctl -qw net.ipv4.ip_forward=1 net.bridge.bridge-nf-call-iptables=1
}
node_config() {
  mkdir -p "$S/cni"; cat >"$S/cni/10-bridge.conflist" <<E
{"cniVersion": "1.0.0", "name": "test", "plugins": [{"type": "bridge", "bridge": "cni0", "hairpinMode": true,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "$POD_NET", "gateway": "$NODE_IP"}]],
           "routes": [{"dst": "$SVC_NET", "gw": "$NODE_IP"}]}}]}
E
  cat >"$S/containerd.toml" <<E
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
grpc.address = "$SOCK"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:local"
restrict_oom_score_adj = true  # root has no CAP_SYS_RESOURCE here, so ask for no lower score
disable_apparmor = true
cni = {bin_dir = "$DEB/usr/lib/cni", conf_dir = "$S/cni"}
E
  cat >"$S/kubelet.yaml" <<E
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$SOCK
authentication: {x509: {clientCAFile: $PKI/ca.crt}}
tlsCertFile: $PKI/kubelet.crt
tlsPrivateKeyFile: $PKI/kubelet.key
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: 0
makeIPTablesUtilChains: false
clusterDNS: [$NODE_IP]
clusterDomain: cluster.local
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volumeplugins
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100  # a collected image could not be pulled again
syncFrequency: 5s
E
  cat >"$S/Corefile" <<E
cluster.local:53 {
  bind $NODE_IP
  errors
  kubernetes cluster.local {
    kubeconfig $S/admin.kubeconfig test
  }
}
E
}
init() {
  isolate; node_config
  start containerd containerd --config "$S/containerd.toml"
  control_plane --advertise-address=$NODE_IP --kubelet-preferred-address-types=InternalIP \
    --kubelet-client-certificate="$PKI/admin.crt" --kubelet-client-key="$PKI/admin.key"
  start kubelet kubelet --config="$S/kubelet.yaml" --kubeconfig="$S/kubelet.kubeconfig" --node-ip=$NODE_IP
  await "the node object" kubectl get node node
  start proxy kube-proxy --kubeconfig="$S/proxy.kubeconfig" --proxy-mode=iptables --cluster-cidr=$POD_NET \
    --oom-score-adj=0 --conntrack-max-per-core=0 --conntrack-tcp-timeout-established=0 \
    --conntrack-tcp-timeout-close-wait=0
  start coredns coredns -conf "$S/Corefile"
  touch "$S/pid/started"
  while :; do sleep 3600 & wait $! || true; done   # PID 1 reaps orphans
}
init_pid() { local p; p=$(cat "$S/ns.pid"); ours "$p" && tr -d ' ' <"/proc/$p/task/$p/children"; }
inside() { nsenter -t "$(init_pid)" "$@"; }
import() { inside --mount --pid ctr -a "$SOCK" -n k8s.io images import - <"$1"; }
signal() { inside --mount --pid ctr -a "$SOCK" -n k8s.io tasks kill --signal "$1" "$2"; }
api_rule() { inside --net iptables --wait "$1" INPUT -s "$2" -p tcp --dport "$KC_API_PORT" -j DROP; }
node_ready() { [ "$(inside --net kubectl get node node -o \
  'jsonpath={.status.conditions[?(@.type=="Ready")].status}{.spec.taints}')" = True ]; }

down() {
  if [ -f "$S/ns.pid" ]; then   # the kernel ends every process in the namespace with its PID 1
    local p; p=$(cat "$S/ns.pid")
    if ours "$p"; then kill -KILL "$p"; fi   # unshare --kill-child passes it on
    while read -r d; do [ ! -d "$d" ] || await "cgroup $d to empty" find "$d" -depth -type d -delete; done <"$S/cgroups"
    rm "$S/ns.pid" "$S/cgroups"
  else for n in scheduler kcm apiserver etcd; do stop $n; done; fi
  rm -rf --one-file-system "$S"/{data,pid,pki,cache} "$S"/*.kubeconfig "$SOCK"{,.ttrpc}
}
up() {
  down; rm -rf "$S/log"; mkdir -p "$S"/{log,pid,pki,data}; chmod 700 "$S"; pki
  trap down EXIT
  if [ "$1" = api ]; then
    control_plane --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
  else
    child_cgroups >"$S/cgroups"
    setsid "$SELF" _enter </dev/null >"$S/log/init.log" 2>&1 & echo $! >"$S/ns.pid"
    await containerd test -S "$SOCK"
    await "the pause image" import "${KC_IMAGES:?directory made by images.sh}/pause.tar"
    await "the daemons" test -f "$S/pid/started"; await "a Ready node" node_ready
  fi
  await "the default ServiceAccount" "$SELF" exec kubectl get serviceaccount default
  trap - EXIT
}
case "${1:-} ${2:-}" in
"up api" | "up node") up "$2" ;;
"down ") down ;;
"exec "?*) shift; [ -f "$S/ns.pid" ] || exec "$@"; exec nsenter -t "$(init_pid)" --net "$@" ;;
"import "?*) import "$2" ;;
"signal "?*) signal "$2" "$3" ;;
"api-rule -"[ID]) api_rule "$2" "$3" ;;
"_enter ") enter ;;
"_init ") init ;;
*) sed -n '2,10p' "$SELF" >&2; exit 2 ;;
esac
