# NFS, SMB, iSCSI and NVMe, under whichever driver.

- name: mount-helper-missing
  code: NodeMisconfigured
  match:
    - you might need a /sbin/mount.
    - mount program didn't pass remote address
    - 'mount.nfs: not found'
    - 'mount.cifs: not found'
    - cannot mount * read-only * cifs
  cause: '{node} lacks the mount helper for this kind of network file system'
  remedy: Install nfs-common or nfs-utils for NFS, cifs-utils for SMB, or the file system's own client, on every node.
  source: mount
  sample: 'Output: mount: /mnt: bad option; for several filesystems (e.g. nfs, cifs) you might need a /sbin/mount.<type> helper program.'

- name: nfs-statd
  code: NodeMisconfigured
  match:
    - rpc.statd is not running
  cause: 'NFSv3 needs rpc.statd for locking, and it does not run on {node}'
  remedy: Start rpcbind and rpc-statd there, or mount with nfsvers=4.1. The option nolock is safe only with a single client.
  source: mount.nfs
  sample: 'Output: mount.nfs: rpc.statd is not running but is required for remote locking.'

- name: nfs-denied
  code: StorageAccessDenied
  match:
    - access denied by server
    - 'mount.nfs: Operation not permitted'
    - 'mount.nfs4: Operation not permitted'
  cause: 'the NFS server refuses the node: its export does not admit the node''s address or port, or the path is not exported'
  remedy: Add the nodes' addresses to the export or its policy, with the option insecure if they come through NAT, and check the path.
  source: mount.nfs
  sample: 'Output: mount.nfs: access denied by server while mounting 10.0.0.5:/export'

- name: nfs-no-path
  code: VolumeMisconfigured
  match:
    - 'reason given by server: No such file or directory'
    - 'mount.nfs*: mounting * failed*No such file or directory'
  cause: the path does not exist on the NFS server
  remedy: Correct the path, or create the directory. With NFSv4 it is relative to the export that has fsid=0.
  source: mount.nfs
  sample: 'Output: mount.nfs: mounting 10.0.0.5:/data failed, reason given by server: No such file or directory'

- name: nfs-source
  code: VolumeMisconfigured
  match:
    - remote share not in 'host:dir' format
  cause: the volume's NFS server or path is empty or malformed
  remedy: Give the class or the PersistentVolume a server and an absolute path. A PersistentVolume must be created again for that; set its reclaim policy to Retain first.
  source: mount.nfs
  sample: 'mount.nfs: remote share not in ''host:dir'' format'

- name: nfs-version
  code: VolumeMisconfigured
  match:
    - requested NFS version or transport protocol is not supported
    - 'mount.nfs*: Protocol not supported'
    - Program not registered
    - 'mount.nfs*: Remote I/O error'
  cause: the NFS server and the node do not agree on a version of NFS
  remedy: Set nfsvers in the mountOptions to one that both offer, and check that the server's NFS service runs.
  source: mount.nfs
  sample: 'Output: mount.nfs: Protocol not supported'

- name: server-unresolved
  code: StorageUnavailable
  match:
    - 'Failed to resolve server {}:'
    - 'could not resolve address for {}:'
  cause: 'the server''s name {} does not resolve where the mount is made'
  remedy: 'A node does not use the cluster''s DNS. Use an address or a name that the node resolves, or give the node plugin dnsPolicy: ClusterFirstWithHostNet.'
  source: mount.nfs, mount.cifs
  sample: 'Output: mount.nfs: Failed to resolve server nfs.storage.svc.cluster.local: Name or service not known'

- name: nfs-unreachable
  code: StorageUnavailable
  match:
    - 'mount.nfs*: Connection timed out'
    - 'mount.nfs*: Connection refused'
    - 'mount.nfs*: No route to host'
    - 'mount.nfs*: Network is unreachable'
    - 'mount.nfs*: Connection reset'
    - 'mount.nfs*: portmap query failed'
    - 'mount.nfs*: * RPC Error'
  cause: 'the NFS server cannot be reached: it is down, its address is wrong, or a firewall blocks it'
  remedy: Check the server and its address, and open TCP 2049 to the nodes; NFSv3 also needs 111 and mountd's port.
  source: mount.nfs
  sample: 'Output: mount.nfs: Connection timed out'

- name: smb-denied
  code: StorageAccessDenied
  match:
    - mount error(13)
    - STATUS_LOGON_FAILURE
    - user name or password is incorrect
    - mount error(126)
    - mount error(127)
    - mount error(128)
    - username specified with no parameter
  cause: 'the SMB server refuses the login: most likely the user, password or account key in the Secret is wrong or was rotated, or a firewall rule excludes the node'
  remedy: Correct the Secret, with its domain, and check the share's permissions and the storage account's network rules.
  source: mount.cifs
  sample: 'Output: mount error(13): Permission denied'

- name: smb-two-users
  code: VolumeMisconfigured
  stages: [mount]
  match:
    - Multiple connections to a server or shared resource by the same user
  cause: Windows on {node} is already connected to that SMB server as another user
  remedy: Use one account for all of that server's volumes, or give the server a second DNS name for the other account.
  source: Windows
  sample: 'NewSmbGlobalMapping failed: Multiple connections to a server or shared resource by the same user, using more than one user name, are not allowed.'

- name: smb-no-share
  code: VolumeMisconfigured
  match:
    - mount error(2)
    - mount error(6)
    - BAD_NETWORK_NAME
  cause: the SMB share or its subdirectory most likely does not exist
  remedy: Correct the share's name or create it. If it exists, check that the node may reach it, and that it is not a FIPS node.
  source: mount.cifs
  sample: 'Output: mount error(2): No such file or directory'

- name: smb-dialect
  code: VolumeMisconfigured
  match:
    - mount error(95)
    - mount error(22)
    - mount error(79)
  cause: the SMB server or the node does not support a mount option, most likely the protocol's version
  remedy: Set vers= in the mountOptions to one that the server offers, such as 3.0, and check the other options against dmesg on the node.
  source: mount.cifs
  sample: 'Output: mount error(95): Operation not supported'

- name: smb-unreachable
  code: StorageUnavailable
  match:
    - mount error(110)
    - mount error(111)
    - mount error(112)
    - mount error(113)
    - mount error(115)
    - mount error(101)
    - Unable to find suitable address
  cause: the SMB server cannot be reached on port 445, or drops the version of SMB that is offered
  remedy: Check the server's address and the firewalls on the way to TCP 445, and set vers= to a version that it offers.
  source: mount.cifs
  sample: 'Output: mount error(115): Operation now in progress'

- name: iscsi-tools
  code: NodeMisconfigured
  match:
    - 'iscsiadm: not found'
    - 'iscsiadm: command not found'
    - 'iscsiadm: No such file'
    - '"iscsiadm": executable file not found'
    - failed to execute iscsiadm
    - can't execute 'iscsiadm'
    - failed to run command 'iscsiadm'
    - Initiatorname required
    - failed to find iscsid
    - can not connect to iSCSI daemon
    - Could not connect to iscsid
    - iscsid is not running
    - 'iSCSI discovery: exit status 20'
    - open-iscsi tools not found
    - initiatorname.iscsi * no such file
    - iSCSI driver not found
    - unknown initiator
    - no IQN
    - no 0 initiator
  cause: 'open-iscsi is not installed on {node}, or iscsid is not running there'
  remedy: Install open-iscsi or iscsi-initiator-utils, start iscsid, and restart the driver's node plugin.
  source: iscsiadm
  sample: 'iscsiadm: can not connect to iSCSI daemon (111)!'

- name: iscsi-denied
  code: StorageAccessDenied
  match:
    - iSCSI login failed due to authorization failure
    - Login authentication failed
    - non-retryable iSCSI login failure
    - iscsi * exit status 24
  cause: the iSCSI target refuses the node's login
  remedy: Check the CHAP secret, and that the target admits the node's initiator name, which must differ between nodes.
  source: iscsiadm
  sample: 'iscsiadm: initiator reported error (24 - iSCSI login failed due to authorization failure)'

- name: iscsi-unreachable
  code: StorageUnavailable
  stages: [mount, attach]
  match:
    - 'iscsiadm: * connection timed out'
    - 'iscsiadm: cannot make connection'
    - 'iscsiadm: No portals found'
    - 'iscsiadm: Could not log'
    - iscsi login failed
    - Failed to login with target
    - failed to get any path for iscsi disk
    - failed to sendtargets to portal
    - could not run iSCSI discovery
    - Login to iSCSI target failed
    - unable to attach any iscsi devices
    - 'iscsiadm: No records found'
  cause: 'the node cannot log in to the iSCSI target: most likely the portal cannot be reached, or offers it no target'
  remedy: Check the way from the node to the portal on TCP 3260, the target's name, and that the target admits the node's initiator.
  source: iscsiadm, the kubelet, Trident
  sample: 'failed to get any path for iscsi disk, last err seen: iscsiadm: cannot make connection to 10.0.0.9: No route to host'

- name: multipath-required
  code: NodeMisconfigured
  stages: [mount]
  match:
    - multipathd is not running
    - find_multipaths
    - multipath device not found
    - could not find multipath device
  cause: 'the driver needs multipathd on {node}, with find_multipaths set to no'
  remedy: Install and start multipathd with the configuration in the driver's documentation.
  source: Trident, other iSCSI drivers
  sample: 'failed to stage volume: multipathd is not running'

- name: nvme-module
  code: NodeMisconfigured
  match:
    - '/dev/nvme-fabrics'
    - nvme_tcp * not
    - nvme-tcp * not
  cause: '{node} cannot connect over NVMe: most likely the nvme_tcp module is not loaded, or the target cannot be reached'
  remedy: Load nvme_tcp on the nodes, and check the way to the target's port.
  source: nvme-cli, Mayastor
  sample: 'Failed to open /dev/nvme-fabrics: No such file or directory'
