# Longhorn.

- name: longhorn-faulted
  code: StorageUnavailable
  drivers: [longhorn]
  risky: true
  match:
    - faulted
    - no healthy replica
    - all replicas * failed
  cause: 'the Longhorn volume is faulted: none of its replicas is healthy'
  remedy: Bring back the nodes and disks that have its replicas, and free space on them. If it does not recover, salvage the newest replica or restore a backup.
  source: Longhorn
  sample: 'rpc error: code = Aborted desc = volume pvc-1 is not ready for workloads: volume is faulted'

- name: longhorn-no-room
  code: StorageLimitReached
  drivers: [longhorn]
  match:
    - not scheduled
    - insufficient storage
    - replica scheduling failed
    - ReplicaSchedulingFailure
    - disks are unavailable
    - cannot schedule * more bytes
    - no available disk
    - tags not fulfilled
    - No available disk candidates
    - before replica scheduling success
  cause: 'Longhorn cannot place the volume''s replicas: too few nodes have a schedulable disk with room and the right tags'
  remedy: Add or free disk space, lower the volume's number of replicas, or check the disks' tags, reserved space and over-provisioning in Longhorn.
  source: Longhorn
  sample: 'unable to attach volume pvc-1 to n1: volume pvc-1 not scheduled'

- name: longhorn-not-ready
  code: StorageUnavailable
  passing: true
  match:
    - is not ready for workloads
  cause: Longhorn's volume is not ready, most likely because no node has room for a replica; it may also be faulted or still restoring
  remedy: Read the volume's conditions in Longhorn. If it is not scheduled, add or free disk space, or lower its number of replicas.
  source: Longhorn
  sample: 'rpc error: code = Aborted desc = volume pvc-1 is not ready for workloads'

- name: longhorn-node
  code: DriverNotRunning
  drivers: [longhorn]
  match:
    - node.longhorn.io * not found
    - 'node {} is not ready'
    - 'node {} not found'
    - 'node {} is down'
    - engine image * is not deployed
    - no running instance manager
    - cannot find * instance manager
    - data engine image
  cause: 'Longhorn does not run fully on {node}: its manager, engine image or instance manager is missing there'
  remedy: Let Longhorn's pods tolerate the node's taints and match its labels, check that open-iscsi is installed, and see the node's conditions in Longhorn.
  source: Longhorn
  sample: 'unable to attach volume pvc-1 to n3: node.longhorn.io "n3" not found'

- name: longhorn-share
  code: StorageUnavailable
  drivers: [longhorn]
  passing: true
  match:
    - share-manager
    - share manager
    - share not yet available
    - Waiting for volume share
  cause: the share-manager pod that exports this ReadWriteMany volume is not running
  remedy: Look at that pod in Longhorn's namespace, and check that every node has an NFSv4 client.
  source: Longhorn
  sample: 'rpc error: code = Internal desc = volume pvc-1 failed to attach to node n1: Waiting for volume share to be available'

- name: longhorn-not-attached
  code: AttachmentRecordWrong
  passing: true
  stages: [mount]
  match:
    - hasn't been attached yet
    - There is no block device frontend
  cause: Kubernetes has the volume as attached and Longhorn does not, or has it in maintenance mode
  remedy: Detach the volume in Longhorn if it was attached there by hand. Then scale the workload to zero, wait for the detach, and scale it back.
  source: Longhorn
  sample: 'rpc error: code = InvalidArgument desc = volume pvc-1 hasn''t been attached yet'

- name: longhorn-attach-hangs
  code: StorageUnavailable
  tier: generic
  passing: true
  drivers: [longhorn]
  stages: [attach]
  match:
    - failed to attach to node
  cause: 'Longhorn does not get the volume''s engine running on {node}, most likely because iscsid is not running there or the replicas cannot be reached'
  remedy: Check open-iscsi on the node, the log of its instance manager, and the network between the nodes. The volume's events in Longhorn have more.
  source: Longhorn
  sample: 'rpc error: code = DeadlineExceeded desc = volume pvc-1 failed to attach to node n1 with attachmentID csi-1'
