# vSphere and Cinder.

- name: vsphere-snapshot
  code: StorageUnavailable
  stages: [detach, attach]
  match:
    - failed to detach * Invalid configuration for device
    - virtual disk is part of a snapshot
    - Cannot remove virtual disk * snapshot
  cause: most likely a snapshot of the VM, as a backup tool leaves, keeps vSphere from removing the disk. The guest is not at fault, and powering it off does not help
  remedy: Delete or consolidate the VM's snapshots in vCenter, and keep the nodes out of VM backups. The driver then goes on by itself.
  source: vCenter
  sample: 'failed to detach cns volume: "f1", Error: Invalid configuration for device ''0''.'

- name: expansion-has-snapshots
  code: ResizeStuck
  stages: [resize]
  match:
    - snapshots can't be expanded
    - has snapshots
    - with existing snapshots
  cause: the storage system does not expand a volume that has snapshots
  remedy: Once you have another backup, delete the volume's snapshots. The expansion then goes on by itself.
  source: the vSphere driver
  sample: 'failed to expand volume: volume: f1 with existing snapshots [s1] can''t be expanded'

- name: vsphere-in-use
  code: VolumeInUseElsewhere
  stages: [attach]
  match:
    - The resource 'volume' is in use
    - ResourceInUse * vm
    - Failed to lock the file
  cause: the disk is still attached to another VM, or a snapshot or backup has it locked
  remedy: Find that VM under Container Volumes in vCenter. Make sure that it does not have the disk mounted, then detach it there without deleting its files.
  source: vCenter
  sample: 'failed to attach cns volume: "f1" to node vm: "vm-1". fault: The resource ''volume'' is in use.'

- name: vsphere-block-tracking
  code: VolumeMisconfigured
  stages: [attach]
  match:
    - VSLM task failed
    - changeTrackingEnabled
    - ctkEnabled
    - change tracking
  cause: most likely changed block tracking is on for the disk and off for the node's VM, as a backup tool leaves it; vCenter gives this error for other causes too
  remedy: See the failed task in vCenter. If it names change tracking, set ctkEnabled to the same value on all of the nodes' VMs, or turn it off for the disk.
  source: vCenter
  sample: 'failed to attach cns volume: "f1" to node vm: "vm-1". fault: CnsFault error: VSLM task failed'

- name: vsphere-disk-uuid
  code: NodeMisconfigured
  stages: [mount]
  match:
    - 'disk: * not attached to node'
  cause: 'the guest on {node} cannot find the disk by its id, most likely because its VM lacks disk.EnableUUID'
  remedy: Drain the node, power its VM off, set disk.EnableUUID to TRUE, and do the same in the template. If it is set, check in vCenter that the disk is on this VM.
  source: the vSphere driver
  sample: 'rpc error: code = NotFound desc = disk: 6000c29a not attached to node'

- name: vsphere-hardware
  code: NodeMisconfigured
  stages: [attach]
  match:
    - failed to attach * The operation is not supported on the object
    - hardware version * vmx-
  cause: vSphere cannot attach the volume to this VM, most likely because its hardware version is below 15 or it has no paravirtual SCSI controller
  remedy: Upgrade the VM's compatibility, and give it a VMware Paravirtual controller.
  source: vCenter
  sample: 'failed to attach disk: "f1" with node: "n1" err The operation is not supported on the object.'

- name: vsphere-datastore
  code: VolumeMisconfigured
  stages: [provision, attach]
  match:
    - failed to get shared datastores
    - No shared datastores found
    - is not accessible to all nodes
    - not found in the shared datastores
    - no compatible datastore
    - Datastore * is not accessible
    - empty list of node VMs
  cause: no datastore that the class allows is reachable from all of the nodes' hosts, or the driver cannot see the VMs
  remedy: Mount the datastore on every host that has a node, check the class's storage policy or datastoreurl, and give the driver's user read access to the hosts and VMs.
  source: the vSphere driver
  sample: 'rpc error: code = Internal desc = failed to get shared datastores in kubernetes cluster. Error: no shared datastores found for nodeVm'

- name: vsphere-policy
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - no pbm profile found
    - failed to get policy id
    - storage policy * not found
  cause: the storage policy of the class does not exist in vCenter, or the driver's user cannot see it
  remedy: Correct storagepolicyname, or give the user the right to view storage policies.
  source: the vSphere driver
  sample: 'failed to create volume. Error: no pbm profile found with name: "gold"'

- name: vsphere-catalog
  code: StorageUnavailable
  stages: [attach, detach, delete, resize]
  match:
    - Failed to retrieve datastore for vol
    - retrieveVStorageObject
    - The object or item referred to could not be found
    - .vmdk was not found
  cause: vCenter's catalog no longer finds the volume, most likely after a Storage vMotion, a restore or the deletion of a VM that had it
  remedy: Look for the disk's file on the datastores. If it is there, reconcile the datastore's inventory in vCenter; if not, restore a backup.
  source: vCenter
  sample: 'failed to attach disk: "f1" with node: "n1" err ServerFaultCode: CNS: Failed to retrieve datastore for vol f1.'

- name: vsphere-login
  code: StorageAccessDenied
  match:
    - incorrect user name or password
    - The session is not authenticated
    - NotAuthenticated
  cause: vCenter refuses the driver's login or its session
  remedy: Correct the user and password in the driver's configuration Secret, check that the account is not locked, and restart the controller.
  source: vCenter
  sample: 'ServerFaultCode: Cannot complete login due to an incorrect user name or password.'

- name: vsphere-privilege
  code: StorageAccessDenied
  match:
    - Permission to perform this operation was denied
    - NoPermission
  cause: the driver's vCenter user lacks a privilege
  remedy: Give it the roles in the driver's documentation on the datastores, hosts, VMs and storage policies.
  source: vCenter
  sample: 'ServerFaultCode: NoPermission'

- name: vsphere-file-service
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - no datastores found to create file volume
    - file services is disabled
    - file service * not enabled
  cause: the claim asks for ReadWriteMany, which on vSphere needs the vSAN file service
  remedy: Turn that service on, or create the pending claim again with ReadWriteOnce.
  source: the vSphere driver
  sample: 'rpc error: code = FailedPrecondition desc = no datastores found to create file volume, vsan file service may be disabled'

- name: cinder-status
  code: StorageUnavailable
  stages: [attach, resize, delete]
  match:
    - status must be available
    - status must be 'available'
    - 'Invalid volume: * already attached'
  cause: 'Cinder does not have the volume as available: it is still in use by another server, or stuck in a state such as reserved, attaching or error'
  remedy: See its status and attachments with `openstack volume show`. If a server has it, make sure that it is not mounted there and detach it; otherwise have an administrator reset its state.
  source: Cinder
  sample: 'Invalid input received: Invalid volume: Volume v1 status must be available or downloading to reserve, but the current status is in-use. (HTTP 400)'

- name: cinder-attach-slow
  code: StorageUnavailable
  stages: [attach, detach]
  passing: true
  match:
    - failed to be attached within the allo
    - failed to detach within the allo
  cause: Nova accepted the request and did not finish it, most likely because the server's compute host cannot reach the storage
  remedy: See `openstack server event list` and the volume's status. The cloud's operator finds the reason in nova-compute's log.
  source: the Cinder driver
  sample: 'failed to attach volume: Volume "v1" failed to be attached within the allowed time'

- name: openstack-endpoint
  code: StorageAccessDenied
  match:
    - No suitable endpoint could be found in the service catalog
  cause: Keystone's catalogue has no such service in the driver's region
  remedy: Correct the region and the endpoint type in the driver's cloud.conf, and check `openstack catalog list` for volumev3.
  source: gophercloud
  sample: 'CreateVolume failed with error No suitable endpoint could be found in the service catalog.'

- name: cinder-zone
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - Availability zone '*' is invalid
    - Invalid availability zone
  cause: Cinder has no availability zone of the name that the node's compute zone has
  remedy: Set availability in the StorageClass to a Cinder zone, and ignore-volume-az in the driver's cloud config.
  source: Cinder
  sample: 'CreateVolume failed with error Bad request: Invalid input received: Availability zone ''az-2'' is invalid.'

- name: cinder-type
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - 'Volume type with name {} could not be found'
    - 'Volume type {} could not be found'
  cause: 'the volume type {} of the StorageClass does not exist in Cinder'
  remedy: Create the class again with a type from `openstack volume type list`.
  source: Cinder
  sample: 'itemNotFound: Volume type with name fast could not be found.'
