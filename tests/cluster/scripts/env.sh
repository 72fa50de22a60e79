# Sourced by the other scripts, which tests/support/cluster.py drives.
#   KC_K8S_BIN  kube-*, kubectl, etcd and helm     KC_DNS_BIN  coredns (node only)
#   KC_DEB      what tools.sh unpacked (node only) KC_STATE    cluster state; short, as it holds unix sockets
: "${KC_K8S_BIN:?directory of the Kubernetes programs}" "${KC_STATE:?directory for cluster state}"
: "${KC_API_PORT:=16443}" "${KC_ETCD_PORT:=12379}" "${KC_ETCD_PEER_PORT:=12380}"
export KC_K8S_BIN KC_STATE KC_API_PORT KC_ETCD_PORT KC_ETCD_PEER_PORT
export PATH=$KC_K8S_BIN:$PATH
if [ -n "${KC_DEB:-}" ]; then
  DEB=$KC_DEB
  export PATH=$PATH:${KC_DNS_BIN:?directory of coredns}:$DEB/usr/bin:$DEB/usr/sbin:$DEB/bin:$DEB/sbin:/usr/sbin:/sbin
  export LD_LIBRARY_PATH=$DEB/usr/lib/x86_64-linux-gnu XTABLES_LIBDIR=$DEB/usr/lib/x86_64-linux-gnu/xtables
fi
export KUBECONFIG=$KC_STATE/admin.kubeconfig KUBECACHEDIR=$KC_STATE/cache
export HELM_CACHE_HOME=$KC_STATE/helm HELM_CONFIG_HOME=$KC_STATE/helm HELM_DATA_HOME=$KC_STATE/helm
