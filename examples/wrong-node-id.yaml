apiVersion: v1
items:
- apiVersion: v1
  kind: Pod
  metadata:
    creationTimestamp: "2026-12-25T20:56:40Z"
    name: pg-0
    namespace: db
    resourceVersion: "1"
    uid: ec8e1b6f-78af-02ff-68cd-b01abd9ee6b8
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
    creationTimestamp: "2026-12-22T21:21:40Z"
    name: data-pg-0
    namespace: db
    resourceVersion: "1"
    uid: d307928b-4efa-e84f-4019-cebb12dc9555
  spec:
    accessModes:
    - ReadWriteOnce
    resources: {}
    volumeName: pvc-d80dc0a2-02c8-4e8f-a4dc-b3023143dff3
  status:
    phase: Bound
- apiVersion: storage.k8s.io/v1
  kind: VolumeAttachment
  metadata:
    annotations:
      csi.alpha.kubernetes.io/node-id: "4100002"
    creationTimestamp: "2026-12-25T20:56:40Z"
    finalizers:
    - external-attacher/csi-hetzner-cloud
    name: csi-ad5cb2b01eb8b33edd0e2ac051f7cb91e2b8d44da64ccd9ba6b72b375c218151
    resourceVersion: "1"
    uid: 47310252-5ecc-ff8d-3b6e-95c9c69f7dd2
  spec:
    attacher: csi.hetzner.cloud
    nodeName: node-a
    source:
      persistentVolumeName: pvc-d80dc0a2-02c8-4e8f-a4dc-b3023143dff3
  status:
    attachError:
      message: 'rpc error: code = FailedPrecondition desc = failed to publish volume:
        volume is attached'
      time: "2026-12-25T21:21:40Z"
    attached: false
- apiVersion: v1
  kind: Node
  metadata:
    annotations:
      csi.volume.kubernetes.io/nodeid: '{"csi.hetzner.cloud":"4100002"}'
    creationTimestamp: "2026-12-22T21:21:40Z"
    labels:
      kubernetes.io/hostname: node-a
      topology.kubernetes.io/zone: zone-1
    name: node-a
    resourceVersion: "1"
    uid: cf4466cf-5d29-82ad-1cf4-ec425b0e84e9
  spec:
    providerID: hcloud://4100001
  status:
    conditions:
    - lastHeartbeatTime: "2026-12-25T21:21:40Z"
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
    creationTimestamp: "2026-12-22T21:21:40Z"
    labels:
      kubernetes.io/hostname: node-b
      topology.kubernetes.io/zone: zone-1
    name: node-b
    resourceVersion: "1"
    uid: 215cb6c8-466f-687d-2280-0fffdf691e53
  spec:
    providerID: hcloud://4100002
  status:
    conditions:
    - lastHeartbeatTime: "2026-12-25T21:21:40Z"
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
