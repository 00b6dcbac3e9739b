#!/usr/bin/env bash
# Usage: scripts/openstack.sh COMMAND [ARGUMENT]...
#
# Runs a command beside a real OpenStack, in namespaces of their own. The only
# network there is a loopback, the host's root is read-only, and
# the kernel ends every process when this script ends, however it ends.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd -P)
tools=$(cd "$checkout/.tools/openstack" 2>/dev/null && pwd -P) || tools=
fail() { echo "openstack: $*" >&2 && exit 1; }
[ $# -gt 0 ] || fail "usage: scripts/openstack.sh COMMAND [ARGUMENT]..."
[ -f "$tools/packages" ] || fail "the packages are missing: run make openstack"

if [ $$ != 1 ] || [ -z "${UNMOOR_OPENSTACK:-}" ]; then
	# The first process of a PID namespace ignores Ctrl-C, but unshare does not, and takes it along.
	exec env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin UNMOOR_OPENSTACK=/run setpriv --pdeathsig KILL \
		unshare --map-root-user --net --pid --mount --uts --ipc --mount-proc --kill-child "$0" "$@"
fi

mount -t tmpfs tmpfs /run
mount -t tmpfs tmpfs /dev/shm
# These names let the configuration be plain files. Python's bytecode is worth keeping.
mkdir -p /run/{debian,stack,bytecode,log,bin} "$tools/bytecode"
mount --bind -o ro "$tools/root" /run/debian
mount --bind -o ro "$checkout/test/openstack/stack" /run/stack
mount --bind "$tools/bytecode" /run/bytecode
mount -o remount,bind,ro /
hostname localhost
libraries=/run/debian/usr/lib/$(uname -m)-linux-gnu
export HOME=/run TMPDIR=/run LANG=C.UTF-8 PATH=/run/bin:$PATH:/run/debian/usr/bin:/run/debian/bin LD_LIBRARY_PATH=$libraries
ip link set lo up

# shellcheck source=test/openstack/stack/start.sh
. /run/stack/start.sh
"$@" || {
	status=$?
	grep -H ' \(ERROR\|CRITICAL\) .*\[' /run/log/* | tail -n 20 >&2 || true
	exit $status
}
