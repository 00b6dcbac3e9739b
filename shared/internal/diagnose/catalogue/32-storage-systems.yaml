# Local provisioners, LVM, ZFS, OpenEBS, LINSTOR, Portworx and Trident.

- name: helper-pod
  code: StorageUnavailable
  stages: [provision, delete]
  match:
    - create process timeout after
    - delete process timeout after
  cause: the provisioner's helper pod does not finish on the node, most likely because its image cannot be pulled or it may not write to the path
  remedy: Watch the helper pod in the provisioner's namespace. Check its image, SELinux, and that the configured path is writable on the node.
  source: local-path-provisioner, OpenEBS
  sample: 'failed to provision volume with StorageClass "local-path": failed to create volume pvc-1: create process timeout after 120 seconds'

- name: pod-security
  code: VolumeMisconfigured
  match:
    - violates PodSecurity
  cause: Pod Security admission refuses a pod that the volume needs, such as the provisioner's helper
  remedy: Label the provisioner's own namespace pod-security.kubernetes.io/enforce=privileged. If it is the workload's pod that is refused, give it a claim in place of its hostPath.
  source: kube-apiserver
  sample: 'failed to create volume pvc-1: pods "helper-pod-create-pvc-1" is forbidden: violates PodSecurity "baseline:latest": hostPath volumes (volume "data")'

- name: local-needs-node
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - no node was specified
    - Selected node is nil
    - node not specified
  cause: the provisioner needs to know the pod's node, and the StorageClass binds at once
  remedy: 'Create the class again with volumeBindingMode: WaitForFirstConsumer, and then the pending claim.'
  source: local-path-provisioner, OpenEBS
  sample: 'failed to provision volume with StorageClass "local-path": configuration error, no node was specified'

- name: local-no-path
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - config doesn't contain node
    - no local path available on node
  cause: the provisioner's nodePathMap has no path for the chosen node
  remedy: Add the node, or DEFAULT_PATH_FOR_NON_LISTED_NODES, to its ConfigMap.
  source: local-path-provisioner
  sample: config doesn't contain node n1, and no DEFAULT_PATH_FOR_NON_LISTED_NODES available

- name: selflink
  code: DriverNotRunning
  stages: [provision]
  match:
    - selfLink was empty
  cause: 'the provisioner is too old for this Kubernetes: it needs selfLink, which was removed'
  remedy: Upgrade it. For nfs-client-provisioner, move to nfs-subdir-external-provisioner 4 or to the NFS CSI driver.
  source: old external provisioners
  sample: 'unexpected error getting claim reference: selfLink was empty, can''t make reference'

- name: pool-missing
  code: NodeMisconfigured
  match:
    - Volume group * not found
    - no such pool
    - device-class not found
    - device class * not found
    - dataset does not exist
    - storage pool * not found
    - 'zfs: volume creation failed'
    - thin pool * not found
  cause: the volume group, pool or device class that the StorageClass names is most likely missing on the node, or has no room
  remedy: Create or import it on that node, correct its name in the class, or limit the class to the nodes that have it with allowedTopologies.
  source: LVM, ZFS, TopoLVM, OpenEBS
  sample: 'rpc error: code = Internal desc = not able to provision the volume, nodes [n1], err : zfs: volume creation failed'

- name: already-mounted-for-pod
  code: VolumeInUseElsewhere
  stages: [mount]
  match:
    - device already mounted at
    - 'verifyMount: device already mounted'
    - volume is already mounted at a different
  cause: another pod on the node has the volume, and the driver does not share it
  remedy: 'Stop the other pod, and use the Recreate strategy in a Deployment. OpenEBS shares a volume only if its class has shared: "yes".'
  source: OpenEBS LVM and ZFS
  sample: 'rpc error: code = Internal desc = verifyMount: device already mounted at [/var/lib/kubelet/pods/1/mount]'

- name: mounted-on-another-node
  code: VolumeInUseElsewhere
  stages: [mount]
  passing: true
  match:
    - still mounted on node
    - already mounted at more than one place
  cause: the driver still has the volume on record as mounted elsewhere, most likely on a node that went away without unmounting it
  remedy: Make sure that nothing writes to it where the message says, and unmount it there. If that node is off, delete the driver's own attachment record, such as the CStorVolumeAttachment.
  source: OpenEBS cStor and Jiva
  sample: 'Volume pvc-1 still mounted on node node-a'

- name: local-to-another-node
  code: VolumeMisconfigured
  stages: [mount]
  match:
    - volume is owned by different node
  cause: the volume's data is on another node than the pod, or that node has been renamed
  remedy: Run the pod on the node that has the data. After a rename, give the driver the old node id, as its label openebs.io/nodeid.
  source: OpenEBS LocalPV
  sample: 'verifyMount: volume is owned by different node'

- name: replicas-down
  code: StorageUnavailable
  stages: [attach, mount]
  passing: true
  match:
    - Replicas yet to connect to controller
    - All replicas are down
    - Volume is not online
    - no healthy replicas
  cause: too few of the volume's replicas are up
  remedy: Bring back the nodes and pool pods that hold the replicas. Do not delete a replica that may be the only current one.
  source: OpenEBS and Portworx
  sample: 'Volume is not ready: Replicas yet to connect to controller'

- name: key-not-loaded
  code: NodeMisconfigured
  stages: [mount, provision]
  match:
    - Encryption key not loaded
  cause: the ZFS dataset is encrypted, and its key has not been loaded since the node started
  remedy: Run `zfs load-key` on the node, and have that done at boot.
  source: ZFS
  sample: 'filesystem ''tank/pvc-1'' can not be mounted: Encryption key not loaded'

- name: licence
  code: StorageLimitReached
  match:
    - license has expired
    - license is expired
    - license expired
    - feature upgrade needed
    - is not licensed
  cause: the storage system's licence has expired, or does not cover this
  remedy: Renew or extend the licence.
  source: Portworx and storage arrays
  sample: 'Failed to create volume: License has expired'

- name: too-few-pools
  code: StorageLimitReached
  stages: [provision]
  match:
    - Not enough available nodes
    - Not enough suitable pools
    - could not find enough nodes to provision
    - not enough pools
    - not enough resources of type
  cause: too few storage nodes are online with the right pool and enough room for the number of replicas that the class asks for
  remedy: Check the pools' names, state and free space in the storage system, add capacity, or lower the class's number of replicas.
  source: LINSTOR, Mayastor, Portworx
  sample: 'CreateVolume failed for pvc-1: Message: ''Not enough available nodes''; Details: ''Not enough nodes fulfilling the following auto-place criteria'''

- name: drbd-missing
  code: NodeMisconfigured
  match:
    - does not support the following layers
  cause: the node lacks a kernel module that LINSTOR needs, most likely DRBD 9
  remedy: Load it there, with the satellite's module loader and the kernel's headers, and restart the satellite.
  source: LINSTOR
  sample: 'Message: ''Satellite ''n2'' does not support the following layers: [DRBD]'''

- name: drbd-not-primary
  code: StorageUnavailable
  drivers: [linstor]
  stages: [mount, attach, provision]
  match:
    - Wrong medium type
    - failed to set source device readwrite
    - Failed to adjust DRBD resource
    - Resource did not become ready
    - No data available
    - Need access to UpToDate data
  cause: 'DRBD cannot bring the volume up on the node: most likely another node is still Primary, or it lacks quorum or a connection to its peers'
  remedy: See `linstor resource list` and `drbdadm status`. Unmount it where it is InUse, and reconnect the peers. Do not force it Primary.
  source: LINSTOR, DRBD
  sample: 'NodePublishVolume failed for pvc-1: mount: /mnt: mount(2) system call failed: Wrong medium type.'

- name: satellite-offline
  code: StorageUnavailable
  match:
    - No active connection to satellite
    - satellite * is offline
  cause: a LINSTOR satellite that the volume needs is offline
  remedy: See `linstor node list`, and get that satellite's pod running and reachable.
  source: LINSTOR
  sample: 'Message: ''No active connection to satellite ''n2'''''

- name: portworx-down
  code: StorageUnavailable
  match:
    - not in quorum
    - Portworx is down
    - PX is not running
    - kvdb * not available
    - failed to get connection to portworx
  cause: Portworx is not operational on the node, or its cluster has no quorum
  remedy: See `pxctl status`, and bring enough storage nodes and the key-value store back.
  source: Portworx
  sample: 'rpc error: code = Unavailable desc = Node is not in quorum'

- name: synology-no-host
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - find any host available to create Volume
  cause: 'the driver cannot create the volume on any Synology host: most likely its login fails, or the class''s dsm, location or protocol is wrong'
  remedy: Check the client-info Secret and that its user is an administrator, and the class's parameters. The controller's log has the host's own error.
  source: the Synology driver
  sample: 'rpc error: code = Internal desc = Couldn''t find any host available to create Volume'

- name: gluster-volume
  code: StorageUnavailable
  stages: [mount]
  match:
    - failed to fetch volume file
  cause: 'the Gluster servers do not give out the volume: it is stopped or missing, or they cannot be reached'
  remedy: Check `gluster volume status`, the volume's path, and the addresses in its Endpoints.
  source: the GlusterFS client
  sample: 'mount failed: failed to fetch volume file (key:vol1)'

- name: gluster-endpoints
  code: SourceNotReady
  stages: [mount]
  match:
    - 'endpoints "{}" not found'
  cause: 'the Endpoints {} that list the volume''s servers do not exist in the pod''s namespace'
  remedy: Create them there, with a Service of the same name so that they last.
  source: kubelet
  sample: 'MountVolume.NewMounter initialization failed for volume "pv-1" : endpoints "glusterfs-cluster" not found'

- name: trident-backend
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - no available backends for storage class
    - no backend * satisf
    - no matching pools
  cause: no Trident backend is online that matches the class and the claim's access mode
  remedy: See `tridentctl get backend`, and correct the class's backendType, selector or storagePools.
  source: Trident
  sample: 'encountered error(s) in creating the volume: no available backends for storage class gold'
