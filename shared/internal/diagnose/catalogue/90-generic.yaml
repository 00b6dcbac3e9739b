# Kinds of causes, by the scheduler's words, errno and gRPC code. They count only where nothing above or in the cluster's state does.

- name: no-capacity-anywhere
  code: StorageLimitReached
  tier: generic
  stages: [schedule]
  match:
    - did not have enough free storage
  cause: no node that it could use has enough free storage for its claim, by the driver's CSIStorageCapacity
  remedy: Ask for less, or add capacity. If there is room, check that the driver publishes its capacity for this class, and that the class names a pool that exists.
  source: kube-scheduler
  sample: '0/3 nodes are available: 3 node(s) did not have enough free storage.'

- name: nothing-to-bind
  code: ClaimCannotBind
  tier: generic
  stages: [schedule]
  match:
    - didn't find available persistent volumes to bind
  cause: no node that it could use has a free PersistentVolume that matches its claim, or lies within its class's allowedTopologies
  remedy: Compare the free volumes' node affinity, class, size and access modes with the pod and the claim, and create one that matches. For a class with a provisioner, widen allowedTopologies.
  source: kube-scheduler
  sample: '0/3 nodes are available: 3 node(s) didn''t find available persistent volumes to bind.'

- name: volume-elsewhere
  code: PodUnschedulable
  tier: generic
  stages: [schedule]
  match:
    - volume node affinity conflict
    - didn't match PersistentVolume's node affinity
    - no available volume zone
  cause: its volume is tied to a zone or a node in which no node can take it
  remedy: Compare the PersistentVolume's node affinity with the nodes' labels, and add or free a node there. To run elsewhere, restore a snapshot or a backup.
  source: kube-scheduler
  sample: '0/3 nodes are available: 3 node(s) had volume node affinity conflict.'

- name: volume-object-missing
  code: ClaimMissing
  tier: generic
  stages: [schedule]
  match:
    - bound to non-existent pv
    - bound to non-existent persistentvolume
    - persistentvolume "*" not found
  cause: its claim is bound to a PersistentVolume that no longer exists
  remedy: If the disk still exists, create the PersistentVolume again under the same name, with a claimRef to the claim. Otherwise restore a backup to a new claim.
  source: kube-scheduler
  sample: '0/3 nodes are available: 3 node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s).'

- name: claim-terminating
  code: ClaimMissing
  tier: generic
  match:
    - persistentvolumeclaim "*" is being deleted
    - PVC is being deleted
  cause: its claim is being deleted, and no new pod may use it
  remedy: To keep the data, set the volume's reclaim policy to Retain now. Then stop the pods that use the claim, let it go, and create it again with that volumeName.
  source: kube-scheduler, kubelet
  sample: '0/3 nodes are available: persistentvolumeclaim "data" is being deleted.'

- name: no-class
  code: ClaimCannotBind
  tier: generic
  stages: [provision]
  match:
    - no persistent volumes available for this claim and no storage class is set
  cause: the claim has no StorageClass, and no free PersistentVolume matches it
  remedy: Mark a class as the default, name one in the claim, or create a matching PersistentVolume.
  source: kube-controller-manager
  sample: no persistent volumes available for this claim and no storage class is set

- name: volume-taken
  code: ClaimCannotBind
  tier: generic
  stages: [provision]
  match:
    - already bound to a different claim
  cause: the volume that the claim names is bound to another claim, or is Released and still has a deleted claim's uid
  remedy: See the volume's claimRef. If that claim is gone, make sure that the reclaim policy is Retain, and remove the uid from the claimRef.
  source: kube-controller-manager
  sample: volume "pv-1" already bound to a different claim.

- name: volume-mismatch
  code: ClaimCannotBind
  tier: generic
  stages: [provision]
  match:
    - Cannot bind to requested volume
    - Cannot bind PersistentVolume
  cause: the volume that the claim names does not match it
  remedy: Give both the same storageClassName, access modes and volumeMode, and ask for no more than the volume has.
  source: kube-controller-manager
  sample: 'Cannot bind to requested volume "pv-1": storageClassName does not match'

- name: populator
  code: SourceNotReady
  tier: generic
  passing: true
  stages: [provision]
  match:
    - Assuming an external populator will provision the volume
  cause: the claim waits for the populator of its dataSourceRef, which has not filled it
  remedy: Check that the source object exists and is ready, and that the controller for its kind is installed and runs.
  source: external-provisioner
  sample: Assuming an external populator will provision the volume

- name: attacher-silent
  code: DriverNotRunning
  tier: vague
  passing: true
  stages: [attach]
  match:
    - timed out waiting for external-attacher
  cause: no attacher has answered in time, so most likely the driver's controller is not running or cannot reach its storage
  remedy: 'Check the pods of the driver''s controller, and the log of their attacher. A driver with no attach step needs a CSIDriver with attachRequired: false.'
  source: kube-controller-manager
  sample: 'AttachVolume.Attach failed for volume "pv-1" : timed out waiting for external-attacher of d.example CSI driver to attach volume v1'

- name: multi-attach
  code: VolumeInUseElsewhere
  tier: vague
  passing: true
  stages: [attach]
  match:
    - Multi-Attach error
  cause: its volume can be on one node only, and another node still has it
  remedy: Find that node among the VolumeAttachments. Stop the pod that uses the volume there; a Deployment needs the Recreate strategy. If the node is down, make sure that its machine is off before you free the volume.
  source: kube-controller-manager
  sample: Multi-Attach error for volume "pv-1" Volume is already exclusively attached to one node and can't be attached to another

- name: mount-denied
  code: StorageAccessDenied
  tier: generic
  stages: [mount]
  match:
    - permission denied
    - operation not permitted
  cause: the mount is refused, by the storage's permissions or by the node's security policy
  remedy: Check the credentials and the export's permissions, and that the node plugin runs privileged and is not stopped by SELinux or AppArmor.
  source: the kernel
  sample: 'rpc error: code = Internal desc = mkdir /mnt/sub: permission denied'

- name: denied
  code: StorageAccessDenied
  tier: generic
  match:
    - code = PermissionDenied
    - code = Unauthenticated
    - AccessDenied
    - access denied
    - forbidden
    - unauthorized
    - not authorized
    - NotAuthorized
    - permission denied
    - Error 403
    - 'StatusCode: 403'
  cause: '{driver} is refused access'
  remedy: Give the driver's identity the permission that the message names, or renew its credentials, and restart its pods.
  source: the drivers
  sample: 'rpc error: code = PermissionDenied desc = the key may not create volumes'

- name: exhausted
  code: StorageLimitReached
  tier: generic
  match:
    - code = ResourceExhausted
    - limit exceeded
    - limit reached
    - LimitExceeded
    - out of memory
    - cannot allocate memory
  cause: '{driver} has run into a limit or out of capacity'
  remedy: Raise the limit that the message names, or free capacity.
  source: the drivers
  sample: 'rpc error: code = ResourceExhausted desc = all ports are taken'

- name: read-only-target
  code: StorageUnavailable
  tier: generic
  match:
    - read-only file system
    - write-protected
    - cannot mount /dev/* read-only
  cause: the volume, or the path on the node, is read-only
  remedy: Check readOnly on the volume and its export, and dmesg on the node for I/O errors. On an immutable node image, use a path that is writable.
  source: the kernel
  sample: 'mkdir /opt/data: read-only file system'

- name: busy
  code: VolumeInUseElsewhere
  tier: generic
  stages: [mount, detach, delete]
  match:
    - device or resource busy
    - target is busy
    - device is busy
  cause: something on the node still holds the device or its mount
  remedy: Find it there with findmnt, lsof and `multipath -ll`, and stop it. Do not force a detach while it is in use.
  source: the kernel
  sample: 'rpc error: code = Internal desc = open /dev/sdb: device or resource busy'

- name: unreachable
  code: StorageUnavailable
  tier: generic
  match:
    - connection refused
    - no route to host
    - network is unreachable
    - host is down
    - no such host
    - connection timed out
    - i/o timeout
    - connection reset
    - name resolution
    - TLS handshake timeout
    - failed to dial
    - proxyconnect
    - looking for beginning of value
    - ECONNREFUSED
    - ETIMEDOUT
    - EHOSTUNREACH
  cause: '{driver} cannot reach its storage or that storage''s API'
  remedy: Check that the address in the message is right and up, and DNS, network policies and firewalls on the way from the driver's pods.
  source: the drivers
  sample: 'rpc error: code = Internal desc = Post "http://10.0.0.9:3370/v1": dial tcp 10.0.0.9:3370: connect: connection refused'

- name: format-fails
  code: NodeMisconfigured
  tier: generic
  stages: [mount]
  match:
    - format of disk * failed
    - formatting disk failed
    - mkfs.* failed
  cause: 'the new volume cannot be formatted on {node}'
  remedy: Check the class's fsType and mkfs options, and dmesg on the node. If the volume should already hold data, do not format it by hand.
  source: mount-utils
  sample: 'format of disk "/dev/sdb" failed: type:("ext4") errcode:(exit status 1) output:(mke2fs: invalid block size - 9)'

- name: nfs-mount-fails
  code: StorageUnavailable
  tier: generic
  match:
    - error mounting NFS volume
    - 'mount.nfs*: mount system call failed'
  cause: the NFS mount fails, most likely because the node lacks the NFS client, cannot reach the server or is not in its export policy
  remedy: Try the same mount by hand on the node, with -v, to see which.
  source: Trident, mount.nfs
  sample: 'rpc error: code = Internal desc = error mounting NFS volume 10.0.0.5:/v1 on mountpoint /mnt: exit status 32'

- name: tool-not-found
  code: NodeMisconfigured
  tier: generic
  match:
    - executable file not found in $PATH
  cause: a program that the volume needs is missing from the node, or from the image of the driver or the controller manager
  remedy: Install it there, or use the CSI driver for that storage, which brings its own.
  source: Go programs
  sample: 'failed to create rbd image: executable file not found in $PATH'

- name: invalid
  code: VolumeMisconfigured
  tier: generic
  match:
    - code = InvalidArgument
    - InvalidParameter
    - code = Unimplemented
    - Error 400
    - 'StatusCode: 400'
    - Bad request
    - is not supported
  cause: '{driver} rejects what the class, the claim or the volume asks for'
  remedy: Correct what the message names. A class and a pending claim must be created again to change them; retrying will not help.
  source: the drivers
  sample: 'rpc error: code = InvalidArgument desc = replicas must be odd'

- name: backend-error
  code: StorageUnavailable
  tier: generic
  passing: true
  match:
    - Service Unavailable
    - Internal Server Error
    - Bad Gateway
    - Gateway Timeout
    - InternalError
    - backendError
    - code = Unavailable
    - in error state
    - status is error
  cause: 'the storage system behind {driver} is failing or unavailable'
  remedy: Check its health or its status page, and its own log. The driver tries again by itself.
  source: the drivers
  sample: 'rpc error: code = Internal desc = 503 Service Unavailable'

- name: server-hangs
  code: StorageUnavailable
  tier: vague
  passing: true
  drivers: [nfs, smb, file.csi, filestore, ceph, gluster, juicefs, s3, blob]
  stages: [mount]
  match:
    - DeadlineExceeded
    - time out
    - timed out after
    - timeout after
    - already exists
  cause: 'the mount hangs, most likely because {node} cannot reach the storage''s servers'
  remedy: 'Check that the servers are up, and the firewalls on the way from the node: TCP 2049 for NFS, 445 for SMB, and 3300, 6789 and 6800-7300 for Ceph.'
  source: kubelet, the file drivers
  sample: 'MountVolume.SetUp failed for volume "pv-1" : rpc error: code = DeadlineExceeded desc = context deadline exceeded'

- name: mount-hangs
  code: StorageUnavailable
  tier: vague
  passing: true
  stages: [mount]
  match:
    - code = DeadlineExceeded
    - code = Aborted * already exists
    - code = Aborted * in progress
    - code = Aborted * pending
  cause: 'the call to the node plugin of {driver} hangs: most likely it cannot reach the storage, or is still formatting or checking a large volume'
  remedy: 'On {node}, read the plugin''s log and look for a running mount, mkfs or fsck. Let a mkfs or fsck finish.'
  source: kubelet
  sample: 'MountVolume.MountDevice failed for volume "pv-1" : rpc error: code = DeadlineExceeded desc = context deadline exceeded'

- name: provision-hangs
  code: StorageUnavailable
  tier: vague
  passing: true
  stages: [provision]
  match:
    - code = DeadlineExceeded
  cause: 'the calls of {driver} to create the volume time out: most likely it cannot reach its storage''s API or get credentials, or the volume takes very long to make'
  remedy: The log of the driver's controller shows where it waits. Check DNS, network policies and the service that gives it credentials.
  source: external-provisioner
  sample: 'failed to provision volume with StorageClass "fast": rpc error: code = DeadlineExceeded desc = context deadline exceeded'

- name: call-in-progress
  code: StorageUnavailable
  tier: vague
  passing: true
  stages: [provision, attach, detach]
  match:
    - code = Aborted * already exists
    - code = Aborted * in progress
    - code = Aborted * pending
  cause: 'an earlier call for the same volume still hangs in {driver}, most likely because its storage does not answer'
  remedy: Find the first error for the volume in the log of the driver's controller, and check the storage. Restarting the controller clears the call.
  source: the drivers
  sample: 'rpc error: code = Aborted desc = an operation for volume v1 is already in progress'
