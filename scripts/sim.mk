# docs/simulation.md describes these targets.
HISTORIES ?= 100000
SEED ?= 1

.PHONY: soak replay mutants

soak:
	GOGC=400 go test -count=1 -timeout 0 -v -run '^TestHistories$$' ./internal/lab/sim -histories $(HISTORIES) -seed $(SEED)

replay:
	go test -count=1 -v -run '^TestHistories$$' ./internal/lab/sim -histories 1 -seed $(SEED) -story

mutants:
	go run ./internal/lab/sim/mutants $(MUTANTS)
