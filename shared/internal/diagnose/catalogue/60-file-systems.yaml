# mount, fsck, mkfs and the kernel.

- name: fsck
  code: FilesystemDamaged
  risky: true
  match:
    - '''fsck'' found errors'
    - UNEXPECTED INCONSISTENCY
    - Structure needs cleaning
    - run xfs_repair
    - can't read superblock
    - Bad magic number in super-block
    - Metadata corruption detected
    - 'system call failed: Bad message'
  cause: the file system is damaged beyond what is mended by itself
  remedy: Stop the pod, attach the volume where nothing mounts it, and repair it by hand with e2fsck or xfs_repair, or restore a backup.
  source: mount-utils, fsck, mount
  sample: '''fsck'' found errors on device /dev/sdb but could not correct them: /dev/sdb: UNEXPECTED INCONSISTENCY; RUN fsck MANUALLY.'

- name: resize-needs-fsck
  code: FilesystemDamaged
  risky: true
  match:
    - Permission denied to resize filesystem
    - Please run 'e2fsck -f
    - There are errors in the filesystem
  cause: the file system most likely has errors, so the kernel refuses to grow it, and the mount fails with the resize
  remedy: Stop the pod, attach the volume where nothing mounts it, and run e2fsck -f on it. The next mount then grows it.
  source: resize2fs
  sample: 'Expander.NodeExpand failed to expand the volume : resize2fs: Permission denied to resize filesystem'

- name: device-not-grown
  code: ResizeStuck
  stages: [resize, mount]
  match:
    - current volume size is less than expected
  cause: the disk has grown in the storage system, and {node} still sees its old size
  remedy: Have the node rescan the device, or move the pod so that the disk is attached afresh.
  source: the Cinder driver
  sample: 'current volume size is less than expected one: 10 < 20'

- name: ext4-32-bit
  code: ResizeStuck
  stages: [resize, mount]
  risky: true
  match:
    - too large to be expressed in 32 bits
  cause: the ext4 file system was made without the 64bit feature, and cannot pass 16 TiB
  remedy: Stop the pod, and convert it with `resize2fs -b`, or copy the data to a new volume.
  source: resize2fs
  sample: 'resize2fs: New size too large to be expressed in 32 bits'

- name: tools-too-old
  code: NodeMisconfigured
  match:
    - has unsupported feature
    - Get a newer version of e2fsck
    - unsupported optional features
    - Superblock has unknown
  cause: the file system has features that the node's kernel or the driver's tools are too old for; it is not damaged
  remedy: Run the pod on a node with a newer kernel, or upgrade the driver. Do not repair or format the volume.
  source: e2fsck, the kernel
  sample: '/dev/sdb has unsupported feature(s): FEATURE_C12 e2fsck: Get a newer version of e2fsck!'

- name: other-file-system
  code: VolumeMisconfigured
  match:
    - 'it already contains {}.'
    - 'already contains {},'
  cause: 'the disk already holds {}, which is not the fsType that the volume states'
  remedy: 'Set the volume''s fsType to what is on the disk, or name the partition. Do not format it: that destroys its data.'
  source: mount-utils
  sample: 'failed to mount the volume as "ext4", it already contains xfs. Mount error: mount failed: exit status 32'

- name: encrypted-or-foreign
  code: VolumeMisconfigured
  match:
    - unknown filesystem type 'crypto_LUKS'
    - unknown filesystem type 'LVM2_member'
    - No key available with this passphrase
    - missing passphrase for encrypted volume
    - luksOpen * failed
  cause: the disk is encrypted or holds LVM, and the driver has no passphrase for it, or the wrong one
  remedy: 'Give the volume the Secret with its original passphrase, as its nodeStageSecretRef or nodePublishSecretRef. Do not format it: that destroys its data.'
  source: mount, cryptsetup
  sample: 'Output: mount: /mnt: unknown filesystem type ''crypto_LUKS''.'

- name: claimed-by-multipath
  code: NodeMisconfigured
  stages: [mount]
  match:
    - unknown filesystem type 'mpath_member'
    - is apparently in use by the system
    - already mounted or mount point busy
    - already mounted or * busy
  cause: 'something on {node} has claimed the block device, most likely multipathd'
  remedy: If `multipath -ll` lists the device there, blacklist it in /etc/multipath.conf and restart multipathd. Otherwise look for an old mount of it with findmnt.
  source: mount, mke2fs
  sample: 'Output: mount: /mnt: /dev/sdc already mounted or mount point busy.'

- name: no-such-file-system
  code: NodeMisconfigured
  match:
    - 'unknown filesystem type ''{}'''
    - 'Module {} not found'
    - 'modprobe: ERROR: could not insert ''{}'''
  cause: 'the kernel on {node} has no support for {}'
  remedy: Install and load that kernel module or its client on every node, or correct the volume's fsType.
  source: mount, modprobe
  sample: 'Output: mount: /mnt: unknown filesystem type ''xfs''.'

- name: module-missing
  code: NodeMisconfigured
  match:
    - failed to load rbd kernel module
    - running modprobe args
    - 'mount.nfs*: No such device'
    - 'mount error: cifs filesystem not supported'
    - mount error(19)
    - modprobe failed
    - Required device-mapper target(s) not detected
    - ZFS modules are not loaded
    - Are the lustre modules loaded
  cause: '{node} lacks the kernel module that the volume needs, or the driver cannot load it'
  remedy: Install and load the module on every node, or use a node image that has it.
  source: modprobe, mount helpers
  sample: 'an error (exit status 1) occurred while running modprobe args: [rbd]'

- name: tool-missing
  code: NodeMisconfigured
  match:
    - 'exec: "{}": executable file not found'
  cause: 'the program {} is missing from the node or from the driver''s image'
  remedy: Install it, or use a type of file system or an image of the driver that has it.
  source: the drivers
  sample: 'format of disk "/dev/sdb" failed: exec: "mkfs.xfs": executable file not found in $PATH'

- name: duplicate-uuid
  code: VolumeMisconfigured
  stages: [mount]
  match:
    - duplicate UUID
    - 'Mounting arguments: -t xfs * wrong fs type, bad option'
  cause: 'the kernel refuses the XFS file system: most likely a clone of it is mounted on the same node, the kernel is older than the mkfs that made it, or a mount option is wrong'
  remedy: Read dmesg on the node. For a duplicate UUID add the mount option nouuid; for unknown features use a newer kernel. Do not format the volume.
  source: mount
  sample: "Mounting arguments: -t xfs -o defaults /dev/sdc /mnt\nOutput: mount: /mnt: wrong fs type, bad option, bad superblock on /dev/sdc"

- name: bad-option
  code: VolumeMisconfigured
  match:
    - an incorrect mount option was specified
    - Unknown parameter '
    - unrecognized mount option
    - invalid mount option
    - unknown mount option
    - unsupported mount option
    - does not support mount options
    - mount * unexpected argument '
    - mount * unknown flag
    - failed to apply fstab options
  cause: one of the volume's mountOptions is not valid for its file system
  remedy: Correct spec.mountOptions of the PersistentVolume, and of its StorageClass for later volumes. dmesg on the node names the option.
  source: mount helpers
  sample: 'Output: mount.nfs: an incorrect mount option was specified'

- name: wrong-fs-type
  code: VolumeMisconfigured
  match:
    - wrong fs type, bad option, bad superblock
  cause: 'the kernel refuses the mount: most likely a mount option or the fsType is wrong, and otherwise the file system is damaged'
  remedy: Read dmesg on the node, and correct the PersistentVolume's mountOptions or fsType. Never format it, and take a snapshot before any repair, which can lose data.
  source: mount
  sample: 'Output: mount: /mnt: wrong fs type, bad option, bad superblock on /dev/sdb, missing codepage or helper program, or other error.'

- name: read-only-blank
  code: VolumeMisconfigured
  stages: [mount]
  match:
    - cannot mount unformatted disk * read-only
    - failed to mount unformatted volume as read only
  cause: the volume is new and empty, and cannot be formatted because it is mounted read-only
  remedy: Mount it once for writing, or make it from a snapshot that has the data.
  source: mount-utils
  sample: cannot mount unformatted disk /dev/sdb as we are manipulating it in read-only mode

- name: too-small-to-format
  code: VolumeMisconfigured
  stages: [mount]
  match:
    - Filesystem must be larger than
    - too small, need at least
    - agsize * too small
    - Not enough space to build proposed filesystem
  cause: the volume is too small for its file system; XFS needs 300 MiB
  remedy: Ask for a larger volume, or use ext4.
  source: mkfs
  sample: 'format of disk "/dev/sdb" failed: Filesystem must be larger than 300MB.'

- name: stale-mount
  code: StorageUnavailable
  stages: [mount, use]
  match:
    - stale file handle
    - stale NFS file handle
    - transport endpoint is not connected
    - software caused connection abort
  cause: 'the mount on {node} is stale: its server has lost the export, or the FUSE process behind it died with the driver''s pod'
  remedy: Check that the export exists. Then stop the pods that use the volume on that node, unmount what is left of it there, and start them again.
  source: the kernel
  sample: 'stat /var/lib/kubelet/pods/1/mount: transport endpoint is not connected'

- name: no-device
  code: AttachmentRecordWrong
  passing: true
  stages: [mount]
  match:
    - Unable to find device path
    - 'stat /dev/*: no such file or directory'
    - Failed to find device path
    - special device /dev/* does not exist
    - failed to find disk on lun
    - could not find attached disk
    - Unable to find Device path for volume
    - device path * not found
    - Timed out waiting for device
    - error verifying GCE PD * is attached
    - no device found for
    - The file /dev/* does not exist and no size was specified
    - could not find device
    - failed to find device
    - device * does not exist on the node
    - VolumeDeviceNotFound
    - device not found with serial
  cause: 'Kubernetes has the volume as attached, and no device for it shows on {node}: most likely it was detached behind Kubernetes'' back or at a reboot, or udev has not linked it'
  remedy: Check in the storage system that the disk is on this machine. If it is not, move the pod to another node, or scale it to zero and back, so that it is attached afresh. If it is, run `udevadm trigger` there.
  source: the block drivers, mount
  sample: 'rpc error: code = Internal desc = Failed to find device path /dev/xvdaa. no device path for device "/dev/xvdaa" volume "vol-1" found'

- name: windows-proxy
  code: NodeMisconfigured
  match:
    - pipe\csi-proxy
  cause: CSI Proxy does not run on the Windows node, or is too old for the driver
  remedy: Install it there, or run the driver as a HostProcess container.
  source: the Windows node plugins
  sample: 'open \\.\pipe\csi-proxy-filesystem-v1: The system cannot find the file specified.'

- name: not-shared
  code: NodeMisconfigured
  stages: [mount, use]
  match:
    - is not a shared mount
    - is not a shared or slave mount
  cause: 'the kubelet''s directory on {node} is not a shared mount, which mount propagation needs'
  remedy: Run `mount --make-rshared /` there, and make that last across boots.
  source: the container runtime
  sample: path /var/lib/kubelet is mounted on / but it is not a shared mount

- name: kubelet-directory
  code: NodeMisconfigured
  stages: [mount]
  match:
    - staging path * does not exist
    - mount point /*kubelet* does not exist
    - special device /*kubelet* does not exist
    - 'mkdir /*kubelet*: no such file or directory'
    - 'lstat /*kubelet*: no such file or directory'
  cause: 'the driver does not find the kubelet''s path on {node}, most likely because it is set up for another kubelet directory'
  remedy: Set the driver's kubelet directory to the node's --root-dir, with Bidirectional propagation. If that is right, restart the kubelet and create the pod again.
  source: the drivers
  sample: 'Output: mount: /var/lib/k0s/kubelet/pods/1/mount: mount point /var/lib/k0s/kubelet/pods/1/mount does not exist.'

- name: leftover-directory
  code: NodeMisconfigured
  stages: [mount]
  match:
    - 'mkdir /*: file exists'
  cause: 'a broken mount from an earlier pod is left at the volume''s path on {node}'
  remedy: 'Unmount that path on the node, or drain and restart it. Do not delete files under it: they may be the volume''s own.'
  source: kubelet
  sample: 'kubernetes.io/csi: attacher.MountDevice failed to create dir "/var/lib/kubelet/plugins/x/globalmount":  mkdir /var/lib/kubelet/plugins/x/globalmount: file exists'

- name: io-error
  code: StorageUnavailable
  stages: [mount, use, resize]
  match:
    - input/output error
  cause: 'the volume gives I/O errors: its storage is failing or was cut off, or its file system is damaged'
  remedy: Read dmesg on the node and check the storage. Once that is well, stop the pod so that the volume is mounted afresh. Take a snapshot before any repair, which can lose data.
  source: the kernel
  sample: 'applyFSGroup failed for vol v1: readdirent /var/lib/kubelet/pods/1/mount: input/output error'

- name: volume-full
  code: StorageLimitReached
  stages: [use, mount]
  match:
    - no space left on device
    - disk quota exceeded
  cause: 'a file system is out of space or of inodes: most likely the volume''s, and otherwise the node''s own'
  remedy: See which with df and df -i. Expand the claim, if its class allows that, or free space.
  source: the kernel
  sample: No space left on device

- name: read-only
  code: StorageUnavailable
  stages: [use]
  match:
    - read-only file system
  cause: 'it writes to a read-only file system: most likely the kernel has remounted the volume after I/O errors, unless the pod itself mounts that path read-only'
  remedy: Check readOnly and readOnlyRootFilesystem in the pod, and dmesg on the node. After I/O errors, mend the storage, then stop the pod so that the volume is mounted afresh.
  source: the kernel
  sample: Read-only file system

- name: lost-and-found
  code: VolumeMisconfigured
  stages: [use]
  match:
    - lost+found
  cause: the program wants an empty directory, and the root of the volume has lost+found
  remedy: Keep its data in a subdirectory, with subPath or a setting such as PGDATA.
  source: databases
  sample: lost+found

- name: files-not-writable
  code: VolumeMisconfigured
  stages: [use]
  match:
    - permission denied
    - operation not permitted
  cause: most likely the container's user may not write to the volume, or change its owner
  remedy: Set fsGroup in the pod's securityContext. NFS and hostPath volumes ignore it, so set the owner there, and allow for root_squash and SELinux.
  source: the container
  sample: 'mkdir: Permission denied'
