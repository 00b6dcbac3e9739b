# EBS, EFS, FSx and Mountpoint for S3.

- name: aws-role-trust
  code: StorageAccessDenied
  match:
    - Not authorized to perform sts:AssumeRoleWithWebIdentity
    - AssumeRoleWithWebIdentity * AccessDenied
    - WebIdentityErr * AccessDenied
  cause: 'AWS refuses the driver''s credentials: the trust policy of its IAM role most likely does not admit its service account'
  remedy: Make the role's trust policy name this cluster's OIDC provider and the driver's namespace and service account, check the role's ARN in that account's annotation, and restart the driver's pods.
  source: AWS STS
  sample: 'operation error STS: AssumeRoleWithWebIdentity, https response error StatusCode: 403, api error AccessDenied: Not authorized to perform sts:AssumeRoleWithWebIdentity'

- name: aws-oidc-provider
  code: StorageAccessDenied
  match:
    - InvalidIdentityToken
    - No OpenIDConnect provider found
  cause: AWS does not accept the driver's token, because the cluster's OIDC provider is missing from IAM or has another audience or thumbprint
  remedy: Create the IAM OIDC provider for this cluster, with the audience sts.amazonaws.com, and restart the driver's controller.
  source: AWS STS
  sample: 'WebIdentityErr: failed to retrieve credentials caused by: InvalidIdentityToken: No OpenIDConnect provider found in your account'

- name: aws-no-credentials
  code: StorageAccessDenied
  match:
    - NoCredentialProviders
    - no EC2 IMDS role found
    - No signing credentials available
    - Unable to locate credentials
    - Failed to retrieve AWS security credentials
    - AWS Access Key ID and Secret Access Key are not found
  cause: 'the driver has no AWS credentials: its service account has no IAM role, and it cannot use the node''s'
  remedy: Give the driver's service account a role, with IRSA or EKS Pod Identity, and restart its pods. To use the node's role, the hop limit of the metadata service must be 2.
  source: the AWS SDKs
  sample: 'get credentials: failed to refresh cached credentials, no EC2 IMDS role found, operation error ec2imds: GetMetadata, canceled, context deadline exceeded'

- name: aws-kms
  code: StorageAccessDenied
  stages: [provision, attach]
  match:
    - parameters on this idempotent request are inconsistent
    - IdempotentParameterMismatch
    - failed to get an available volume * InvalidVolume.NotFound
    - Could not create volume * InvalidVolume.NotFound
    - timed out waiting for volume to create * does not exist
    - InvalidKMSKey
    - CustomerKeyHasBeenRevoked
    - unable to access the KMS key
    - 'not authorized to perform: kms:'
  cause: most likely the driver's role may not use the KMS key that encrypts the volume, so EC2 drops the volume right after creating it
  remedy: Allow the role kms:CreateGrant, Decrypt and GenerateDataKeyWithoutPlaintext on the class's key or the account's default one, and check that the key is enabled. Then create a claim that is still pending again.
  source: the EBS driver
  sample: 'rpc error: code = AlreadyExists desc = Could not create volume "pvc-1": parameters on this idempotent request are inconsistent with parameters used in previous request(s)'

- name: aws-kms-attach
  code: StorageAccessDenied
  passing: true
  drivers: [ebs]
  stages: [attach]
  match:
    - expected device to be attached but was detached
    - is not attached to instance * expected it to be attached
  cause: EC2 accepts the attach and then drops it, most likely because the driver's role may not use the volume's KMS key
  remedy: Allow the role kms:CreateGrant and kms:Decrypt on the key, and check that the key is enabled. CloudTrail shows the refused call.
  source: the EBS driver
  sample: attachment of disk "vol-1" failed, expected device to be attached but was detached

- name: efs-unresolved
  code: StorageUnavailable
  stages: [mount]
  match:
    - Failed to resolve "fs-
    - Failed to resolve server fs-
    - No matching mount target in the az
    - mount target ip address cannot be found
  cause: 'the EFS file system''s name does not resolve on {node}: most likely it has no mount target in the node''s zone, its id is wrong, or the VPC''s DNS is off'
  remedy: Check the file system's id, create a mount target in each of the nodes' zones, and turn on DNS resolution and hostnames in the VPC.
  source: efs-utils
  sample: 'Output: Failed to resolve "fs-0a1.efs.eu-west-1.amazonaws.com" - check that your file system ID is correct'

- name: aws-action-denied
  code: StorageAccessDenied
  match:
    - 'is not authorized to perform: {}'
  cause: 'the IAM role that is used is not allowed {}'
  remedy: Give the role in the message that action, for a driver with its own IAM policy, and check conditions on tags, permission boundaries and service control policies.
  source: AWS
  sample: 'api error UnauthorizedOperation: User: arn:aws:sts::1:assumed-role/node/i-1 is not authorized to perform: ec2:CreateVolume on resource: arn:aws:ec2:eu-west-1:1:volume/x'

- name: aws-denied
  code: StorageAccessDenied
  match:
    - UnauthorizedOperation
    - AccessDeniedException
    - Access Denied. Please ensure you have the right AWS permissions
  cause: the driver's IAM role lacks a permission for this call
  remedy: Attach the driver's IAM policy to its role, and check that its pods use that role and not the node's.
  source: AWS
  sample: 'could not create volume in EC2: UnauthorizedOperation: You are not authorized to perform this operation.'

- name: policy-forbids
  code: StorageAccessDenied
  match:
    - TagPolicyViolation
    - Constraint constraints/* violated
    - prohibited by organization's policy
    - admission webhook * denied the request
  cause: a policy of the organisation or the cluster forbids the request
  remedy: Meet the policy that the message names, for instance with tags or an encryption key in the class, or have it exempt the driver.
  source: EC2, Compute Engine and the API server
  sample: 'googleapi: Error 412: Constraint constraints/gcp.restrictNonCmekServices violated for projects/shop'

- name: ebs-tags
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - Tag value exceeds
    - Tag key exceeds
    - TagLimitExceeded
    - Duplicate tag key
  cause: the cloud refuses one of the new volume's tags
  remedy: Correct the tags in the class's parameters, or the driver's extra tags.
  source: EC2
  sample: 'could not create volume in EC2: InvalidParameterValue: Tag value exceeds the maximum length of 256 characters'

- name: ebs-not-available
  code: VolumeInUseElsewhere
  stages: [attach]
  passing: true
  match:
    - 'IncorrectState: vol-* is not ''available'''
  cause: 'EC2 does not have the volume as available: most likely it is still attached to, or detaching from, another instance'
  remedy: See its state and attachments in EC2. If an instance has it, make sure that it is off or has the volume unmounted, and detach it there.
  source: EC2
  sample: 'could not attach volume: IncorrectState: vol-1 is not ''available''.'

- name: ebs-cooldown
  code: ResizeStuck
  stages: [resize]
  match:
    - VolumeModificationRateExceeded
    - maximum modification rate per volume
    - cannot be modified in modification state
    - IncorrectModificationState
    - in OPTIMIZING state
  cause: EBS limits how often a volume may be modified, and this one was changed too recently
  remedy: Wait, for up to six hours. The resizer goes on by itself.
  source: EC2
  sample: 'api error VolumeModificationRateExceeded: You''ve reached the maximum modification rate per volume limit.'

- name: ebs-iops
  code: VolumeMisconfigured
  stages: [provision, resize]
  match:
    - Iops to volume size ratio
    - parameter iops is not supported
    - parameter iops must be specified
    - Throughput (MiBps) to iops ratio
    - iops of * is too high
    - iops of * is too low
    - invalid IOPS
    - parameter throughput is not supported
  cause: the IOPS or throughput of the StorageClass does not suit the volume's type and size
  remedy: Correct iops, iopsPerGB or throughput in the class, or ask for a larger volume.
  source: EC2
  sample: 'api error InvalidParameterValue: Iops to volume size ratio of 750.000000 is too high; maximum is 500'

- name: ebs-device-name
  code: AttachmentRecordWrong
  stages: [attach]
  match:
    - 'Attachment point {} is already in use'
  cause: 'EC2 still holds the device name {} on the instance, most likely for an attach or a forced detach that never finished'
  remedy: Cordon the node and delete the waiting pod, so that it goes elsewhere. Drain the node and restart the instance to free the name.
  source: EC2
  sample: 'api error InvalidParameterValue: Invalid value ''/dev/xvdaa'' for unixDevice. Attachment point /dev/xvdaa is already in use'

- name: ebs-stuck-attaching
  code: StorageUnavailable
  passing: true
  stages: [attach]
  match:
    - stuck in attaching state
    - expected * attached * actual * attaching
    - expected device to be attached but was attaching
  cause: the volume is stuck attaching in EC2, most likely because the instance has no free slot or has not released the device name
  remedy: Cordon the node and delete the waiting pod, so that it goes elsewhere. If the volume stays attaching, drain the node and restart the instance.
  source: the EBS driver
  sample: attachment of disk "vol-1" failed, expected device to be attached but was attaching

- name: efs-access-points
  code: StorageLimitReached
  stages: [provision]
  match:
    - AccessPointLimitExceeded
    - maximum number of access points
    - Failed to locate a free GID
    - failed to find a free GID
  cause: the EFS file system has no access point, or its class no GID, left for another volume
  remedy: Remove the access points that no volume uses, widen gidRangeStart and gidRangeEnd, or add a class with another file system.
  source: the EFS driver
  sample: 'rpc error: code = Internal desc = Failed to locate a free GID for given file system: fs-0a1'

- name: efs-no-file-system
  code: VolumeMisconfigured
  stages: [provision]
  match:
    - File System does not exist
    - FileSystemNotFound
  cause: the fileSystemId of the StorageClass names no EFS file system in this account and region
  remedy: Create the class again with the right fileSystemId.
  source: the EFS driver
  sample: 'rpc error: code = InvalidArgument desc = File System does not exist: Resource was not found'

- name: efs-denied
  code: StorageAccessDenied
  drivers: [efs.csi]
  stages: [mount]
  match:
    - access denied by server
  cause: 'EFS refuses the mount: most likely its file system policy asks for IAM or TLS that the mount lacks, or the access point is gone or may not create its directory'
  remedy: Allow elasticfilesystem:ClientMount and ClientWrite, add the mount options iam and tls if the policy asks for them, and check the access point.
  source: mount.nfs4
  sample: 'Output: b''mount.nfs4: access denied by server while mounting 127.0.0.1:/'''

- name: efs-tunnel
  code: NodeMisconfigured
  stages: [mount]
  match:
    - Failed to locate an available port in the range
    - Failed to initialize TLS tunnel
    - Failed to start TLS tunnel
  cause: 'the EFS plugin on {node} cannot start the TLS tunnel for the mount: its local ports are used up, or stunnel fails'
  remedy: Spread the EFS volumes over more nodes, or widen the port range in efs-utils.conf. If ports are free, read the plugin's mount.log, and check its memory limit.
  source: efs-utils
  sample: 'Output: Failed to locate an available port in the range [20049, 20449]'

- name: lustre-name
  code: VolumeMisconfigured
  stages: [mount]
  match:
    - Is the MGS specification correct
    - the correct filesystem name
  cause: the Lustre server does not know the file system's name, which on FSx is its mount name
  remedy: Set the volume's mountname, or the file system's name, to the one that the server reports.
  source: mount.lustre
  sample: 'mount.lustre: mount a@tcp:/fsx at /b failed: No such file or directory Is the MGS specification correct?'

- name: lustre-unreachable
  code: StorageUnavailable
  stages: [mount]
  match:
    - Is the MGS running
  cause: '{node} cannot reach the Lustre server, or its client does not fit the server''s version'
  remedy: Open TCP 988 and 1018-1023 between the nodes and the file system, and check the client's version on the node.
  source: mount.lustre
  sample: 'mount.lustre: mount a@tcp:/fsx at /b failed: Input/output error Is the MGS running?'

- name: efs-unreachable
  code: StorageUnavailable
  passing: true
  drivers: [efs.csi, fsx.csi]
  stages: [mount]
  match:
    - Connection timed out
    - DeadlineExceeded
    - Connection reset by peer
    - failed due to timeout
  cause: '{node} cannot reach the file system, most likely because a security group blocks it or its zone has no mount target'
  remedy: Let the mount targets' security group accept the nodes on TCP 2049, or 988 for Lustre, and check that the node's zone has a mount target.
  source: efs-utils, kubelet
  sample: 'Output: Mount attempt 1/3 failed due to timeout after 15 sec, wait 0 sec before next attempt.'
