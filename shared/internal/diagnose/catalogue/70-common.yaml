# What many clouds and storage systems say in like words.

- name: throttled
  code: StorageLimitReached
  passing: true
  match:
    - rate limit
    - rate_limit
    - ratelimit
    - rate limited
    - RequestLimitExceeded
    - Too Many Requests
    - TooManyRequests
    - Throttling
    - throttled
    - Rate exceeded
    - requests per hour
  cause: 'the cloud is rate-limiting the credentials of {driver}'
  remedy: Find what else uses the same token or account, give the driver its own, and slow the other clients down. It goes on by itself when the limit resets; restarts only add calls.
  source: the clouds
  sample: 'failed to publish volume: limit of 3600 requests per hour reached (rate_limit_exceeded)'

- name: no-slot
  code: AttachLimitReached
  stages: [attach]
  match:
    - AttachmentLimitExceeded
    - attachment limit
    - maximum number of data disks
    - maximum number of disks
    - maximum number of volumes
    - Exceeded limit 'maximum_persistent_disks'
    - max volumes attached
    - max number of volumes
    - cannot attach more than
    - too many volumes attached
    - No more available PCI slots
    - maximum allowed number * of disk devices
    - missing SCSI controller
    - no free lun
    - no more volumes can be attached
    - there are no more names available
  cause: 'the machine of {node} has no slot left for another disk'
  remedy: Cordon the node and delete the waiting pod, so that it goes elsewhere. Then lower the driver's limit for each node, to allow for devices that it does not count.
  source: the clouds
  sample: The maximum number of data disks allowed to be attached to a VM of this size is 4.

- name: quota
  code: StorageLimitReached
  match:
    - QUOTA_EXCEEDED
    - quota exceeded
    - QuotaExceeded
    - exceeds * quota
    - exceeded * quota
    - quota * exceeded
    - VolumeLimitExceeded
    - MaxIOPSLimitExceeded
    - VolumeSizeExceedsAvailableQuota
    - resource_limit_exceeded
    - volume limit * exceeded
    - volume limit * reached
    - limit for the number of active services
    - Maximum number of volumes allowed
    - capacity limit exceeded
    - overLimit
    - quota limit
  cause: the account's quota for volumes or storage is used up
  remedy: Ask for a higher quota, or remove disks and snapshots that nobody needs. The driver then goes on by itself.
  source: the clouds
  sample: 'VolumeSizeExceedsAvailableQuota: Requested volume or snapshot exceeds allowed gigabytes quota.'

- name: cloud-out-of-stock
  code: StorageLimitReached
  stages: [provision, attach]
  match:
    - ZONE_RESOURCE_POOL_EXHAUSTED
    - InsufficientVolumeCapacity
    - does not have enough resources available
    - no_space_left_in_location
    - AllocationFailed
    - No valid backend was found
    - No valid host was found
  cause: the cloud has no capacity for this type of disk in that zone at present
  remedy: Wait, or use another zone or type of disk.
  source: the clouds
  sample: 'operation failed (ZONE_RESOURCE_POOL_EXHAUSTED): The zone ''z'' does not have enough resources available to fulfill the request.'

- name: pool-full
  code: StorageLimitReached
  stages: [provision, resize, attach]
  match:
    - insufficient free space
    - not enough space
    - no enough space
    - not enough free space
    - out of space
    - no space left
    - insufficient capacity
    - not enough capacity
    - Insufficient disk space
    - insufficient storage
    - insufficient space
    - NoDiskSpace
    - exceeds available
    - allocBricks* No space
  cause: the pool or datastore behind the class has too little free space
  remedy: Add capacity or free some, or ask for a smaller volume.
  source: LVM, ZFS, TopoLVM, vSphere and others
  sample: 'rpc error: code = ResourceExhausted desc = no enough space left on VG: free=1073741824, requested=5368709120'

- name: wrong-zone
  code: VolumeMisconfigured
  stages: [attach]
  match:
    - ZoneMismatch
    - not in the same availability zone
    - not in the same zone
    - is not in the same location
    - must be in the same location
    - must be in the same region
    - different region
    - different location
    - cannot be attached to the VM because it is not in
    - not in same availability zone
    - must be in the same zone
  cause: 'the disk is in another zone than {node}, most likely because its PersistentVolume has no node affinity to keep the pod near it'
  remedy: Keep the pod to the disk's zone with a nodeSelector, and give the PersistentVolume a nodeAffinity for that zone. To run elsewhere, restore a snapshot there.
  source: the clouds
  sample: 'api error InvalidVolume.ZoneMismatch: The volume ''vol-1'' is not in the same availability zone as instance ''i-1'''

- name: access-mode
  code: VolumeMisconfigured
  stages: [provision, attach, mount]
  match:
    - capability at index * is not supported
    - unsupported access mode
    - access mode * not supported
    - access mode * is not valid
    - Volume capabilities * not supported
    - volume capability not supported
    - volume capabilities cannot be satisfied
    - invalid AccessModes
    - only AccessModes
    - Only support ReadWriteOnce
    - only supports ReadWriteOnce
    - multi node access modes are only supported
    - MULTI_NODE_MULTI_WRITER
    - mountVolume is not supported for access mode
    - multi writer with mount access type
    - unsupported volume capabilit
    - invalid volume capabilit
    - only SINGLE_NODE_WRITER
  cause: '{driver} does not offer the access mode that the claim asks for; most likely that is ReadWriteMany, and it has only ReadWriteOnce'
  remedy: Create the pending claim again with ReadWriteOnce, or with a class of shared file storage such as NFS.
  source: the block drivers
  sample: 'rpc error: code = InvalidArgument desc = Volume capabilities MULTI_NODE_MULTI_WRITER not supported. Only AccessModes[ReadWriteOnce] supported.'

- name: no-raw-block
  code: VolumeMisconfigured
  stages: [provision, mount]
  match:
    - does not support block volume
    - block volume * not supported
    - block access type * not supported
    - block mode * not supported
  cause: '{driver} offers no raw block volumes'
  remedy: 'Create the pending claim again with volumeMode: Filesystem, or with a class of a block driver.'
  source: the file drivers
  sample: rancher.io/local-path does not support block volume provisioning

- name: type-not-offered
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - SkuNotAvailable
    - InvalidZone.NotFound
    - is not supported in this region
    - is not supported in location
    - not available in this zone
    - is not available in location
    - LocationNotSupport
    - Unknown zone
    - invalid zone
    - not supported in this availability zone
  cause: the zone or region does not exist for this account, or does not offer the class's type of disk
  remedy: Choose a type that it offers, and check the zones in the class and on the nodes.
  source: the clouds
  sample: 'api error InvalidZone.NotFound: The zone ''eu-west-1d'' does not exist.'

- name: size-out-of-range
  code: VolumeMisconfigured
  stages: [provision, resize]
  match:
    - code = OutOfRange
    - invalid capacity range
    - is too small; minimum
    - is too large; maximum
    - less than minimum
    - smaller than minimum
    - minimum supported volume size
    - exceeds the maximum
    - exceeds maximum
    - larger than maximum
    - cannot be smaller than
    - size must be between
    - size must be at least
    - minimum share size
    - less than the minimum
    - is too small for volume type
    - is too large for volume type
  cause: the size that the claim asks for is outside what this type of volume allows
  remedy: Ask for a size within the limits in the message. A pending claim must be created again; from Kubernetes 1.34 a failed expansion can be lowered.
  source: the drivers
  sample: 'rpc error: code = OutOfRange desc = invalid capacity range: required (100Mi) can not be less than minimum supported volume size (1Gi)'

- name: name-taken
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - code = AlreadyExists * different
    - already exists * different size
    - already exists * incompatible
  cause: the storage system already has a volume of that name, with another size or other settings
  remedy: If the claim was edited while it was pending, create it again. Otherwise give this cluster's driver a name prefix of its own; that volume may hold another cluster's data.
  source: CSI drivers
  sample: 'rpc error: code = AlreadyExists desc = Volume with the same name pvc-1 but with different size already exists'

- name: class-parameter
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - invalid parameter
    - unknown parameter
    - invalid option
    - unrecognized parameter
    - unsupported parameter
    - missing required parameter
    - is a required parameter
    - missing * parameter
    - parameter * is required
    - is not supported sku
    - invalid volume type
    - unknown disk type
    - 'Invalid param:'
    - not a valid parameter
    - template from params
    - error resolving value
    - missing required field
  cause: a parameter of the StorageClass is missing, unknown or has a value that the driver does not take
  remedy: A class's parameters cannot be changed, so create it again with the parameter in the message corrected. Existing volumes are not affected.
  source: the drivers
  sample: 'rpc error: code = InvalidArgument desc = Invalid parameter key iopsPerGb for CreateVolume'

- name: bad-handle
  code: VolumeMisconfigured
  stages: [attach, mount]
  match:
    - invalid volume id
    - invalid volume handle
    - volume ID * is invalid
    - failed to get id components
    - error parsing volume id
    - could not get disk name from
    - invalid disk uri
    - InvalidVolumeID.Malformed
    - Expected a file system ID
    - volume id * illegal
    - failed to decode volume ID
    - is a required parameter
    - missing required field
    - not provided in volume context
  cause: the PersistentVolume's volumeHandle or volumeAttributes are not in the form that the driver needs
  remedy: Set its reclaim policy to Retain, and create it again as the driver's example of a static volume shows.
  source: the drivers
  sample: 'rpc error: code = InvalidArgument desc = ControllerPublishVolume volume ID is invalid: failed to get id components. Expected projects/p/zones/z/disks/d'

- name: attached-to-another
  code: VolumeInUseElsewhere
  passing: true
  stages: [attach, mount]
  match:
    - VolumeInUse
    - RESOURCE_IN_USE_BY_ANOTHER_RESOURCE
    - is already being used by
    - already attached to
    - is attached to a different
    - attached to different node
    - 'attached to another '
    - is attached to the wrong
    - volume is attached
    - volume_already_attached
    - already published to
    - published to another node
    - is already attached
    - dangling attach
    - is attached on another node
    - is currently attached to
    - attached on a different node
    - is already owned by
    - AcquireDiskLeaseFailed
    - currently published to
  cause: the storage system still has the disk attached to another machine, which Kubernetes does not know of or has not released
  remedy: Find that machine in the storage system. Make sure that it is off or has the disk unmounted, then detach it there. Do not force it from a machine that may write.
  source: the clouds
  sample: 'api error VolumeInUse: vol-1 is already attached to an instance'

- name: machine-not-found
  code: AttachmentRecordWrong
  stages: [attach, detach]
  match:
    - InvalidInstanceID.NotFound
    - server not found
    - instance not found
    - 'instance {} not found'
    - 'instance "{}" not found'
    - 'Instance {} could not be found'
    - failed to find VirtualMachine for node
    - virtual machine wasn't found
    - node wasn't found
    - 'droplet {} not found'
    - 'droplet "{}" not found'
    - could not find instance
    - failed to get azure instance id
    - not a vmss instance
    - No VM found
    - 'NotFound desc = node {} not found'
    - 'node {} was not found'
  cause: '{driver} does not find the node''s machine: it was deleted or replaced, the node''s id is wrong, or the driver looks in another account or region'
  remedy: Compare the id in the node's CSINode with the machine's, and check the driver's account and region. Restart the node plugin to register again, or delete a Node whose machine is gone.
  source: the clouds
  sample: 'rpc error: code = NotFound desc = failed to publish volume: server not found'

- name: machine-not-running
  code: StorageUnavailable
  stages: [attach]
  match:
    - IncorrectState * instance
    - is not 'running'
    - while it is in vm_state
    - while it is in task_state
  cause: the node's machine is not in a state in which it can take a disk
  remedy: Start the machine or let its operation finish, or cordon the node and delete the waiting pod.
  source: EC2, Nova
  sample: 'api error IncorrectState: Instance ''i-1'' is not ''running''.'

- name: disk-not-found
  code: VolumeGone
  stages: [attach, mount, resize, detach]
  match:
    - InvalidVolume.NotFound
    - volume not found
    - 'volume "{}" not found'
    - 'volume {} not found'
    - 'volume {} was not found'
    - 'volume {} does not exist'
    - 'volume "{}" does not exist'
    - 'Volume {} could not be found'
    - Could not find disk
    - disk not found
    - disks/* was not found
    - image not found
    - subvolume * does not exist
    - ShareNotFound
    - code = NotFound desc = volume
    - failed to find logical volume
    - disks/* is not found
    - volume.longhorn.io * not found
    - no snap source in omap
  cause: 'the storage system does not find the disk: it was deleted, the volumeHandle is wrong, or the driver looks in another account or region'
  remedy: Look the handle up in the storage system, and check the driver's account and region. If the disk is gone, restore a snapshot or a backup to a new volume.
  source: the clouds
  sample: 'api error InvalidVolume.NotFound: The volume ''vol-1'' does not exist.'

- name: bad-credentials
  code: StorageAccessDenied
  match:
    - AuthFailure
    - InvalidClientTokenId
    - ExpiredToken
    - Unable to authenticate
    - invalid_grant
    - Invalid Token
    - token is expired
    - token has expired
    - Authentication failed
    - '401 Unauthorized'
    - '(unauthorized)'
    - invalid credentials
    - requires authentication
    - token_readonly
    - status code 401
    - StatusCode=401
  cause: 'the storage system refuses the credentials of {driver}: they are wrong, expired, revoked or read-only'
  remedy: Put valid credentials in the driver's Secret, and restart its controller. Check the node's clock too.
  source: the clouds
  sample: 'rpc error: code = Internal desc = failed to create volume: unable to authenticate (unauthorized)'

- name: certificate
  code: StorageAccessDenied
  match:
    - 'x509:'
    - certificate verify failed
    - thumbprint does not match
  cause: '{driver} does not trust the certificate of its storage''s API, or that has expired'
  remedy: Give the driver the right CA or thumbprint, or renew the certificate, and restart its pods.
  source: the drivers
  sample: 'Post "https://storage.example/sdk": tls: failed to verify certificate: x509: certificate signed by unknown authority'
