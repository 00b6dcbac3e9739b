package sim

import (
	"flag"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

var (
	histories = flag.Uint64("histories", 2000, "how many histories to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	survey    = flag.Bool("survey", false, "go on after a failure, and count the failures by kind")
)

// inBubble runs f on a fake clock.
func inBubble(t *testing.T, f func(*testing.T)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Minute) // for requests that their senders have given up
		f(t)
	})
}

func play(t *testing.T, h history, traced bool) (w *world) {
	inBubble(t, func(*testing.T) { w = h.play(traced) })
	return w
}

func explain(t *testing.T, h history, failed *world) string {
	small := h.shrink(func(h history) bool { return slices.Contains(play(t, h, false).kinds, failed.kinds[0]) })
	trace := play(t, small, true).trace
	if i := slices.IndexFunc(trace, func(line string) bool { return strings.Contains(line, "VIOLATION") }); i >= 0 {
		trace = trace[:i+1]
	}
	return fmt.Sprintf("seed %d: %s\nReplay it with: make replay SEED=%[1]d\nShrunk from %[3]d steps to %d:\n%s%s",
		h.Seed, failed.violations[0], len(h.faults), len(small.faults), small, strings.Join(trace, "\n"))
}

func TestHistories(t *testing.T) {
	var (
		next   atomic.Uint64
		mu     sync.Mutex
		counts = map[string]int{}
		failed = map[string][]uint64{}
	)
	t.Run("seeds", func(t *testing.T) {
		for worker := range runtime.GOMAXPROCS(0) {
			t.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				for n := next.Add(1); n <= *histories; n = next.Add(1) {
					h := draw(*firstSeed + n - 1)
					w := play(t, h, false)
					mu.Lock()
					counts["histories"]++
					for name, count := range w.counts {
						counts[name] += count
					}
					if len(w.kinds) > 0 {
						failed[w.kinds[0]] = append(failed[w.kinds[0]], h.Seed)
					}
					mu.Unlock()
					if len(w.kinds) > 0 && !*survey {
						next.Store(*histories)
						t.Fatal(explain(t, h, w))
					}
				}
			})
		}
	})
	if t.Failed() {
		return
	}
	for kind, seeds := range failed {
		t.Errorf("%d histories fail with %q, among them %v", len(seeds), kind, seeds[:min(len(seeds), 20)])
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%8d %s", counts[name], name)
	}
}
