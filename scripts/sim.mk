# docs/simulation.md describes these targets.
HISTORIES ?= 100000

.PHONY: soak replay mutants

soak:
	GOGC=400 go test -count=1 -timeout 0 -v -run '^TestHistories$$' ./test/sim -histories $(HISTORIES) $(if $(SEED),-seed $(SEED),-fresh)

replay:
	go test -count=1 -v -run '^TestHistories$$' ./test/sim -histories 1 -seed $(or $(SEED),$(error Give the history's seed, as in: make replay SEED=2776)) -story

mutants:
	go run ./test/sim/mutants $(MUTANTS)
