# Static binaries, and one build cache for builds, tests and packages.
export CGO_ENABLED := 0

.PHONY: build tools test test-fast test-race lint demo

build:
	go build -o bin/unmoor ./cmd/unmoor

# scripts/tools.sh says where the programs come from, and how to use your own.
tools:
	@scripts/tools.sh

# Tests mostly wait on timers, so more packages run at once than there are cores.
# They also build and run programs, which Go's cache of results cannot see.
test:
	@scripts/tools.sh plane helm prometheus moto tofu
	go test -count=1 -p 3 -timeout 30m ./...

# These need no tool, but for the one test that runs moto.
FAST = ./events/... ./shared/... ./providers/... ./internal/... ./functions/relay ./functions/schedule ./functions/subscriber \
	./test/cost ./test/imports ./test/scheduling

test-fast:
	go test -skip 'OnMoto$$' $(FAST)
	go test ./test/sim -histories 100

# The race detector needs cgo, and so a C compiler. The Lambda and the Cloud Run function are
# tested as built programs, into which it cannot see.
test-race:
	CGO_ENABLED=1 go test -race -count=1 -p 2 -timeout 20m -skip 'OnMoto$$' ./shared/... ./providers/... \
		./functions/relay ./functions/schedule ./functions/subscriber ./internal/app/... ./internal/command/service ./test/scheduling
	CGO_ENABLED=1 go test -race -count=1 -timeout 20m ./test/sim -histories 100

# The linter caches findings with their paths, so a cache shared with another checkout misses nolint lines.
lint:
	@scripts/tools.sh lint
	GOLANGCI_LINT_CACHE='$(CURDIR)/.tools/lint-cache' .tools/bin/golangci-lint run --allow-serial-runners

demo:
	@scripts/tools.sh plane
	@go build -o bin/lab/demo ./test/demo
	@bin/lab/demo $(DEMO_FLAGS)

include $(wildcard scripts/*.mk)
