#!/usr/bin/env bash
# Usage: scripts/debian-tools.sh NAME PACKAGE...
#
# Unpacks Debian's packages into .tools/NAME/root. apt keeps its lists and downloads
# in a folder of ours, and nothing is installed, so the host is unchanged.
set -euo pipefail

name=$1 packages=${*:2}
tools=$(cd "$(dirname "$0")/.." && pwd)/.tools/$name

fail() { echo "$name: $*" >&2 && exit 1; }
[ "$(id -u)" = 0 ] || fail "this needs root, to make namespaces and mounts: run sudo make $name"

# Checkouts may share .tools, so one installs while the others wait.
mkdir -p "$tools"
exec 9<"$tools"
flock 9
[ "$(cat "$tools/packages" 2>/dev/null)" != "$packages" ] || exit 0
command -v apt-get >/dev/null || fail "$packages come from Debian, and this host has no apt-get"

echo "$name: unpacking $packages into .tools/$name" >&2
rm -rf "$tools/packages" "$tools/root" "$tools/apt"
mkdir -p "$tools/root" "$tools"/apt/{lists,archives}/partial
# apt.conf.d is read after APT_CONFIG and before options, so its hooks, which
# write to the host, can only be cleared in a file given with -c.
cat >"$tools/apt/apt.conf" <<END
Dir::State::Lists "$tools/apt/lists";
Dir::State::extended_states "$tools/apt/extended_states";
Dir::Cache "$tools/apt";
Dir::Log "$tools/apt";
Debug::NoLocking "true";
APT::Sandbox::User "root";
Acquire::Retries "3";
#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
END
config=(-c "$tools/apt/apt.conf" -qq)

# A third party's source may be out of reach. If Debian's is, the download fails.
apt-get "${config[@]}" update || true
# The package postgresql only depends on the current server, which is what has to be fetched.
[[ $(apt-cache "${config[@]}" depends postgresql) =~ postgresql-[0-9]+ ]] || fail "apt knows no PostgreSQL: check its sources"
server=${BASH_REMATCH[0]}
# This also brings the libraries that the host lacks.
# shellcheck disable=SC2086
apt-get "${config[@]}" install --download-only --reinstall --no-install-recommends ${packages/postgresql/$server}
for package in "$tools"/apt/archives/*.deb; do
	dpkg -x "$package" "$tools/root"
done
rm -rf "$tools/apt"
echo "$packages" >"$tools/packages"
