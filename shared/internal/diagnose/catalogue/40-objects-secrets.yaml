# Buckets, FUSE and the Secrets Store driver.

- name: secret-provider-class
  code: SourceNotReady
  passing: true
  stages: [mount]
  match:
    - 'failed to get secretproviderclass {},'
  cause: 'the SecretProviderClass {} does not exist'
  remedy: Create it in the pod's own namespace, or correct the name in the volume's attributes.
  source: the Secrets Store driver
  sample: 'failed to get secretproviderclass db/vault, error: SecretProviderClass.secrets-store.csi.x-k8s.io "vault" not found'

- name: secret-provider-missing
  code: DriverNotRunning
  stages: [mount]
  match:
    - 'provider not found: provider "{}"'
    - 'error connecting to provider "{}"'
  cause: 'the Secrets Store provider {} does not run on {node}'
  remedy: Install that provider's DaemonSet, with tolerations for the node and the same providers directory as the driver.
  source: the Secrets Store driver
  sample: 'failed to mount secrets store objects for pod db/pg-0, err: error connecting to provider "vault": provider not found: provider "vault"'

- name: secret-no-role
  code: StorageAccessDenied
  stages: [mount]
  match:
    - An IAM role must be associated with service account
  cause: the pod's ServiceAccount has no IAM role with which to read the secrets
  remedy: Annotate it with a role, or set usePodIdentity in the SecretProviderClass and create the association.
  source: the AWS provider of the Secrets Store driver
  sample: 'failed to mount secrets store objects for pod db/pg-0, err: rpc error: code = Unknown desc = An IAM role must be associated with service account pg (namespace: db)'

- name: secret-denied
  code: StorageAccessDenied
  stages: [mount]
  match:
    - secrets store objects * permission denied
    - secrets store objects * Forbidden
    - secrets store objects * invalid role name
    - secrets store objects * not authorized
    - secrets store objects * PermissionDenied
  cause: the secret store refuses the pod's identity
  remedy: Give that identity the right to read the secrets, and check the role, the service account and the store's firewall.
  source: the Secrets Store providers
  sample: 'failed to mount secrets store objects for pod db/pg-0, err: error making mount request: failed to login: Code: 403. Errors: permission denied'

- name: secret-not-in-store
  code: SourceNotReady
  stages: [mount]
  match:
    - SecretNotFound
    - Failed to fetch secret from all regions
    - Failed to fetch parameters from all regions
    - secrets store objects * ResourceNotFoundException
    - secrets store objects * empty response
    - secrets store objects * code = NotFound
  cause: a secret that the SecretProviderClass names is not in the store, or the pod's identity may not read it
  remedy: Check the object's name, path and region, and the identity's policy for it.
  source: the Secrets Store providers
  sample: 'failed to mount secrets store objects for pod db/pg-0, err: rpc error: code = Unknown desc = Failed to fetch secret from all regions: prod/db'

- name: bucket-missing
  code: VolumeMisconfigured
  match:
    - bucket doesn't exist
    - bucket does not exist
    - NoSuchBucket
    - ContainerNotFound
    - Wrong region (expecting
  cause: the bucket that the volume names does not exist, or is in another region
  remedy: Correct the bucket's name, without a scheme or a path, and its region or endpoint.
  source: Cloud Storage FUSE, Mountpoint for S3, blobfuse
  sample: 'rpc error: code = NotFound desc = failed to get GCS bucket "b": storage: bucket doesn''t exist'

- name: bucket-denied
  code: StorageAccessDenied
  stages: [mount]
  match:
    - ListObjectsV2 failed * Forbidden
    - ListObjectsV2 failed * Access Denied
    - InvalidAccessKeyId
    - SignatureDoesNotMatch
    - failed to get GCS bucket * 403
    - Unable to start blobfuse due to authentication
  cause: the object store refuses the credentials that the mount uses
  remedy: Let that identity list and read the bucket, and check its keys, the bucket's policy and its KMS key.
  source: Mountpoint for S3, Cloud Storage FUSE, s3fs
  sample: 'Failed to create S3 client Caused by: 0: initial ListObjectsV2 failed for bucket b in region eu-west-1 1: Client error 2: Forbidden: Access Denied'

- name: juicefs-setup
  code: VolumeMisconfigured
  stages: [mount, provision]
  drivers: [juicefs]
  match:
    - is not configured correctly
    - is not formatted, please run
  cause: JuiceFS cannot use its metadata engine or its object store as the Secret describes them
  remedy: Correct metaurl, bucket and the keys in the volume's Secret. Do not format a file system that should already hold data.
  source: JuiceFS
  sample: 'Could not mount juicefs: Storage s3://b is not configured correctly'

- name: mount-pod
  code: DriverNotRunning
  passing: true
  stages: [mount]
  match:
    - mount pod * not ready
    - mount isn't ready in
    - Mountpoint Pod * not ready
    - Failed to wait for Mountpoint Pod
  cause: 'the separate pod that mounts this volume for the driver does not become ready on {node}'
  remedy: Find that pod in the driver's namespace. Its events show whether it can be scheduled, and its log whether the storage refuses it.
  source: JuiceFS, Mountpoint for S3
  sample: 'rpc error: code = Internal desc = Could not mount juicefs: waitUtilMountReady: mount pod juicefs-n1-pvc-1 is not ready in 30 seconds'

- name: fuse-missing
  code: NodeMisconfigured
  stages: [mount]
  match:
    - 'fuse: device not found'
    - '/dev/fuse: no such file'
    - failed to open /dev/fuse
    - 'fusermount: * not found'
    - 'fusermount3: * not found'
  cause: 'FUSE is not available to the driver on {node}'
  remedy: Install FUSE and load its module there, and run the node plugin privileged.
  source: libfuse
  sample: 'Output: fuse: device not found, try ''modprobe fuse'' first'
