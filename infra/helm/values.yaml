# run:   `unmoor run`, with its embedded NATS.
# nats:  `unmoor relay` and `unmoor subscribe`, on a NATS of yours.
# sweep: `unmoor sweep` as a CronJob.
# rbac:  no pod, only the rights for rbac.subjects.
mode: run

# Report, and write nothing. The roles then hold no verb that writes.
dryRun: false

# Required, except in mode rbac. `make push IMAGE=...` builds it and prints this value.
image: ""
imagePullSecrets: []

# Enable each cloud that has volumes in the cluster. A Secret must be in the
# release's namespace. The names and keys are those of the CSI drivers.
aws:
  enabled: false
  # Required.
  region: ""
  # Empty uses the pod's identity. The driver's Secret is aws-secret.
  secret: ""
  idKey: key_id
  key: access_key
gcp:
  enabled: false
  # Empty uses the pod's identity. The driver's Secret is cloud-sa.
  secret: ""
  key: cloud-sa.json
hetzner:
  enabled: false
  secret: hcloud
  key: token
linode:
  enabled: false
  secret: linode
  key: token
vsphere:
  enabled: false
  secret: vsphere-config-secret
  key: csi-vsphere.conf

serviceAccount:
  # For workload identity. The relay's ServiceAccount does not get them.
  annotations: {}

rbac:
  # For mode rbac: who gets the rights, as in a RoleBinding.
  subjects: []

# Cloud tags that together mark a machine as this cluster's.
clusterTags: {}
# Never create a placeholder Node.
noPlaceholder: false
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
  # Starts each message, for example with the cluster's name.
  prefix: ""

nats:
  # Required in mode nats. In mode run it replaces the embedded server.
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

# Default is the node's resolver, so repairs go on while cluster DNS is down.
# A NATS or a webhook behind a Service's name needs ClusterFirst.
dnsPolicy: Default
priorityClassName: system-cluster-critical
# No memory limit: the need grows with the cluster, and peaks when many nodes die.
# The request suits up to about 500 nodes; docs/performance.md has figures for more.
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
