#!/usr/bin/env bash
# Usage: scripts/tools.sh [plane|helm|prometheus|moto|tofu|lint|release]...
#
# Links the programs of these groups, by default all, into .tools/bin. Each group
# comes from the first source that has it:
#   1. TOOLS_FROM, folders of your own, separated by colons
#   2. conda-forge, if micromamba, mamba or conda is installed and TOOLS_CONDA is not "no"
#   3. the projects' own releases, checked against their published checksums;
#      with TOOLS_MIRROR set, https://HOST/PATH is read from TOOLS_MIRROR/HOST/PATH
set -euo pipefail

kubernetes=1.34.3 helm=4.2.0 golangci=2.12.2 moto=5.1.22 actionlint=1.7.12 syft=1.44.0
tofu=1.11.5 aws_provider=6.46.0 google_provider=7.33.0
# conda-forge has no etcd after 3.4.
etcd_conda=3.4.16 etcd=3.6.5
# Nor a Prometheus after this one.
prometheus=2.34.0

scripts=$(cd "$(dirname "$0")" && pwd)
tools=$(dirname "$scripts")/.tools
# shellcheck source=scripts/tools-releases.sh
. "$scripts/tools-releases.sh"

say() { echo "tools: $*" >&2; }
fail() { say "$@" && exit 1; }

describe() {
	case $1 in
	plane)
		programs="etcd kube-apiserver kube-controller-manager kube-scheduler kubectl"
		packages="kubernetes-server=$kubernetes kubernetes-client=$kubernetes etcd=$etcd_conda"
		;;
	helm) programs=helm packages="kubernetes-helm=$helm" ;;
	prometheus) programs=prometheus packages="prometheus=$prometheus" ;;
	lint) programs=golangci-lint packages="golangci-lint=$golangci" ;;
	release) programs="actionlint syft" packages="actionlint=$actionlint syft=$syft" ;;
	moto) programs=moto_server packages="moto=$moto flask flask-cors jsonpath-ng" ;;
	tofu)
		programs="tofu terraform-provider-aws terraform-provider-google"
		packages="opentofu=$tofu terraform-provider-aws=$aws_provider terraform-provider-google=$google_provider"
		;;
	*) fail "no group is called '$1': choose from plane, helm, prometheus, moto, tofu, lint and release" ;;
	esac
}

# locate PROGRAM FOLDERS prints the first match. Providers carry their version in their name.
locate() {
	local folders folder path
	IFS=: read -ra folders <<<"$2"
	for folder in "${folders[@]}"; do
		for path in "$folder/$1" "$folder/bin/$1" "$folder/$1"_v* "$folder"/plugins/*/*/*/*/*/"$1"_v*; do
			if [ -f "$path" ] && [ -x "$path" ]; then
				echo "$(cd "$(dirname "$path")" && pwd)/$(basename "$path")"
				return
			fi
		done
	done
	return 1
}

# missing FOLDERS prints the group's programs that are not there.
missing() {
	local program
	for program in $programs; do
		locate "$program" "$1" >/dev/null || printf ' %s' "$program"
	done
}

link_from() {
	local program path
	for program in $programs; do
		path=$(locate "$program" "$1") || fail "$program is not in $1"
		[ "$path" = "$tools/bin/$program" ] || ln -sf "$path" "$tools/bin/$program"
	done
}

from_conda() {
	local conda
	[ "${TOOLS_CONDA:-}" != no ] || return 1
	conda=$(command -v micromamba || command -v mamba || command -v conda) || return 1
	say "installing $packages from conda-forge"
	# shellcheck disable=SC2086
	"$conda" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge $packages >&2 && return
	say "conda-forge did not provide them"
	rm -rf "$1"
	return 1
}

install_group() {
	local prefix=$tools/$1 stamp=$tools/$1.versions
	describe "$1"
	if [ -n "${TOOLS_FROM:-}" ]; then
		if [ -z "$(missing "$TOOLS_FROM")" ]; then
			link_from "$TOOLS_FROM"
			rm -f "$stamp"
			return
		fi
		say "TOOLS_FROM ($TOOLS_FROM) lacks$(missing "$TOOLS_FROM")"
	fi
	# Programs without a stamp are the user's own, and stay whatever is pinned.
	if [ -z "$(missing "$tools/bin")" ] && { [ ! -f "$stamp" ] || [ "$(cat "$stamp")" = "$packages" ]; }; then
		return
	fi
	echo unfinished >"$stamp"
	rm -rf "$prefix"
	if ! from_conda "$prefix"; then
		say "getting $programs from the official releases"
		from_releases "$1" "$prefix"
	fi
	link_from "$prefix"
	echo "$packages" >"$stamp"
}

[ $# -gt 0 ] || set -- plane helm prometheus moto tofu lint release
mkdir -p "$tools/bin"
for group; do
	install_group "$group"
done
