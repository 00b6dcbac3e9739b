# shellcheck shell=bash disable=SC2154
# The part of tools.sh that gets programs from their projects' own releases.

download() {
	local url=https://$1
	[ -z "${TOOLS_MIRROR:-}" ] || url=${TOOLS_MIRROR%/}/$1
	curl --fail --silent --show-error --location --retry 3 --connect-timeout 20 --output "$2" "$url" ||
		fail "cannot download $url: install micromamba, or name a folder with the programs in TOOLS_FROM"
}

# fetch FOLDER FILE SUMS downloads a file, checks it, and unpacks it if it is an
# archive. SUMS holds a bare checksum, or lines of checksum and file name.
fetch() {
	local want got
	download "$1/$2" "$2"
	download "$1/$3" sums
	want=$(awk -v file="$2" 'NF == 1 || $2 == file || $2 == "*" file { print $1; exit }' sums)
	got=$(if command -v sha256sum >/dev/null; then sha256sum "$2"; else shasum -a 256 "$2"; fi)
	[ "${got%% *}" = "$want" ] || fail "$2 does not match its published checksum, so it was not installed"
	case $2 in
	*.tar.gz) tar -xzf "$2" ;;
	*.zip) unzip -qo "$2" ;;
	esac
}

# from_releases GROUP PREFIX
from_releases() (
	os=$(go env GOHOSTOS) arch=$(go env GOHOSTARCH) prefix=$2 bin=$2/bin
	mkdir -p "$bin" "$prefix/work"
	trap 'rm -rf "$prefix/work"' EXIT
	cd "$prefix/work"
	"release_$1"
	chmod +x "$bin"/*
)

release_plane() {
	local program kind=tar.gz release=dl.k8s.io/release/v$kubernetes
	local servers="kube-apiserver kube-controller-manager kube-scheduler" ready=kubectl
	[ "$os" = linux ] || kind=zip
	fetch "github.com/etcd-io/etcd/releases/download/v$etcd" "etcd-v$etcd-$os-$arch.$kind" SHA256SUMS
	mv "etcd-v$etcd-$os-$arch/etcd" "$bin"

	[ "$os" != linux ] || ready="kubectl $servers"
	for program in $ready; do
		fetch "$release/bin/$os/$arch" "$program" "$program.sha256"
		mv "$program" "$bin"
	done
	[ "$os" != linux ] || return 0

	say "Kubernetes publishes its servers for Linux only: building them from its source release"
	fetch "$release" kubernetes-src.tar.gz kubernetes-src.tar.gz.sha256
	for program in $servers; do
		go build -buildvcs=false -ldflags "-X k8s.io/component-base/version.gitVersion=v$kubernetes" -o "$bin/$program" "./cmd/$program"
	done
}

release_helm() {
	local archive=helm-v$helm-$os-$arch.tar.gz
	fetch get.helm.sh "$archive" "$archive.sha256sum"
	mv "$os-$arch/helm" "$bin"
}

release_prometheus() {
	local name=prometheus-$prometheus.$os-$arch
	fetch "github.com/prometheus/prometheus/releases/download/v$prometheus" "$name.tar.gz" sha256sums.txt
	mv "$name/prometheus" "$bin"
}

release_lint() {
	local name=golangci-lint-$golangci
	fetch "github.com/golangci/golangci-lint/releases/download/v$golangci" "$name-$os-$arch.tar.gz" "$name-checksums.txt"
	mv "$name-$os-$arch/golangci-lint" "$bin"
}

release_release() {
	fetch "github.com/rhysd/actionlint/releases/download/v$actionlint" "actionlint_${actionlint}_${os}_$arch.tar.gz" "actionlint_${actionlint}_checksums.txt"
	fetch "github.com/anchore/syft/releases/download/v$syft" "syft_${syft}_${os}_$arch.tar.gz" "syft_${syft}_checksums.txt"
	mv actionlint syft "$bin"
}

release_moto() {
	python3 -m venv "$prefix" || fail "moto needs python3 with its venv module, or micromamba"
	"$bin/pip" install --quiet "moto[server]==$moto"
}

release_tofu() {
	fetch "github.com/opentofu/opentofu/releases/download/v$tofu" "tofu_${tofu}_${os}_$arch.tar.gz" "tofu_${tofu}_SHA256SUMS"
	mv tofu "$bin"
	release_provider terraform-provider-aws "$aws_provider"
	release_provider terraform-provider-google "$google_provider"
}

release_provider() {
	fetch "releases.hashicorp.com/$1/$2" "$1_$2_${os}_$arch.zip" "$1_$2_SHA256SUMS"
	mv "$1"_v* "$bin/$1"
}
