# The kubelet, the controllers and the CSI sidecars, whatever the driver.

- name: plugin-not-registered
  code: DriverNotRunning
  passing: true
  match:
    - 'driver name {} not found in the list of registered CSI drivers'
    - 'CSINode * does not contain driver {}'
  cause: 'driver {} is not registered on {node}: its node plugin is not installed or not running there, or expects the kubelet in another directory'
  remedy: Check that the driver's DaemonSet has a Ready pod on that node and tolerates its taints, that the volume spells the driver's name right, and that the plugin has the kubelet's --root-dir.
  source: kubelet, external-attacher
  sample: 'MountVolume.MountDevice failed for volume "pv-1" : kubernetes.io/csi: attacher.MountDevice failed to create newCsiDriverClient: driver name nfs.csi.k8s.io not found in the list of registered CSI drivers'

- name: no-topology
  code: DriverNotRunning
  passing: true
  stages: [provision, attach]
  match:
    - no topology key found
    - no available topology found
    - error getting CSINode for selected node
    - csinode.storage.k8s.io * not found
    - has no NodeID annotation
    - cannot find NodeID for driver
  cause: 'the node plugin of {driver} has not registered on the node, so the controller knows nothing of it'
  remedy: Check that the driver's DaemonSet has a Ready pod on the node, tolerates its taints and has the kubelet's directory. The registrar's log says why it does not register.
  source: external-provisioner, external-attacher
  sample: 'failed to provision volume with StorageClass "lvm": error generating accessibility requirements: no available topology found'

- name: topology-not-allowed
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - is not in requisite
    - topology * not in allowed topologies
    - selected node * topology * is not in allowed
  cause: the node chosen for the pod is outside the allowedTopologies of the StorageClass, or its labels differ from the driver's
  remedy: Make the class's allowedTopologies use the driver's own topology keys and cover the pod's nodes, or keep the pod to the allowed zones.
  source: external-provisioner
  sample: 'failed to provision volume with StorageClass "zonal": error generating accessibility requirements: topology map[zone:b] from selected node "n2" is not in requisite: [map[zone:a]]'

- name: topology-label-missing
  code: NodeMisconfigured
  stages: [provision]
  match:
    - topology labels from selected node * does not match topology keys from CSINode
    - topologyKeys * were not found on any nodes
  cause: the node lacks a topology label that its CSINode says the driver sets
  remedy: Restart the driver's node plugin on that node so that the kubelet sets the labels again, and find out what removes them.
  source: external-provisioner
  sample: 'error generating accessibility requirements: topology labels from selected node map[os:linux] does not match topology keys from CSINode [topology.example/zone]'

- name: selected-node-gone
  code: ClaimCannotBind
  stages: [provision]
  match:
    - 'failed to get target node: node "{}" not found'
  cause: 'the claim is to be provisioned for node {}, which no longer exists'
  remedy: Remove the claim's annotation volume.kubernetes.io/selected-node, and the scheduler chooses again. A sweep does that.
  source: external-provisioner
  sample: 'failed to get target node: node "worker-7" not found'

- name: plugin-socket-dead
  code: DriverNotRunning
  passing: true
  match:
    - dial unix * connection refused
    - dial unix * no such file or directory
    - dial unix * resource temporarily unavailable
  cause: 'nothing answers on the socket of {driver}, so its plugin has crashed or is not running'
  remedy: 'Look at the restarts and the log of the driver''s pod: the node plugin on the pod''s node for a mount, otherwise the controller. A plugin is often killed for lack of memory.'
  source: kubelet, the sidecars
  sample: 'rpc error: code = Unavailable desc = connection error: desc = "transport: Error while dialing: dial unix /var/lib/kubelet/plugins/x/csi.sock: connect: connection refused"'

- name: plugin-crashes
  code: DriverNotRunning
  passing: true
  match:
    - code = Unavailable desc = error reading from server
    - code = Unavailable desc = transport is closing
  cause: '{driver} dies in the middle of the call, most likely from a panic or for lack of memory'
  remedy: Read the previous log of the driver's plugin container, and raise its memory limit if it was OOMKilled.
  source: gRPC
  sample: 'rpc error: code = Unavailable desc = error reading from server: EOF'

- name: stale-node-status
  code: AttachmentRecordWrong
  passing: true
  stages: [attach, mount]
  match:
    - has GET error for volume attachment * no relationship found
    - has GET error for volume attachment * not found
    - volumeattachments * is forbidden * no relationship found
  cause: 'the Node''s status.volumesAttached is stale: it lists the volume though no VolumeAttachment exists, so none is ever made. It is not a fault of RBAC'
  remedy: Scale the workload to zero, wait until the volume has left the Node's status.volumesAttached, and scale it back. If it stays there, restart kube-controller-manager.
  source: kubelet
  sample: 'MountVolume.WaitForAttach failed for volume "pv-1" : volume v1 has GET error for volume attachment csi-1: volumeattachments.storage.k8s.io "csi-1" is forbidden: User "system:node:n1" cannot get resource "volumeattachments": no relationship found between node ''n1'' and this object'

- name: volume-marked-for-deletion
  code: ClaimMissing
  stages: [attach]
  match:
    - 'PersistentVolume "{}" is marked for deletion'
  cause: 'its PersistentVolume {} was deleted, and the attacher refuses a volume that is terminating'
  remedy: Set the volume's reclaim policy to Retain, so that the disk outlives it. Then stop the pod, delete the claim, and create the volume and the claim again for the same disk.
  source: external-attacher
  sample: 'AttachVolume.Attach failed for volume "pv-1" : PersistentVolume "pv-1" is marked for deletion'

- name: attachment-without-volume
  code: VolumeGone
  stages: [attach, detach]
  match:
    - 'persistentvolume "{}" not found'
  cause: 'its PersistentVolume {} was deleted first, so the attacher no longer knows which disk this is'
  remedy: Check in the storage system whether the disk is still attached, and detach it there once it is unmounted; or create the PersistentVolume again so that the driver can.
  source: external-attacher
  sample: persistentvolume "pv-1" not found

- name: attachment-being-deleted
  code: DetachStuck
  passing: true
  stages: [attach, mount]
  match:
    - volume attachment is being deleted
  cause: the volume's earlier attachment to the same node is being deleted, and its detach does not finish
  remedy: Read the detachError of that VolumeAttachment, and the log of the driver's controller. Do not remove its finalizer while the disk may be attached.
  source: kube-controller-manager, kubelet
  sample: 'AttachVolume.Attach failed for volume "pv-1" : volume attachment is being deleted'

- name: client-throttled
  code: StorageLimitReached
  passing: true
  match:
    - client rate limiter Wait returned an error
  cause: requests to the Kubernetes API queue up behind the client's own rate limit, in the kubelet or the driver
  remedy: Raise that component's kube-api-qps and kube-api-burst, or start fewer pods at once, and check the API server's load.
  source: client-go
  sample: 'failed to fetch token: client rate limiter Wait returned an error: context deadline exceeded'

- name: secret-missing
  code: SourceNotReady
  passing: true
  match:
    - 'secret "{}" not found'
    - 'secrets "{}" not found'
  cause: 'the Secret {} does not exist; no disk is at fault'
  remedy: 'Create that Secret in the namespace that needs it, or correct its name: a pod''s own volume takes it from the pod''s namespace, a driver from the one that the StorageClass or the volume names.'
  source: kubelet, the sidecars
  sample: 'MountVolume.SetUp failed for volume "tls" : secret "web-tls" not found'

- name: configmap-missing
  code: SourceNotReady
  passing: true
  match:
    - 'configmap "{}" not found'
    - 'configmaps "{}" not found'
  cause: 'the ConfigMap {} does not exist; no disk is at fault'
  remedy: Create that ConfigMap in the namespace that needs it, correct its name, or mark the pod's volume optional.
  source: kubelet
  sample: 'MountVolume.SetUp failed for volume "conf" : configmap "app" not found'

- name: key-missing
  code: SourceNotReady
  match:
    - 'references non-existent secret key: {}'
    - 'references non-existent config key: {}'
  cause: 'a Secret or ConfigMap volume asks for the key {}, which the object lacks'
  remedy: Add the key, or correct the items of the pod's volume.
  source: kubelet
  sample: 'MountVolume.SetUp failed for volume "conf" : configmap references non-existent config key: app.ini'

- name: kubelet-cache
  code: NodeMisconfigured
  passing: true
  stages: [mount]
  match:
    - failed to sync secret cache
    - failed to sync configmap cache
    - object "*"/"*" not registered
    - couldn't propagate object cache
    - failed to fetch PVC from API server
    - failed to fetch PV * from API server
  cause: 'the kubelet on {node} cannot get the pod''s Secrets, ConfigMaps or claims from the API server'
  remedy: Check the API server's load and the node's connection to it. If only this node is affected, restart its kubelet.
  source: kubelet
  sample: 'MountVolume.SetUp failed for volume "conf" : failed to sync configmap cache: timed out waiting for the condition'

- name: token-refused
  code: SourceNotReady
  passing: true
  stages: [mount]
  match:
    - 'failed to fetch token:'
    - failed to get service account token attributes
  cause: the kubelet cannot get a token for the pod's ServiceAccount
  remedy: Check that the ServiceAccount exists. If it was created again, create the pod again too.
  source: kubelet
  sample: 'MountVolume.SetUp failed for volume "token" : failed to fetch token: serviceaccounts "app" not found'

- name: sidecar-rights
  code: StorageAccessDenied
  stages: [provision, attach, mount, resize, detach, delete]
  match:
    - 'is forbidden: User "{}" cannot'
  cause: 'Kubernetes'' RBAC refuses a request of {}'
  remedy: Give that account the right that the message names. The driver's own manifests for its version have the full roles.
  source: the sidecars
  sample: 'error getting secret s in namespace ceph: secrets "s" is forbidden: User "system:serviceaccount:ceph:csi" cannot get resource "secrets"'

- name: namespace-quota
  code: StorageLimitReached
  match:
    - 'exceeded quota: {},'
  cause: 'the namespace''s ResourceQuota {} is used up'
  remedy: Raise the quota, or ask for less storage.
  source: kube-apiserver
  sample: 'create Claim data-db-2 for Pod db-2 in StatefulSet db failed error: persistentvolumeclaims "data-db-2" is forbidden: exceeded quota: storage, requested: requests.storage=50Gi, used: requests.storage=100Gi, limited: requests.storage=120Gi'

- name: limit-range
  code: StorageLimitReached
  match:
    - storage usage per PersistentVolumeClaim is
  cause: the size of the claim is outside the namespace's LimitRange
  remedy: Ask for a size within the range, or change the LimitRange.
  source: kube-apiserver
  sample: 'persistentvolumeclaims "data-db-0" is forbidden: maximum storage usage per PersistentVolumeClaim is 10Gi, but request is 20Gi'

- name: several-defaults
  code: ClaimCannotBind
  match:
    - default StorageClasses were found
  cause: the cluster has more than one default StorageClass
  remedy: Leave the annotation storageclass.kubernetes.io/is-default-class on one class only, or name a class in the claim.
  source: kube-apiserver before 1.26
  sample: 'persistentvolumeclaims "data-db-0" is forbidden: Internal error occurred: 2 default StorageClasses were found'

- name: ephemeral-claim-taken
  code: ClaimCannotBind
  match:
    - was not created for pod * (pod is not owner)
  cause: a claim with the name of the pod's ephemeral volume exists, and belongs to something else
  remedy: Rename the pod's volume. If the claim is only left over from an earlier pod and nobody needs its data, delete it.
  source: kube-controller-manager, kube-scheduler
  sample: 'ephemeral volume scratch: PVC db/job-scratch was not created for pod db/job (pod is not owner)'

- name: class-missing
  code: ClaimCannotBind
  stages: [provision]
  match:
    - 'storageclass.storage.k8s.io "{}" not found'
  cause: 'StorageClass {} does not exist'
  remedy: 'Create that class, or create the pending claim again with one that exists: a claim''s class cannot be changed.'
  source: kube-controller-manager
  sample: storageclass.storage.k8s.io "ssd" not found

- name: in-tree-plugin-removed
  code: DriverNotRunning
  match:
    - no volume plugin matched
    - no provisionable volume plugin matched
    - failed to get Plugin from volumeSpec
    - 'failed to create provisioner: * cloud provider'
    - Failed to get GCE GCECloudProvider
    - no cloud provider present
    - cloud provider not initialized
  cause: 'Kubernetes has no plugin for this type of volume: it was removed or needs a cloud provider, or the class is one for volumes made by hand'
  remedy: Install the storage's CSI driver, and use a StorageClass or PersistentVolume of that. For kubernetes.io/no-provisioner, create the PersistentVolume yourself.
  source: kube-controller-manager, kubelet
  sample: 'no volume plugin matched name: kubernetes.io/glusterfs'

- name: no-deleter
  code: DeletionStuck
  stages: [delete]
  match:
    - no deletable volume plugin matched
    - no recyclable volume plugin matched
    - host_path deleter only supports
  cause: its reclaim policy asks for a clean-up that no plugin can do for a volume made by hand
  remedy: Set the reclaim policy to Retain, and remove the data yourself if nobody needs it.
  source: kube-controller-manager
  sample: 'error getting deleter volume plugin for volume "pv-1": no deletable volume plugin matched'

- name: delete-while-attached
  code: DeletionStuck
  stages: [delete]
  match:
    - is still attached to node
    - is currently attached to
    - VolumeInUse
    - is already being used by
    - volume is attached
    - is attached to VM
    - volume is in use
    - is still being used
  cause: the disk is still attached to a machine, and cannot be deleted until it is detached
  remedy: Make sure that it is not mounted there. Then delete its VolumeAttachment or, if it has none, detach it in the storage system.
  source: external-provisioner, the clouds
  sample: persistentvolume pv-1 is still attached to node n1

- name: delete-has-snapshots
  code: DeletionStuck
  risky: true
  stages: [delete]
  match:
    - has snapshots
    - dependent snapshots
    - has dependent clones
    - snapshots exist
    - with existing snapshots
    - has children
    - must not * have snapshots
    - volume has * snapshot
  cause: the volume still has snapshots or clones that depend on it
  remedy: Delete those that nobody needs, or flatten the clones. The deletion then goes on by itself.
  source: Cinder, vSphere, ZFS and Ceph drivers
  sample: 'rpc error: code = FailedPrecondition desc = volume 5e1 with existing snapshots [7a2] cannot be deleted'

- name: selector-unsupported
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - claim Selector is not supported
    - claim.Spec.Selector is not supported
  cause: the claim has a selector, which rules provisioning out, and no existing volume matches it
  remedy: Create the pending claim again without the selector, or create a PersistentVolume with those labels.
  source: external-provisioner
  sample: 'failed to provision volume with StorageClass "gp3": claim Selector is not supported'

- name: smaller-than-source
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - is less than the size * for the source snapshot
    - must be greater than or equal in size to the specified PVC data source
    - smaller than * snapshot size
    - size * smaller than snapshot
    - cannot be smaller than the snapshot
    - must be the same as source snapshot size
    - is not the same as * snapshot size
  cause: 'the claim''s size does not suit the snapshot or the claim that it is made from: it must be at least as large, and for some drivers the same'
  remedy: Create the pending claim again with the size of its source, which for a snapshot is status.restoreSize.
  source: external-provisioner
  sample: 'error getting handle for DataSource Type VolumeSnapshot by Name s1: requested volume size 1073741824 is less than the size 2147483648 for the source snapshot s1'

- name: snapshot-missing
  code: SourceNotReady
  stages: [provision]
  match:
    - 'volumesnapshots.snapshot.storage.k8s.io "{}" not found'
    - 'snapshot {} is currently being deleted'
    - 'volumesnapshotcontents.snapshot.storage.k8s.io "{}" not found'
  cause: 'the snapshot {} that the claim is to be restored from does not exist, or is being deleted'
  remedy: The VolumeSnapshot must be in the claim's own namespace. Create it there, or create the pending claim again with another dataSource.
  source: external-provisioner
  sample: 'error getting handle for DataSource Type VolumeSnapshot by Name s1: error getting snapshot s1 from api server: volumesnapshots.snapshot.storage.k8s.io "s1" not found'

- name: snapshot-not-ready
  code: SourceNotReady
  passing: true
  stages: [provision]
  match:
    - 'snapshot {} is not Ready'
    - 'snapshot {} not bound'
    - 'snapshot {} is not bound'
  cause: 'the VolumeSnapshot {} that the claim is to be restored from is not ready'
  remedy: A large snapshot takes time. Otherwise read its status.error, and check that the snapshot controller runs, with a VolumeSnapshotClass for the driver.
  source: external-provisioner
  sample: 'error getting handle for DataSource Type VolumeSnapshot by Name s1: snapshot s1 is not Ready'

- name: source-of-other-driver
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - different CSI driver
    - must be in the same storage class
    - is bound to a different snapshot
    - modifies the mode of the source volume
    - must have the same volume mode
  cause: 'the claim and its source do not go together: they must have the same driver and volumeMode, and for some clones the same class'
  remedy: Create the pending claim again with the class and volumeMode of its source. To move data between drivers, copy the files.
  source: external-provisioner
  sample: 'error getting handle for DataSource Type PersistentVolumeClaim by Name src: claim in dataSource not bound or invalid, it belongs to a different CSI driver'

- name: source-unsupported
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - does not support snapshot create/delete
    - does not support clone operations
    - capability CLONE_VOLUME
    - cloning is not supported
    - unsupported volumeContentSource
  cause: '{driver} cannot make a volume from this kind of source'
  remedy: Create the pending claim again without a dataSource and copy the files, or use a kind of source that the driver supports.
  source: external-provisioner
  sample: 'CSI driver does not support clone operations: controller CLONE_VOLUME capability is not reported'

- name: clone-source-not-ready
  code: SourceNotReady
  passing: true
  stages: [provision]
  match:
    - 'error getting handle for DataSource Type PersistentVolumeClaim by Name {}:'
  cause: 'the claim {} that it is to be cloned from is missing, not bound or being deleted'
  remedy: The source must be a Bound claim in the same namespace. Get that bound, or create the pending claim again with another dataSource.
  source: external-provisioner
  sample: 'error getting handle for DataSource Type PersistentVolumeClaim by Name src: the PVC DataSource src must have a status of Bound.  Got Pending'

- name: snapshot-unusable
  code: SourceNotReady
  stages: [provision]
  match:
    - error getting handle for DataSource Type VolumeSnapshot
    - InvalidSnapshot.NotFound
    - source snapshot * not found
    - snapshot * does not exist
  cause: the snapshot that the claim is to be restored from cannot be found or used
  remedy: Check the VolumeSnapshot and its content, that the snapshot still exists in this account and region, and that the snapshot CRDs and controller are installed.
  source: external-provisioner, the clouds
  sample: 'rpc error: code = Internal desc = could not create volume in EC2: api error InvalidSnapshot.NotFound: The snapshot ''snap-1'' does not exist.'

- name: no-populator
  code: SourceNotReady
  stages: [provision]
  match:
    - does not match any registered VolumePopulator
  cause: no volume populator is installed for the kind of the claim's dataSourceRef
  remedy: Install the controller for that kind, or correct the apiGroup and kind.
  source: volume-data-source-validator
  sample: The datasource for this PVC does not match any registered VolumePopulator

- name: copy-under-way
  code: SourceNotReady
  passing: true
  stages: [provision]
  match:
    - clone from snapshot is *
    - flatten in progress
    - clone * in progress
    - snapshot * is not ready to use
    - restore * in progress
    - Snapshot is in invalid state
    - resourceNotReady * snapshots/
  cause: the storage system is still copying the snapshot or the clone that the volume is made from
  remedy: 'Wait: a large volume takes long, and creating the claim again starts over. If it does not move, look at the copy in the storage system.'
  source: Ceph CSI, the clouds
  sample: 'rpc error: code = Aborted desc = clone from snapshot is already in progress'

- name: ownership-walk
  code: OwnershipChangeSlow
  passing: true
  stages: [mount]
  match:
    - Setting volume ownership for
  cause: the kubelet is still changing the owner of every file for the pod's fsGroup
  remedy: 'Let it finish, since a new pod starts over. Then set fsGroupChangePolicy: OnRootMismatch in the pod''s securityContext, so that later mounts skip it.'
  source: kubelet
  sample: Setting volume ownership for /var/lib/kubelet/pods/1/volumes/kubernetes.io~csi/pv-1/mount is taking longer than expected, consider using OnRootMismatch

- name: ownership-refused
  code: VolumeMisconfigured
  stages: [mount]
  match:
    - applyFSGroup failed * permission denied
    - applyFSGroup failed * operation not permitted
    - applyFSGroup failed * read-only
  cause: the kubelet may not change the files' group for the pod's fsGroup, most likely because the export squashes root or is read-only
  remedy: Set the owner on the server and drop fsGroup, or set the CSIDriver's fsGroupPolicy to None. Exporting with no_root_squash works too, and trusts every client's root.
  source: kubelet
  sample: 'MountVolume.SetUp failed for volume "pv-1" : applyFSGroup failed for vol v1: open /var/lib/kubelet/pods/1/mount/db: permission denied'

- name: block-or-filesystem
  code: VolumeMisconfigured
  match:
    - has volumeMode Block, but is specified in volumeMounts
    - has volumeMode Filesystem, but is specified in volumeDevices
  cause: the claim's volumeMode does not match the way that the pod uses it
  remedy: Use a Block claim under volumeDevices, and a Filesystem claim under volumeMounts.
  source: kubelet
  sample: 'Unable to attach or mount volumes: failed to process volumes=[data]: volume data has volumeMode Block, but is specified in volumeMounts'

- name: one-pod-only
  code: VolumeInUseElsewhere
  match:
    - ReadWriteOncePod access mode
  cause: its claim is ReadWriteOncePod, and another pod is using it
  remedy: Stop the other pod, or give each pod its own claim. A Deployment with such a claim needs the Recreate strategy.
  source: kube-scheduler, kubelet
  sample: '0/3 nodes are available: 3 node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode.'

- name: host-path-wrong
  code: NodeMisconfigured
  stages: [mount]
  match:
    - 'hostPath type check failed: {} is not'
  cause: 'the hostPath {} is missing on {node}, or is not of the type that the volume states'
  remedy: Create it there, use the type DirectoryOrCreate or FileOrCreate, or keep the pod to the nodes that have it.
  source: kubelet
  sample: 'MountVolume.SetUp failed for volume "d" : hostPath type check failed: /srv/data is not a directory'

- name: local-path-missing
  code: NodeMisconfigured
  stages: [mount]
  match:
    - 'NewMounter initialization failed * path "{}" does not exist'
    - 'NewBlockVolumeMapper initialization failed * path "{}" does not exist'
  cause: 'the path {} of the local volume does not exist on {node}, or the kubelet cannot see it'
  remedy: Mount the disk at that path, or create the directory if the volume is new. A kubelet that runs in a container, as on Talos or RKE, needs the path as an extra mount.
  source: kubelet
  sample: 'MountVolume.NewMounter initialization failed for volume "pv-1" : path "/mnt/disks/ssd1" does not exist'

- name: affinity-on-node
  code: VolumeMisconfigured
  stages: [mount, attach]
  match:
    - NodeAffinity check failed
    - no matching NodeSelectorTerms
  cause: 'the volume''s node affinity does not match {node}: the pod bypassed the scheduler, or the node''s labels have changed'
  remedy: Let the scheduler place the pod, without nodeName, or give the node its labels back.
  source: kubelet
  sample: 'MountVolume.NodeAffinity check failed for volume "pv-1" : no matching NodeSelectorTerms'

- name: inline-unsupported
  code: VolumeMisconfigured
  stages: [mount]
  match:
    - 'volume mode "{}" not supported by driver'
  cause: 'the CSIDriver does not list {} among its volumeLifecycleModes'
  remedy: Use the driver in the way that it supports, through a claim or inline, or install its current CSIDriver object.
  source: kubelet
  sample: 'kubernetes.io/csi: mounter.SetupAt failed to check volume lifecycle mode: volume mode "Ephemeral" not supported by driver nfs.csi.k8s.io (only supports ["Persistent"])'

- name: selinux-conflict
  code: VolumeMisconfigured
  stages: [mount]
  match:
    - conflicting SELinux labels of volume
    - already mounted with a different SELinux
    - that uses the same volume as this pod with SELinux
    - with a different SELinuxLabel
    - is used with two different SELinux contexts
  cause: another pod on the node has the volume mounted with a different SELinux label
  remedy: 'Give the pods that share it the same seLinuxOptions.level, or set seLinuxChangePolicy: Recursive on all of them.'
  source: kubelet, kube-controller-manager
  sample: 'conflicting SELinux labels of volume pv-1: "system_u:object_r:container_file_t:s0:c1,c2" and "system_u:object_r:container_file_t:s0:c3,c4"'

- name: selinux-relabel
  code: VolumeMisconfigured
  stages: [use, mount]
  match:
    - relabel failed
    - lsetxattr * operation not supported
    - failed to set file label
  cause: the runtime cannot give the volume's files the pod's SELinux label
  remedy: Mount the volume with a context= option, or through a driver whose CSIDriver sets seLinuxMount, so that nothing is relabelled.
  source: the container runtime
  sample: 'Error: relabel failed /var/lib/kubelet/pods/1/volumes/kubernetes.io~nfs/d: lsetxattr /var/lib/kubelet/pods/1/volumes/kubernetes.io~nfs/d: operation not supported'

- name: selinux-relabel-slow
  code: OwnershipChangeSlow
  passing: true
  stages: [use]
  match:
    - at stage container volume configuration
  cause: the runtime times out while it gives every file in the volume the pod's SELinux label
  remedy: 'Mount the volume with its label, through seLinuxChangePolicy: MountOption or a context= option, or have CRI-O skip the relabelling when the top directory is right.'
  source: CRI-O
  sample: 'Error: Kubelet may be retrying requests that are timing out in CRI-O due to system load. Currently at stage container volume configuration: context deadline exceeded'

- name: host-path-read-only
  code: NodeMisconfigured
  stages: [use, mount]
  match:
    - creating mount source path * read-only file system
    - failed to mkdir * read-only file system
  cause: 'the volume''s host path lies on a read-only part of {node}'
  remedy: Use a path that the node's image leaves writable, such as one under /var.
  source: the container runtime
  sample: 'Error: failed to generate spec: failed to mkdir "/mnt/data": mkdir /mnt/data: read-only file system'

- name: file-or-directory
  code: VolumeMisconfigured
  stages: [use]
  match:
    - error mounting * not a directory
    - mount a directory onto a file
  cause: a directory is mounted onto a file or the other way round, most likely because a subPath names something that the volume lacks
  remedy: Make subPath name an existing key or file, and mountPath a path of the same type. Remove the empty directory that the kubelet made in its place.
  source: the container runtime
  sample: 'Error: failed to create containerd task: error mounting "/var/lib/kubelet/pods/1/volume-subpaths/c/app/0" to rootfs at "/etc/app.conf": not a directory: unknown'

- name: subpath
  code: VolumeMisconfigured
  stages: [use, mount]
  match:
    - failed to prepare subPath
    - failed to create subPath
  cause: the kubelet cannot prepare a subPath in the volume, most likely because the mount is stale, read-only or closed to root
  remedy: Check that the subPath exists, or that root may create it there. If the volume was remounted or its ConfigMap changed, create the pod again.
  source: kubelet
  sample: 'Error: failed to prepare subPath for volumeMount "data" of container "app"'

- name: offline-expansion
  code: ResizeStuck
  stages: [resize]
  match:
    - only supports offline expansion
    - Cannot resize disk * while it is attached
    - can only be resized when * deallocated
    - online volume expansion is not supported
    - volume is attached to node * expansion
    - cannot be expanded while * attached
    - resize * in-use volume
    - Change in disk property of VM * is not supported
    - must be detached
  cause: this volume can be expanded only while it is detached
  remedy: Stop the pod, wait until the claim's condition is FileSystemResizePending or its size has changed, and start it again.
  source: external-resizer, Azure, vSphere, Cinder
  sample: Unable to expand db/data because CSI driver d.example only supports offline expansion and volume is currently in-use

- name: driver-cannot-expand
  code: ResizeStuck
  stages: [resize]
  match:
    - code = Unimplemented
    - does not support expansion
    - expansion is not supported
    - does not support volume expansion
  cause: '{driver} cannot expand this volume'
  remedy: Copy the data to a new, larger claim, or move to a version of the driver that can expand. The volume stays usable at its old size.
  source: the drivers
  sample: 'resize volume "pv-1" by resizer "d.example" failed: rpc error: code = Unimplemented desc = unknown method ControllerExpandVolume'

- name: webhook
  code: StorageUnavailable
  match:
    - 'failed calling webhook "{}"'
  cause: 'the admission webhook {} does not answer'
  remedy: Get the pods behind that webhook running and reachable from the API server, and check its certificate.
  source: kube-apiserver
  sample: 'Internal error occurred: failed calling webhook "mutator.longhorn.io": failed to call webhook: context deadline exceeded'
