# RBD and CephFS.

- name: rbd-watcher
  code: VolumeInUseElsewhere
  stages: [mount, attach]
  match:
    - 'rbd image {} is still being used'
  cause: 'another client still watches the RBD image {}, most likely the node that had it before'
  remedy: 'Find the watcher with `rbd status`. If that node runs, unmount and unmap the image there. Blocklist it only once you know that it is off: a live client would lose its writes.'
  source: Ceph CSI
  sample: 'rpc error: code = Internal desc = rbd image pool/csi-vol-1 is still being used'

- name: rbd-features
  code: NodeMisconfigured
  stages: [mount]
  match:
    - feature set mismatch
    - image uses unsupported features
    - missing required protocol features
    - 'rbd: map failed: (6)'
    - bad option at 'ms_mode
  cause: 'the kernel on {node} is too old for the features of the image or of the Ceph cluster'
  remedy: Use a newer kernel or the rbd-nbd mounter, or keep the class's imageFeatures to layering.
  source: rbd
  sample: 'rbd: sysfs write failed RBD image feature set mismatch. rbd: map failed: (6) No such device or address'

- name: rbd-no-dev
  code: NodeMisconfigured
  stages: [mount]
  match:
    - is host /dev mounted
    - udev_monitor
    - 'rbd: udev wait failed'
  cause: the node plugin cannot see the device that it has mapped
  remedy: Run the plugin privileged, in the host's network and with the host's /dev. A node that is itself a container needs /dev from its host.
  source: rbd
  sample: 'rbd: mapping succeeded but /dev/rbd0 is not accessible, is host /dev mounted?'

- name: ceph-cluster-id
  code: VolumeMisconfigured
  match:
    - missing configuration for cluster ID
    - error fetching configuration for cluster ID
    - failed to fetch monitor list
    - empty monitor list
  cause: the clusterID of the class or the volume is not in the driver's ConfigMap of monitors
  remedy: Make the clusterID match an entry in the Ceph CSI config. With Rook, it is the namespace of the CephCluster.
  source: Ceph CSI
  sample: 'rpc error: code = InvalidArgument desc = failed to fetch monitor list using clusterID (c1): missing configuration for cluster ID "c1"'

- name: ceph-pool
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - pool not found
    - pool * not found in Ceph
    - could not find fsName
    - invalid fsName
    - subvolume group * does not exist
    - filesystem * not found in Ceph
  cause: the pool, file system or subvolume group that the class names does not exist in Ceph
  remedy: Create it, or create the class again with the right name.
  source: Ceph CSI
  sample: 'rpc error: code = Internal desc = pool not found: pool (fast) not found in Ceph cluster'

- name: ceph-denied
  code: StorageAccessDenied
  match:
    - 'rados: ret=-13'
    - 'rados: ret=-1,'
    - 'rbd: ret=-1,'
    - 'rbd: map failed: (13)'
    - 'rbd: map failed: (1)'
    - mount error 13 =
    - missing ID field
    - provided secret is empty
    - stage secrets cannot be nil or empty
    - Secrets cannot be nil or empty
  cause: Ceph refuses the driver's user, or the driver gets no key for it
  remedy: Check the Secrets that the class names for the provisioner and the node stage, the user and key in them, and that user's caps in `ceph auth get`.
  source: Ceph CSI
  sample: 'rpc error: code = Internal desc = failed to get connection: connecting failed: rados: ret=-13, Permission denied'

- name: rbd-not-primary
  code: StorageUnavailable
  stages: [mount]
  match:
    - image * is not primary
    - 'rbd: map failed: (30)'
  cause: the RBD image is read-only here, most likely because it is the secondary of a mirror
  remedy: See `rbd mirror image status`. Promote it only once the other site has been demoted, or is known to be down.
  source: ceph-csi
  sample: 'image pool/csi-vol-1 is not primary'

- name: cephfs-no-path
  code: VolumeGone
  stages: [mount]
  match:
    - mount error 2 =
  cause: CephFS does not have the volume's path, or the file system of that name
  remedy: Compare the volume's fsName and path with `ceph fs ls` and `ceph fs subvolume ls`. If it was deleted, restore a backup.
  source: mount.ceph
  sample: 'an error (exit status 32) occurred while running mount args: mount error 2 = No such file or directory'

- name: ceph-blocklisted
  code: StorageUnavailable
  drivers: [ceph, rbd]
  match:
    - Cannot send after transport endpoint shutdown
    - blocklisted
    - blacklisted
  cause: Ceph has blocklisted the client on the node
  remedy: Drain and restart the node, so that its old mounts are gone. Only then take it off `ceph osd blocklist`, or remove its NetworkFence.
  source: rbd, the kernel
  sample: 'rbd: map failed: (108) Cannot send after transport endpoint shutdown'

- name: cephfs-mds
  code: StorageUnavailable
  stages: [mount]
  match:
    - no mds server is up
    - no mds (Metadata Server) is up
  cause: 'the node reaches no CephFS metadata server: none is up, or the network, the messenger mode or the key keeps it from them'
  remedy: Check `ceph fs status`, and that the node reaches the monitors and MDS on ports 3300, 6789 and 6800-7300. A cluster that requires msgr2 needs the mount option ms_mode.
  source: mount.ceph
  sample: 'mount error: no mds server is up or the cluster is laggy'

- name: ceph-key-malformed
  code: StorageAccessDenied
  match:
    - 'connecting failed: rados: ret=-22'
  cause: most likely the Ceph key in the driver's Secret is malformed, for instance encoded twice
  remedy: Put the key in the Secret exactly as `ceph auth get-key` prints it, and check the monitors' addresses.
  source: ceph-csi
  sample: 'failed to get connection: connecting failed: rados: ret=-22, Invalid argument'

- name: ceph-unreachable
  code: StorageUnavailable
  match:
    - 'rbd: map failed: (110)'
    - 'rados: ret=-110'
    - mount error 110 =
  cause: the driver cannot reach Ceph's monitors or OSDs
  remedy: Check `ceph status`, the monitors' addresses in the driver's ConfigMap, and that the node reaches ports 3300, 6789 and 6800-7300.
  source: rbd, librados
  sample: 'rbd: sysfs write failed rbd: map failed: (110) Connection timed out'

- name: ceph-hangs
  code: StorageUnavailable
  passing: true
  drivers: [ceph]
  stages: [provision, mount]
  match:
    - an operation with the given Volume ID * already exists
  cause: an earlier call to Ceph still hangs, most likely because the driver cannot reach the monitors or OSDs, or the cluster is unhealthy
  remedy: Check `ceph status` for inactive placement groups and full OSDs, and the way from the driver's pod to ports 3300, 6789 and 6800-7300. Then restart that pod of the driver to clear the call.
  source: Ceph CSI
  sample: 'rpc error: code = Aborted desc = an operation with the given Volume ID pvc-1 already exists'
