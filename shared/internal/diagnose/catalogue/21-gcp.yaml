# Persistent Disk, Filestore and Cloud Storage FUSE.

- name: gce-disk-type
  code: VolumeMisconfigured
  stages: [attach, provision]
  match:
    - features are not compatible
    - disk type cannot be used by
    - disk type * is not supported * machine type
    - machine type * does not support * disk
    - NotSupportDiskCategory
    - InvalidInstanceType.NotSupport
  cause: the machine type of the node cannot take this type of disk
  remedy: Run the pod on a machine series that takes the type, or restore a snapshot to a class whose type the machine takes; the newest series take only Hyperdisk.
  source: Compute Engine
  sample: 'operation failed (UNSUPPORTED_OPERATION): pd-standard disk type cannot be used by n4-standard-2 machine type.'

- name: gce-quota
  code: StorageLimitReached
  match:
    - 'Quota ''{}'' exceeded'
  cause: 'the project''s quota {} is used up in that region'
  remedy: Ask for more of that quota, free some, or use a type of disk that counts against another. The driver then goes on by itself.
  source: Compute Engine
  sample: 'operation failed (QUOTA_EXCEEDED): Quota ''DISKS_TOTAL_GB'' exceeded.  Limit: 4096.0 in region us-east1.'

- name: gce-permission
  code: StorageAccessDenied
  match:
    - 'Required ''{}'' permission'
    - 'Permission ''{}'' denied'
    - 'does not have {} access'
  cause: 'the Google identity that is used lacks the permission {}'
  remedy: Grant a role with that permission to the driver's service account or, for a bucket or a secret, to the pod's Workload Identity.
  source: Google Cloud
  sample: 'googleapi: Error 403: Required ''compute.disks.create'' permission for ''projects/p/zones/z/disks/d'', forbidden'

- name: gce-service-account-user
  code: StorageAccessDenied
  match:
    - SERVICE_ACCOUNT_ACCESS_DENIED
    - iam.serviceAccountUser
  cause: the driver may not act as the node's service account, which an attach needs
  remedy: Grant the driver's service account roles/iam.serviceAccountUser on the nodes' service account.
  source: Compute Engine
  sample: 'operation failed (SERVICE_ACCOUNT_ACCESS_DENIED): The user does not have access to service account ''n@p.example''.'

- name: gce-kms
  code: StorageAccessDenied
  match:
    - Cloud KMS error
    - cloudkms.cryptoKeyVersions
    - CryptoKeyVersion * DISABLED
  cause: the disk's Cloud KMS key is disabled, or Compute Engine's service agent may not use it
  remedy: Enable the key, and grant the service agent roles/cloudkms.cryptoKeyEncrypterDecrypter on it.
  source: Compute Engine
  sample: 'googleapi: Error 400: Cloud KMS error when using key projects/p/cryptoKeys/k: the key is not enabled'

- name: gcp-api-off
  code: StorageAccessDenied
  match:
    - API has not been used in project
    - SERVICE_DISABLED
    - accessNotConfigured
  cause: the Google API that the driver needs is not enabled in the project
  remedy: Enable the API that the message names.
  source: Google Cloud
  sample: 'googleapi: Error 403: Cloud Filestore API has not been used in project 1 before or it is disabled.'

- name: gcp-billing
  code: StorageAccessDenied
  match:
    - requires billing to be enabled
    - BILLING_DISABLED
    - ReadOnlyDisabledSubscription
  cause: billing is off for the project or subscription, so the cloud refuses every change
  remedy: Link an active billing account, or enable the subscription again.
  source: Google Cloud and Azure
  sample: 'googleapi: Error 403: This API method requires billing to be enabled'

- name: gcp-scopes
  code: StorageAccessDenied
  match:
    - insufficient authentication scopes
    - ACCESS_TOKEN_SCOPE_INSUFFICIENT
  cause: the node's access scopes do not cover this API
  remedy: Use Workload Identity, or nodes with the cloud-platform scope.
  source: Google Cloud
  sample: 'googleapi: Error 403: Request had insufficient authentication scopes.'

- name: gce-regional
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - failed to pick zones from topology
    - need * zones from topology
  cause: a regional disk needs two zones, and the class's topology or the nodes give fewer
  remedy: List two zones in the class's allowedTopologies, and run nodes in both.
  source: the Persistent Disk driver
  sample: 'CreateVolume failed to pick zones for disk: failed to pick zones from topology: need 2 zones from topology, only got 1 unique zones'

- name: filestore-network
  code: VolumeMisconfigured
  drivers: [filestore]
  stages: [provision]
  match:
    - network * does not exist
    - invalid network
    - PRIVATE_SERVICE_ACCESS
    - private services access
    - no available IP
    - reserved IP range
    - RANGES_EXHAUSTED
  cause: 'Filestore cannot use the network in the StorageClass: it is wrong, lacks private services access, or has no free address range'
  remedy: Set the class's network, connect-mode and reserved range to those of the cluster's VPC.
  source: Filestore
  sample: 'googleapi: Error 400: network "default" does not exist in project p'

- name: gcsfuse-sidecar
  code: VolumeMisconfigured
  stages: [mount]
  match:
    - failed to find the sidecar container
  cause: the pod lacks the Cloud Storage FUSE sidecar
  remedy: 'Add the annotation gke-gcsfuse/volumes: "true" to the pod''s template, and create the pod again.'
  source: the Cloud Storage FUSE driver
  sample: 'rpc error: code = FailedPrecondition desc = failed to find the sidecar container in Pod spec'

- name: gcsfuse-killed
  code: StorageLimitReached
  drivers: [gcsfuse]
  stages: [mount, use]
  match:
    - code = ResourceExhausted
    - 'signal: killed'
  cause: the Cloud Storage FUSE sidecar was killed, most likely for lack of memory
  remedy: Raise the pod's gke-gcsfuse/memory-limit annotation.
  source: the Cloud Storage FUSE driver
  sample: 'rpc error: code = ResourceExhausted desc = the sidecar container failed with error: signal: killed'

- name: workload-identity
  code: StorageAccessDenied
  stages: [mount]
  match:
    - Workload Identity Federation is not enabled
    - failed to prepare storage service
    - IdentityBindingToken
    - unable to fetch idbind token
  cause: the pod has no usable Workload Identity
  remedy: Turn Workload Identity on for the cluster and the node pool, and bind the pod's ServiceAccount to an identity with access.
  source: the Cloud Storage FUSE driver, the Secret Manager provider
  sample: 'rpc error: code = Unauthenticated desc = failed to prepare storage service: storage service manager failed to setup service: context deadline exceeded'
