# run:   `unmoor run`, which needs no broker.
# nats:  `unmoor relay` and `unmoor subscribe`, on a NATS of yours.
# sweep: `unmoor sweep` as a CronJob.
# rbac:  no pod, only the rights for rbac.subjects.
mode: run

# Report, and write nothing. The roles then hold no verb that writes.
dryRun: false

# A packaged chart defaults to the image of its version. From a checkout it is required,
# except in mode rbac: `make push IMAGE=...` builds it and prints this value.
image: ""
imagePullSecrets: []

# Replaces the name of every object.
fullnameOverride: ""
commonLabels: {}

# Enable each cloud that has volumes in the cluster. clouds.yaml lists them, with
# their values and defaults. A Secret must be in the release's namespace, and its
# name and keys default to those of the CSI driver's. For example:
#   hetzner: {enabled: true, secret: hcloud, key: token}
#   aws: {enabled: true, region: eu-west-1}

serviceAccount:
  # Of the part that repairs. The relay always has its own.
  create: true
  name: ""
  # For workload identity. The relay's ServiceAccount does not get them.
  annotations: {}

rbac:
  # For mode rbac: who gets the rights, as in a RoleBinding.
  subjects: []

# Cloud tags that together mark a machine as this cluster's.
clusterTags: {}
# Never create a placeholder Node.
noPlaceholder: false
# Power off the machine of a node that has been silent this long: 30s or more, as a
# whole number of s, m or h. Empty never does.
fenceAfter: ""
# Leave a fenced machine off, rather than start it again once its volumes are free.
fenceKeepOff: false
# For modes run and nats: a whole number of s, m or h.
sweepInterval: 5m
# For mode sweep.
schedule: "*/5 * * * *"
logLevel: info
logFormat: json

webhook:
  # The Secret that holds the URL. Empty sends nothing.
  secret: ""
  key: url
  # The key, in that Secret, of the Authorization header's value, such as "Bearer TOKEN".
  authorizationKey: ""
  # Starts each message, for example with the cluster's name.
  prefix: ""

nats:
  # Required in mode nats. In mode run it is optional.
  url: ""
  clusterName: default
  # Any of token, user, password, creds, nkey, ca, cert and key, each in a Secret:
  #   creds: {secret: unmoor-nats, key: user.creds}
  credentials: {}

# Of each Deployment, and no two on one node. A dry run has one.
replicas: 2

monitoring:
  # Both need the Prometheus operator.
  serviceMonitor: false
  alerts: false
  # The labels by which your Prometheus selects the two.
  labels: {}
  # Added to each alert, for Alertmanager to route by. For example: {team: storage}
  alertLabels: {}
  # A ConfigMap with the Grafana dashboard, and the labels by which Grafana's sidecar finds it.
  dashboard: false
  dashboardLabels: {grafana_dashboard: "1"}

# To reach the node's own cloud identity. The port must then be free on the node.
hostNetwork: false
# For health, readiness and metrics.
port: 8080
# Default is the node's resolver, so repairs go on while cluster DNS is down.
# A NATS or a webhook behind a Service's name needs ClusterFirst.
dnsPolicy: Default
priorityClassName: system-cluster-critical
# No memory limit: the need grows with the cluster, and peaks when many nodes die.
# The request suits up to about 500 nodes; docs/performance.md has figures for more.
# With limits.memory, GOMEMLIMIT is set to 90% of it.
resources:
  requests:
    cpu: 20m
    memory: 128Mi
nodeSelector:
  kubernetes.io/os: linux
# Beside those for unmoor's own taint and for a lost node.
tolerations:
  - key: CriticalAddonsOnly
    operator: Exists
  - key: node-role.kubernetes.io/control-plane
    operator: Exists
    effect: NoSchedule
  # GKE taints its Arm nodes. Take this out if your image is for amd64 alone.
  - key: kubernetes.io/arch
    value: arm64
    effect: NoSchedule
# Each of nodeAffinity, podAffinity and podAntiAffinity replaces the chart's own.
affinity: {}
# One without a labelSelector gets that of its pods.
topologySpreadConstraints: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
podLabels: {}
podAnnotations: {}
# For proxies, endpoints and private certificate authorities.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
