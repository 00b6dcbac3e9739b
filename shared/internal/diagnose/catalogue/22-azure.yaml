# Azure Disk, File and Blob.

- name: azure-caching
  code: VolumeMisconfigured
  stages: [attach, provision]
  match:
    - is not supported with caching type
    - only supports None caching
    - only None is supported for
    - caching * is not supported for * UltraSSD
    - disk caching is not supported
  cause: this type or size of disk cannot use host caching, and the class does not set cachingMode to None
  remedy: 'Use a class with cachingMode: None. An existing volume keeps its attributes, so set its reclaim policy to Retain and create the PersistentVolume again with that value.'
  source: Azure Compute
  sample: '"code": "InvalidParameter", "message": "Storage Account type UltraSSD_LRS is not supported with caching type ReadWrite."'

- name: azure-premium
  code: VolumeMisconfigured
  stages: [attach, provision]
  match:
    - Requested operation cannot be performed because * size * does not support
    - storage account type * is not supported for VM size
    - requires a Premium storage capable VM
    - ultraSSDEnabled
    - can be used only with * availability zone
    - can be attached only to * zonal
  cause: 'the node''s VM cannot take this type of disk: its size lacks premium or ultra storage, or it is in no zone'
  remedy: Run the pod in a node pool whose VMs take the type, or use a class with a standard SKU.
  source: Azure Compute
  sample: Requested operation cannot be performed because storage account type 'Premium_LRS' is not supported for VM size 'Standard_D2_v3'.

- name: azure-denied
  code: StorageAccessDenied
  match:
    - AuthorizationFailed
    - does not have authorization to perform action
  cause: the cluster's Azure identity has no role on the disk, its resource group or a resource that it links to, such as an encryption set or a subnet
  remedy: Assign the identity in the message a role, such as Contributor, on the scope in the message.
  source: Azure Resource Manager
  sample: Code="AuthorizationFailed" Message="The client 'c1' with object id 'o1' does not have authorization to perform action 'Microsoft.Compute/disks/read'"

- name: azure-credentials
  code: StorageAccessDenied
  match:
    - AADSTS
    - Identity not found
    - ManagedIdentityCredential
    - failed to refresh the Token
  cause: 'Microsoft Entra refuses the identity: its secret has expired, it is not assigned to the VMs, or its federated credential does not match'
  remedy: Look up the AADSTS code in the message. Renew the secret, assign the identity, or correct the federated credential, and restart the driver's pods.
  source: Microsoft Entra
  sample: 'AADSTS7000222: The provided client secret keys for app ''a1'' are expired.'

- name: azure-policy
  code: StorageAccessDenied
  match:
    - RequestDisallowedByPolicy
    - ScopeLocked
  cause: an Azure Policy or a resource lock forbids the operation
  remedy: Meet the policy that the message names, for instance with tags in the class, or have the resource group exempted or unlocked.
  source: Azure Resource Manager
  sample: Code="RequestDisallowedByPolicy" Message="Resource 'pvc-1' was disallowed by policy."

- name: azure-key-vault
  code: StorageAccessDenied
  stages: [attach, provision]
  match:
    - KeyVaultAccessForbidden
    - DiskEncryptionSet * not found
    - KeyVaultKeyNotEnabled
  cause: the disk's encryption set is missing, or cannot use its key
  remedy: Enable the key, and give the encryption set's identity get, wrap and unwrap on the vault.
  source: Azure Compute
  sample: Code="KeyVaultAccessForbidden" Message="Unable to access key vault resource"

- name: azure-export
  code: StorageUnavailable
  stages: [attach, delete, resize]
  match:
    - active shared access signature
    - ActiveSAS
  cause: the disk is being exported through a shared access signature, which blocks every other use
  remedy: Let the export or backup finish, then run `az disk revoke-access` on the disk.
  source: Azure
  sample: 'Code="OperationNotAllowed" Message="There is an active shared access signature outstanding for disk d1."'

- name: azure-vm-failed
  code: StorageUnavailable
  stages: [attach, detach]
  match:
    - AttachDiskWhileBeingDetached
    - is in a failed state
    - DiskBlobNotFound
    - OperationPreempted
    - last operation on the VM * failed
  cause: an earlier disk operation has left the node's VM failed or busy in Azure, which blocks this one
  remedy: Look at the VM's provisioning state and data disks, and update the VM or its scale set instance to clear the failure.
  source: Azure Compute
  sample: Code="AttachDiskWhileBeingDetached" Message="Cannot attach data disk 'd' to VM 'v' because the disk is currently being detached or the last detach operation failed."

- name: azure-nfs-denied
  code: StorageAccessDenied
  drivers: [file.csi.azure, blob.csi.azure]
  stages: [mount]
  match:
    - access denied by server
  cause: 'the storage account refuses NFS: it requires secure transfer, or does not admit the nodes'' subnet'
  remedy: Turn off "secure transfer required" or mount with encryption in transit, and allow the subnet on the account or use a private endpoint.
  source: mount.nfs
  sample: 'Output: mount.nfs: access denied by server while mounting a1.file.core.windows.net:/a1/share'

- name: azure-group-missing
  code: VolumeMisconfigured
  match:
    - ResourceGroupNotFound
    - StorageAccountNotFound
    - AccountNameInvalid
    - SubscriptionNotFound
    - failed to get the subnet
  cause: the resource group, storage account, subnet or subscription that the class or the volume names is not found
  remedy: Correct it in the class's parameters or the volume's attributes. On AKS the default is the nodes' resource group.
  source: Azure Resource Manager
  sample: Code="ResourceGroupNotFound" Message="Resource group 'disks' could not be found."

- name: azure-account-key
  code: StorageAccessDenied
  stages: [mount, provision]
  match:
    - could not get account key
    - failed to get account name from
    - could not get azurestorageaccountname
    - KeyBasedAuthenticationNotPermitted
    - GetStorageAccesskey
  cause: the driver cannot get or use the storage account's key
  remedy: Put azurestorageaccountname and azurestorageaccountkey in the Secret that the volume names, in the right namespace, or let the identity list the keys. The account must allow shared keys.
  source: the Azure File and Blob drivers
  sample: 'rpc error: code = InvalidArgument desc = failed to get account name from csi-1'

- name: azure-storage-firewall
  code: StorageAccessDenied
  match:
    - AuthorizationFailure
    - AuthorizationPermissionMismatch
  cause: the storage account refuses the request, most likely through its firewall or for lack of a data role
  remedy: Allow the cluster's subnet on the account or use a private endpoint, and give the identity a Storage Data role.
  source: Azure Storage
  sample: 'failed to create file share: StatusCode=403, ErrorCode=AuthorizationFailure, ErrorMessage=This request is not authorized to perform this operation.'
