apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-29T16:18:17Z"
    name: pg-0
    namespace: db
    resourceVersion: "1"
    uid: 7a59e704-7a12-39d2-0bae-f2a718924205
  spec:
    containers:
    - image: postgres
      name: main
      resources: {}
    nodeName: node-a
    volumes:
    - name: data
      persistentVolumeClaim:
        claimName: data-pg-0
  status:
    containerStatuses:
    - image: ""
      imageID: ""
      lastState: {}
      name: main
      ready: false
      restartCount: 0
      state:
        waiting:
          reason: ContainerCreating
    phase: Pending
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata:
    annotations:
      volume.kubernetes.io/selected-node: node-c
    creationTimestamp: "2026-12-26T16:43:17Z"
    name: data-pg-0
    namespace: db
    resourceVersion: "1"
    uid: f72af980-7740-26cc-84ca-7f20d2834c86
  spec:
    accessModes:
    - ReadWriteOnce
    resources: {}
    storageClassName: standard
    volumeName: pvc-d80dc0a2-02c8-4e8f-a4dc-b3023143dff3
  status:
    phase: Bound
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    annotations:
      csi.alpha.kubernetes.io/node-id: "4100002"
    creationTimestamp: "2026-12-29T16:18:17Z"
    finalizers:
    - external-attacher/csi-hetzner-cloud
    name: csi-ad5cb2b01eb8b33edd0e2ac051f7cb91e2b8d44da64ccd9ba6b72b375c218151
    resourceVersion: "1"
    uid: dcf7460d-6060-8523-f675-5a87a2cccf5c
  spec:
    attacher: csi.hetzner.cloud
    nodeName: node-a
    source:
      persistentVolumeName: pvc-d80dc0a2-02c8-4e8f-a4dc-b3023143dff3
  status:
    attachError:
      message: 'rpc error: code = FailedPrecondition desc = failed to publish volume:
        volume is attached'
      time: "2026-12-29T16:43:17Z"
    attached: false
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      csi.volume.kubernetes.io/nodeid: '{"csi.hetzner.cloud":"4100002"}'
    creationTimestamp: "2026-12-26T16:43:17Z"
    labels:
      kubernetes.io/hostname: node-a
      topology.kubernetes.io/zone: zone-1
    name: node-a
    resourceVersion: "1"
    uid: b69bdfef-12e6-eea7-2d3a-001cdefe2d69
  spec:
    providerID: hcloud://4100001
  status:
    conditions:
    - lastHeartbeatTime: "2026-12-29T16:43:17Z"
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      csi.volume.kubernetes.io/nodeid: '{"csi.hetzner.cloud":"4100002"}'
    creationTimestamp: "2026-12-26T16:43:17Z"
    labels:
      kubernetes.io/hostname: node-b
      topology.kubernetes.io/zone: zone-1
    name: node-b
    resourceVersion: "1"
    uid: dc38b83e-c8a8-8fed-78cd-63930df83d7d
  spec:
    providerID: hcloud://4100002
  status:
    conditions:
    - lastHeartbeatTime: "2026-12-29T16:43:17Z"
      lastTransitionTime: null
      status: "True"
      type: Ready
    daemonEndpoints:
      kubeletEndpoint:
        Port: 0
    nodeInfo:
      architecture: ""
      bootID: ""
      containerRuntimeVersion: ""
      kernelVersion: ""
      kubeProxyVersion: ""
      kubeletVersion: ""
      machineID: ""
      operatingSystem: ""
      osImage: ""
      systemUUID: ""
kind: List
