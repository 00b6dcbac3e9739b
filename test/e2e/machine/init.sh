# The first process of a machine, in namespaces of its own. Its arguments are
# the machine's folder, the folder that all machines share, and the kubelet's flags.
set -eu
[ $$ = 1 ] || { echo "not in a new namespace" && exit 1; }
dir=$1 shared=$2
shift 2

# First, or the mounts below would show outside.
mount --make-rprivate /
mount -t proc proc /proc
busybox hostname "$NAME"

mount -t tmpfs -o mode=755 dev /dev
# The kubelet reads kmsg, and must not get the host's.
for device in null:1:3 zero:1:5 full:1:7 random:1:8 urandom:1:9 tty:5:0 kmsg:1:3; do
	numbers=${device#*:}
	mknod -m 666 "/dev/${device%%:*}" c "${numbers%:*}" "${numbers#*:}"
done
mkdir -p /dev/pts /dev/shm /dev/mqueue /dev/disk/by-id
touch /dev/termination-log
mount -t devpts -o newinstance,ptmxmode=0666 devpts /dev/pts
ln -s pts/ptmx /dev/ptmx
mount -t tmpfs shm /dev/shm
mount -t mqueue mqueue /dev/mqueue
mount --bind "$dir/disks" /dev/disk/by-id

# The kubelet would set these sysctls on the host. It finds them set already,
# in files laid over a /proc/sys that it cannot write to.
cat /proc/sys/kernel/random/uuid >"$dir/boot_id"
mount --bind /proc/sys /proc/sys
mount -o remount,bind,ro /proc/sys
mount --bind "$dir/boot_id" /proc/sys/kernel/random/boot_id
mkdir -p "$dir/sysctl"
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	file=$dir/sysctl/$(basename "${setting%=*}")
	echo "${setting#*=}" >"$file"
	mount --bind "$file" "/proc/sys/${setting%=*}"
done

# runc takes every hierarchy that it finds mounted, even under another mount.
while umount --lazy /sys 2>/dev/null; do :; done
mount -t sysfs sysfs /sys
mount -o remount,bind,ro /sys
mount -t tmpfs cgroups /sys/fs/cgroup
for controller in $JOINED; do
	mkdir "/sys/fs/cgroup/$controller"
	mount -t cgroup -o "$controller" cgroup "/sys/fs/cgroup/$controller"
done

mkdir -p "$dir/lib/shared" "$dir/log"
mount --rbind "$shared" "$dir/lib/shared"
mount --bind "$dir/log" /var/log
[ ! -e /etc/machine-id ] || mount --bind "$dir/lib/machine-id" /etc/machine-id
mount --rbind "$dir/lib" /var/lib
export PATH="$MACHINE_PATH" LD_LIBRARY_PATH="$MACHINE_LIBRARIES" TMPDIR=/run HOME=/run
mount -t tmpfs run /run
# Without "bind" this would make the file system read-only for the host too.
mount -o remount,bind,ro /
mount --make-rshared /
cd /

ip link set lo up
ip address add "$CONTROL_ADDRESS/24" dev control
ip address add "$CLIENT_ADDRESS/24" dev client
ip link set control up
ip link set client up
[ -z "$(ip route show default)" ] || { echo "this machine has a route out" && exit 1; }

containerd --config /var/lib/shared/containerd.toml >>/var/log/containerd.log 2>&1 &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.1; done
if [ ! -e /var/lib/imported ]; then
	for image in /var/lib/shared/*.tar; do
		ctr --connect-timeout 2m --namespace k8s.io images import "$image"
	done
	touch /var/lib/imported
fi

# The kubelet alone sees the other controllers, and read-only. runc never does,
# so no process leaves the caller's limits on CPU and memory.
with_more_cgroups='
	mount --make-private /sys/fs/cgroup
	for controller in $SHOWN; do
		mkdir -p /sys/fs/cgroup/$controller
		mount -t cgroup -o $controller cgroup /sys/fs/cgroup/$controller
		mount -o remount,bind,ro /sys/fs/cgroup/$controller
	done
	exec "$@"'
while :; do
	unshare --mount --propagation unchanged sh -ec "$with_more_cgroups" sh /var/lib/shared/kubelet \
		--config=/var/lib/shared/kubelet.yaml --kubeconfig=/var/lib/kubeconfig "$@" || sleep 1
done
