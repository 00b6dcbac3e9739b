.PHONY: e2e

# docs/e2e.md has the flags; so does `make e2e E2E_FLAGS=-help`.
e2e:
	@scripts/debian-tools.sh e2e containerd runc busybox-static e2fsprogs iproute2 mount util-linux postgresql
	@scripts/tools.sh plane
	@go build -ldflags='-s -w' -o bin/lab/e2e ./test/e2e
	@exec bin/lab/e2e $(E2E_FLAGS)
