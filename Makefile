# Static binaries, and one build cache for builds, tests and packages.
export CGO_ENABLED := 0

.PHONY: build tools test lint demo

build:
	go build -o bin/unmoor ./cmd/unmoor

# scripts/tools.sh says where the programs come from, and how to use your own.
tools:
	@scripts/tools.sh

# Tests mostly wait on timers, so more packages run at once than there are cores.
# They also build and run programs, which Go's cache of results cannot see.
test:
	@scripts/tools.sh plane helm moto tofu
	go test -count=1 -p 3 -timeout 20m ./...

# The linter caches findings with their paths, so a cache shared with another checkout misses nolint lines.
lint:
	@scripts/tools.sh lint
	GOLANGCI_LINT_CACHE='$(CURDIR)/.tools/lint-cache' .tools/bin/golangci-lint run --allow-serial-runners

demo:
	@scripts/tools.sh plane
	@go build -o bin/lab/demo ./internal/lab/demo
	@bin/lab/demo $(DEMO_FLAGS)

include $(wildcard scripts/*.mk)
