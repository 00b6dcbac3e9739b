# One node of the large cluster and one of its volumes, as on EKS. The API server
# adds defaults and managed fields, and large.go then copies what it has stored.
# Each copy replaces the runs of repeated letters, and the UIDs.
apiVersion: v1
kind: Node
metadata:
  name: ip-nnnnnn.eu-west-1.compute.internal
  labels:
    beta.kubernetes.io/arch: amd64
    beta.kubernetes.io/instance-type: r7i.2xlarge
    beta.kubernetes.io/os: linux
    eks.amazonaws.com/capacityType: ON_DEMAND
    eks.amazonaws.com/nodegroup: databases-20260301
    eks.amazonaws.com/nodegroup-image: ami-0c1f3a8e5b7d92460
    eks.amazonaws.com/sourceLaunchTemplateId: lt-04b7e21c9d3f58a60
    eks.amazonaws.com/sourceLaunchTemplateVersion: "3"
    failure-domain.beta.kubernetes.io/region: eu-west-1
    failure-domain.beta.kubernetes.io/zone: eu-west-1a
    k8s.io/cloud-provider-aws: 5d0c9a7e41b83f26d0c9a7e41b83f26a
    kubernetes.io/arch: amd64
    kubernetes.io/hostname: ip-nnnnnn.eu-west-1.compute.internal
    kubernetes.io/os: linux
    node.kubernetes.io/instance-type: r7i.2xlarge
    topology.ebs.csi.aws.com/zone: eu-west-1a
    topology.k8s.aws/zone-id: euw1-az1
    topology.kubernetes.io/region: eu-west-1
    topology.kubernetes.io/zone: eu-west-1a
  annotations:
    alpha.kubernetes.io/provided-node-ip: 10.0.12.34
    csi.volume.kubernetes.io/nodeid: '{"ebs.csi.aws.com":"i-mmmmmmmmmmmmmmmmm"}'
    node.alpha.kubernetes.io/ttl: "300"
    volumes.kubernetes.io/controller-managed-attach-detach: "true"
spec:
  providerID: aws:///eu-west-1a/i-mmmmmmmmmmmmmmmmm
status:
  addresses:
    - {type: InternalIP, address: 10.0.12.34}
    - {type: InternalDNS, address: ip-nnnnnn.eu-west-1.compute.internal}
    - {type: Hostname, address: ip-nnnnnn.eu-west-1.compute.internal}
  capacity: {cpu: "8", ephemeral-storage: 104779756Ki, hugepages-1Gi: "0", hugepages-2Mi: "0", memory: 64780148Ki, pods: "58"}
  allocatable: {cpu: 7910m, ephemeral-storage: "95491281146", hugepages-1Gi: "0", hugepages-2Mi: "0", memory: 63763316Ki, pods: "58"}
  conditions:
    - {type: MemoryPressure, status: "False", reason: KubeletHasSufficientMemory, message: kubelet has sufficient memory available, lastHeartbeatTime: &then "2026-03-01T08:00:00Z", lastTransitionTime: *then}
    - {type: DiskPressure, status: "False", reason: KubeletHasNoDiskPressure, message: kubelet has no disk pressure, lastHeartbeatTime: *then, lastTransitionTime: *then}
    - {type: PIDPressure, status: "False", reason: KubeletHasSufficientPID, message: kubelet has sufficient PID available, lastHeartbeatTime: *then, lastTransitionTime: *then}
    - {type: Ready, status: "True", reason: KubeletReady, message: kubelet is posting ready status, lastHeartbeatTime: *then, lastTransitionTime: *then}
  daemonEndpoints: {kubeletEndpoint: {Port: 10250}}
  images:
    - &image
      names:
        - registry.example/platform/application@sha256:9f2c4e6a8b0d1f3a5c7e9b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a1c3e5b7d9f20
        - registry.example/platform/application:v2.41.7
      sizeBytes: 148223417
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
    - *image
  nodeInfo:
    architecture: amd64
    bootID: 3b1f7c52-8e04-4a96-b2d7-6c90e5a1f348
    containerRuntimeVersion: containerd://2.1.4
    kernelVersion: 6.12.53-69.119.amzn2023.x86_64
    kubeletVersion: v1.34.3
    machineID: ec2a61d94f7b30c85e12a61d94f7b30c
    operatingSystem: linux
    osImage: Amazon Linux 2023.9.20251110
    systemUUID: ec2a61d9-4f7b-30c8-5e12-a61d94f7b30c
  volumesInUse:
    - kubernetes.io/csi/ebs.csi.aws.com^vol-ppppppppppppppppp
    - kubernetes.io/csi/ebs.csi.aws.com^vol-qqqqqqqqqqqqqqqqq
    - kubernetes.io/csi/ebs.csi.aws.com^vol-rrrrrrrrrrrrrrrrr
    - kubernetes.io/csi/ebs.csi.aws.com^vol-sssssssssssssssss
  volumesAttached:
    - {name: kubernetes.io/csi/ebs.csi.aws.com^vol-ppppppppppppppppp, devicePath: ""}
    - {name: kubernetes.io/csi/ebs.csi.aws.com^vol-qqqqqqqqqqqqqqqqq, devicePath: ""}
    - {name: kubernetes.io/csi/ebs.csi.aws.com^vol-rrrrrrrrrrrrrrrrr, devicePath: ""}
    - {name: kubernetes.io/csi/ebs.csi.aws.com^vol-sssssssssssssssss, devicePath: ""}
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  name: &node ip-nnnnnn.eu-west-1.compute.internal
  namespace: kube-node-lease
  ownerReferences: [{apiVersion: v1, kind: Node, name: *node, uid: <Node>}]
spec: {holderIdentity: *node, leaseDurationSeconds: 40, renewTime: "2026-03-01T08:00:00.000000Z"}
---
apiVersion: storage.k8s.io/v1
kind: CSINode
metadata:
  name: &node ip-nnnnnn.eu-west-1.compute.internal
  annotations:
    storage.alpha.kubernetes.io/migrated-plugins: kubernetes.io/aws-ebs,kubernetes.io/azure-disk,kubernetes.io/azure-file,kubernetes.io/cinder,kubernetes.io/gce-pd,kubernetes.io/portworx-volume,kubernetes.io/vsphere-volume
  ownerReferences: [{apiVersion: v1, kind: Node, name: *node, uid: <Node>}]
spec:
  drivers:
    - name: ebs.csi.aws.com
      nodeID: i-mmmmmmmmmmmmmmmmm
      allocatable: {count: 31}
      topologyKeys: [kubernetes.io/os, topology.ebs.csi.aws.com/zone, topology.kubernetes.io/zone]
---
apiVersion: v1
kind: Pod
metadata:
  name: node-agent-nnnnnn
  generateName: node-agent-
  namespace: kube-system
  labels: {app.kubernetes.io/name: node-agent, controller-revision-hash: 6d8f7b9c54, pod-template-generation: "4"}
  ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet, name: node-agent, uid: 7a3e9c10-52bd-4f68-9e01-c4d7b2a85f36, controller: true, blockOwnerDeletion: true}]
spec:
  nodeName: ip-nnnnnn.eu-west-1.compute.internal
  hostNetwork: true
  priorityClassName: system-node-critical
  tolerations: [{operator: Exists}]
  containers:
    - name: agent
      image: registry.example/platform/node-agent:v1.20.4
      args: [--config=/etc/agent/config.yaml, --log-level=info]
      env: [{name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
      resources: {requests: {cpu: 25m, memory: 64Mi}}
      volumeMounts: [{name: logs, mountPath: /var/log}, {name: config, mountPath: /etc/agent}]
  volumes:
    - {name: logs, hostPath: {path: /var/log}}
    - {name: config, configMap: {name: node-agent}}
status:
  phase: Running
  hostIP: 10.0.12.34
  podIP: 10.0.12.34
  startTime: &then "2026-03-01T08:00:00Z"
  conditions:
    - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: *then}
    - {type: Initialized, status: "True", lastTransitionTime: *then}
    - {type: Ready, status: "True", lastTransitionTime: *then}
    - {type: ContainersReady, status: "True", lastTransitionTime: *then}
    - {type: PodScheduled, status: "True", lastTransitionTime: *then}
  containerStatuses:
    - name: agent
      image: registry.example/platform/node-agent:v1.20.4
      imageID: registry.example/platform/node-agent@sha256:9f2c4e6a8b0d1f3a5c7e9b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a1c3e5b7d9f20
      containerID: containerd://4e6a8b0d1f3a5c7e9b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a1c3e5b7d9f209f2c
      ready: true
      started: true
      state: {running: {startedAt: *then}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-postgres-vvvvvv-0
  namespace: default
  labels: {app.kubernetes.io/name: postgres, app.kubernetes.io/instance: postgres-vvvvvv}
  annotations:
    pv.kubernetes.io/bind-completed: "yes"
    pv.kubernetes.io/bound-by-controller: "yes"
    volume.beta.kubernetes.io/storage-provisioner: ebs.csi.aws.com
    volume.kubernetes.io/selected-node: ip-nnnnnn.eu-west-1.compute.internal
    volume.kubernetes.io/storage-provisioner: ebs.csi.aws.com
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 100Gi}}
  storageClassName: aws
  volumeName: pvc-0b6f2d84-71c3-4e59-a8d2-5f09c1vvvvvv
status: {phase: Bound, accessModes: [ReadWriteOnce], capacity: {storage: 100Gi}}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: pvc-0b6f2d84-71c3-4e59-a8d2-5f09c1vvvvvv
  annotations:
    pv.kubernetes.io/provisioned-by: ebs.csi.aws.com
    volume.kubernetes.io/provisioner-deletion-secret-name: ""
    volume.kubernetes.io/provisioner-deletion-secret-namespace: ""
  finalizers: [external-provisioner.volume.kubernetes.io/finalizer, kubernetes.io/pv-protection, external-attacher/ebs-csi-aws-com]
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 100Gi}
  claimRef: {apiVersion: v1, kind: PersistentVolumeClaim, namespace: default, name: data-postgres-vvvvvv-0, uid: <PersistentVolumeClaim>, resourceVersion: "48213377"}
  csi:
    driver: ebs.csi.aws.com
    fsType: ext4
    volumeAttributes: {storage.kubernetes.io/csiProvisionerIdentity: 1772352000000-4821-ebs.csi.aws.com}
    volumeHandle: vol-wwwwwwwwwwwwwwwww
  nodeAffinity:
    required:
      nodeSelectorTerms: [{matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [eu-west-1a]}]}]
  persistentVolumeReclaimPolicy: Delete
  storageClassName: aws
status: {phase: Bound}
---
apiVersion: storage.k8s.io/v1
kind: VolumeAttachment
metadata:
  name: csi-1f3a5c7e9b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a1c3e5b7d9f209f2c4evvvvvv
  annotations: {csi.alpha.kubernetes.io/node-id: i-mmmmmmmmmmmmmmmmm}
  finalizers: [external-attacher/ebs-csi-aws-com]
spec:
  attacher: ebs.csi.aws.com
  nodeName: ip-nnnnnn.eu-west-1.compute.internal
  source: {persistentVolumeName: pvc-0b6f2d84-71c3-4e59-a8d2-5f09c1vvvvvv}
status: {attached: true, attachmentMetadata: {devicePath: /dev/xvdaa}}
---
apiVersion: v1
kind: Pod
metadata:
  name: postgres-vvvvvv-0
  generateName: postgres-vvvvvv-
  namespace: default
  labels:
    app.kubernetes.io/instance: postgres-vvvvvv
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/name: postgres
    apps.kubernetes.io/pod-index: "0"
    controller-revision-hash: postgres-vvvvvv-7c9d5f6b84
    statefulset.kubernetes.io/pod-name: postgres-vvvvvv-0
  annotations:
    checksum/config: 8b0d1f3a5c7e9b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a1c3e5b7d9f209f2c4e6a
    prometheus.io/port: "9187"
    prometheus.io/scrape: "true"
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: postgres-vvvvvv, uid: c48e1a07-93d6-4b25-8f7c-2e60a9vvvvvv, controller: true, blockOwnerDeletion: true}]
spec:
  nodeName: ip-nnnnnn.eu-west-1.compute.internal
  hostname: postgres-vvvvvv-0
  subdomain: postgres-vvvvvv
  serviceAccountName: postgres
  securityContext: {fsGroup: 999, runAsNonRoot: true, runAsUser: 999}
  containers:
    - name: postgres
      image: registry.example/platform/postgres:17.6
      env:
        - {name: PGDATA, value: /var/lib/postgresql/data/pgdata}
        - {name: POSTGRES_DB, value: application}
        - {name: POSTGRES_USER, value: application}
        - &password {name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: postgres-vvvvvv, key: password}}}
      ports: [{name: postgres, containerPort: 5432}]
      livenessProbe: {exec: {command: [pg_isready, -U, application]}, initialDelaySeconds: 30}
      readinessProbe: {exec: {command: [pg_isready, -U, application]}}
      resources: {requests: {cpu: "1", memory: 8Gi}, limits: {memory: 8Gi}}
      volumeMounts:
        - {name: data, mountPath: /var/lib/postgresql/data}
        - {name: config, mountPath: /etc/postgresql}
        - &token {name: kube-api-access, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
    - name: metrics
      image: registry.example/platform/postgres-exporter:v0.18.1
      env: [*password]
      ports: [{name: metrics, containerPort: 9187}]
      resources: {requests: {cpu: 10m, memory: 32Mi}}
      volumeMounts: [*token]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data-postgres-vvvvvv-0}}
    - {name: config, configMap: {name: postgres-vvvvvv}}
    - name: kube-api-access
      projected:
        sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3607}
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
status:
  phase: Running
  hostIP: 10.0.12.34
  podIP: 10.0.13.57
  startTime: &then "2026-03-01T08:00:00Z"
  conditions:
    - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: *then}
    - {type: Initialized, status: "True", lastTransitionTime: *then}
    - {type: Ready, status: "True", lastTransitionTime: *then}
    - {type: ContainersReady, status: "True", lastTransitionTime: *then}
    - {type: PodScheduled, status: "True", lastTransitionTime: *then}
  containerStatuses:
    - name: metrics
      image: registry.example/platform/postgres-exporter:v0.18.1
      imageID: registry.example/platform/postgres-exporter@sha256:9f2c4e6a8b0d1f3a5c7e9b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a1c3e5b7d9f20
      containerID: containerd://4e6a8b0d1f3a5c7e9b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a1c3e5b7d9f20vvvvvv
      ready: true
      started: true
      state: {running: {startedAt: *then}}
    - name: postgres
      image: registry.example/platform/postgres:17.6
      imageID: registry.example/platform/postgres@sha256:2c4e6a8b0d1f3a5c7e9b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a1c3e5b7d9f209f
      containerID: containerd://6a8b0d1f3a5c7e9b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a1c3e5b7d9f209fvvvvvv
      ready: true
      started: true
      state: {running: {startedAt: *then}}
