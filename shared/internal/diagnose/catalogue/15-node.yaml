# Faults of the node itself. They come before the drivers, whose errors they resemble.

- name: systemd-scope
  code: NodeMisconfigured
  stages: [mount]
  match:
    - Failed to start transient scope unit
  cause: systemd on {node} cannot start the unit in which the kubelet mounts, most likely because leaked mount units have filled or slowed it
  remedy: Run `systemctl daemon-reexec` there, or drain and reboot the node. A newer systemd does not leak them.
  source: systemd-run
  sample: 'mount failed: exit status 1 Mounting command: systemd-run Mounting arguments: --scope -- mount -t nfs a:/b /c Output: Failed to start transient scope unit: Connection timed out'

- name: node-disk-full
  code: NodeMisconfigured
  stages: [mount]
  match:
    - 'vol_data.json: no space left on device'
    - failed to create dir * no space left on device
  cause: the disk that holds the kubelet's directory on {node} is out of space or of inodes. The volume is not at fault
  remedy: Free space on the node, for instance of old images and logs, or move the pod to another node.
  source: kubelet
  sample: 'mounter.SetUpAt failed to save volume info data: open /var/lib/kubelet/pods/1/volumes/kubernetes.io~csi/pv-1/vol_data.json: no space left on device'

- name: node-out-of-handles
  code: NodeMisconfigured
  stages: [mount]
  match:
    - too many open files
    - fork/exec * resource temporarily unavailable
    - fork/exec * cannot allocate memory
  cause: the kubelet or the node plugin on {node} has run out of open files, processes or memory
  remedy: Find what uses them up on the node, raise that limit, and restart the node plugin.
  source: the kernel
  sample: 'mount failed: fork/exec /usr/bin/mount: resource temporarily unavailable'

- name: no-loop-device
  code: NodeMisconfigured
  stages: [mount]
  match:
    - makeLoopDevice failed
    - losetup * failed
    - cannot find an unused loop device
  cause: the kubelet on {node} cannot make the loop device that a raw block volume needs
  remedy: Check that the node has the loop module, losetup and a free /dev/loop device. A kubelet in a container needs the host's /dev.
  source: kubelet
  sample: 'MapVolume.MapBlockVolume failed for volume "pv-1" : blkUtil.AttachFileDevice failed: makeLoopDevice failed for path /a: exit status 1'

- name: no-host-shell
  code: NodeMisconfigured
  stages: [mount]
  match:
    - 'chroot: */usr/bin/env*No such file'
  cause: the driver runs its tools on {node} through /usr/bin/env, which that node's image lacks, as Talos does
  remedy: Use the driver's settings or image for such a node, so that it finds iscsiadm where the node has it.
  source: chroot
  sample: "Failed to login with target, err: chroot: can't execute '/usr/bin/env': No such file or directory"

- name: wrong-architecture
  code: NodeMisconfigured
  stages: [provision, mount]
  match:
    - exec format error
  cause: a program of the driver was built for another CPU architecture than its node has
  remedy: Use an image of the driver for that architecture, or keep the driver and its pods on nodes that it supports.
  source: the kernel
  sample: 'fork/exec /bin/mount-helper: exec format error'

- name: clock-wrong
  code: StorageAccessDenied
  match:
    - Signature expired
    - Signature not yet current
    - RequestTimeTooSkewed
    - RequestExpired
  cause: the cloud takes the driver's request for expired, most likely because its node's clock is wrong, or its temporary credentials have run out
  remedy: Get time synchronisation working on the node that runs the driver, and restart the driver's pod.
  source: AWS, and object stores that sign requests as it does
  sample: 'could not create volume in EC2: RequestExpired: Request has expired.'
