.PHONY: bench

# docs/performance.md has the flags; so does `make bench BENCH_FLAGS=--help`.
bench:
	@scripts/tools.sh plane
	@go build -o bin/lab/bench ./test/bench
	@bin/lab/bench $(BENCH_FLAGS)
