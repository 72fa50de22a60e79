# One image holds the operator, the server and the workers.
image:
  repository: yukta
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:…; it wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
# Such as [{name: registry-login}]. The operator hands these names on to the pods that it makes.
imagePullSecrets: []
# Who the pods run as, also those that the operator makes: a uid, or `platform` to name none.
# `auto` is `platform` on OpenShift, and 10001 elsewhere.
podUser: auto

server:
  # Create a YuktaServer named after the release.
  enabled: true
  # Its spec: see `kubectl explain yuktaserver.spec`. Empty is one pod, with SQLite on a volume claim.
  # Interrupted runs resume, unless they keep crashing the server: {autoResume: true, maxResumes: 3}.
  # {hooks: {enabled: true}} adds the Service RELEASE-hooks, which serves webhooks alone. See docs/webhooks.md.
  spec: {}

limits:
  # The spec of a SchedulerLimits named after the release, such as {maxConcurrent: 20}. Empty creates none.
  # Sizes have a unit, as in {maxMemoryPerSession: 256Mi, maxStoredBytesPerSession: 10Gi}.
  # serverRef defaults to this release's server.
  spec: {}

operator:
  # Turn off for a second release, and install that with --skip-crds: one operator serves every namespace it watches.
  enabled: true
  # Empty watches all namespaces. With names, the operator gets a Role in each and no cluster-wide rights.
  watchNamespaces: []
  # Let servers have spec.containers. It is on if this release's server has that. See docs/containers.md.
  containers: false
  # Let each namespace's `edit` and `view` roles manage and read YuktaSessions. `auto` is on unless watchNamespaces is set.
  teamRoles: auto
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  affinity: {}

crds:
  # `helm upgrade` leaves CRDs as they are, so a hook renews them first.
  # Turn off if you apply crds/ yourself, or may not create a ClusterRole.
  upgrade: true

test:
  # Keep the pod of `helm test` out of Istio and Linkerd. Turn on if your mesh has no native sidecars.
  outsideMesh: false

# Ingress to this release's servers, workers and operator, which always reach each other. See docs/kubernetes.md.
networkPolicy:
  enabled: false
  # Who else may call the API on port 9858, as in a NetworkPolicy's `from`. The default is the namespace's pods.
  clients:
    - podSelector: {}
  # Who may read metrics on port 9859: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}].
  scrapers: []
  # Who may deliver webhooks on port 9860, such as your ingress controller.
  hookSenders: []
  # Where the operator runs, if it is not this release's.
  operatorNamespace: ""

# These cover every server that the operator watches, so turn them on in one release. See docs/monitoring.md.
monitoring:
  # This and prometheusRule need the Prometheus Operator's CRDs.
  podMonitor:
    enabled: false
    # Whatever your Prometheus selects by, such as {release: kube-prometheus-stack}.
    labels: {}
    interval: 30s
  prometheusRule:
    enabled: false
    labels: {}
    # Added to every alert, for routing: {team: platform}.
    alertLabels: {}
    # Alerts to leave out: [YuktaStartRateLimit].
    disabled: []
    # Where you publish docs/runbook.md. Each alert links to its section.
    runbookUrl: docs/runbook.md
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels: {grafana_dashboard: "1"}
    annotations: {}
