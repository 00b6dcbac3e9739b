package sim

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/klog/v2"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
)

var (
	histories = flag.Uint64("histories", 2000, "how many histories to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	fresh     = flag.Bool("fresh", false, "start from a random seed, in place of -seed")
	story     = flag.Bool("story", false, "print each history and its trace")
	shrinks   = flag.Bool("shrink", true, "shrink a history that fails, and print its trace")
	survey    = flag.Bool("survey", false, "go on after a failure, and count the failures by kind")
)

func TestMain(m *testing.M) {
	// client-go paces its errors by one global time, which would mix the real clock
	// with the fake ones and sleep for decades.
	utilruntime.ErrorHandlers = nil
	klog.SetLogger(logr.Discard())
	// Go starts a goroutine with a stack of the average size, and growing the engine's
	// many short-lived ones took a tenth of a soak. These raise the average.
	for range 400 {
		go parkDeep(14)
	}
	m.Run()
}

func parkDeep(kilobytes int) byte {
	var frame [1000]byte
	if frame[kilobytes] = 1; kilobytes == 0 {
		select {}
	}
	return parkDeep(kilobytes-1) + frame[kilobytes/2]
}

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
	if !*shrinks {
		return fmt.Sprintf("seed %d: %s", h.Seed, failed.violations[0])
	}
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
	if *fresh {
		*firstSeed = 1<<20 + rand.Uint64N(1<<40)
		// A log would show only at the end, and a long run may be cut short.
		fmt.Println("first seed:", *firstSeed)
	}
	t.Run("seeds", func(t *testing.T) {
		for worker := range runtime.GOMAXPROCS(0) {
			t.Run(fmt.Sprint(worker), func(t *testing.T) {
				t.Parallel()
				for n := next.Add(1); n <= *histories; n = next.Add(1) {
					h := draw(*firstSeed + n - 1)
					w := play(t, h, *story)
					if *story {
						t.Log(h, strings.Join(w.trace, "\n"))
					}
					mu.Lock()
					counts["histories"]++
					for name, count := range w.counts {
						counts[name] += count
					}
					if len(w.kinds) > 0 {
						failed[w.kinds[0]] = append(failed[w.kinds[0]], h.Seed)
					}
					mu.Unlock()
					if len(w.kinds) > 0 && *survey {
						fmt.Printf("seed %d: %s\n", h.Seed, w.violations[0])
					} else if len(w.kinds) > 0 {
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
	if *histories >= 2000 {
		checkReach(t, counts)
	}
}

// checkReach fails if the histories have become too tame to show anything.
func checkReach(t *testing.T, counts map[string]int) {
	for _, kind := range append(everyWrite(t), "crash") {
		if counts[string(kind)] == 0 {
			t.Errorf("no history reaches %s", kind)
		}
	}
	down := 0
	for name, count := range counts {
		if strings.HasPrefix(name, "pod stays down") {
			down += count
		}
	}
	if down*6 > counts["pod runs"] {
		t.Errorf("%d pods are excused from running, and only %d run", down, counts["pod runs"])
	}
}

// everyWrite reads the action types from their source, so that a new one cannot
// be forgotten. UnpinClaim is left out: no claim here is unbound.
func everyWrite(t *testing.T) []report.ActionType {
	source, err := os.ReadFile("../../shared/report/action.go")
	if err != nil {
		t.Fatal(err)
	}
	all := []report.ActionType{failPod, claimDetach, noteFence, leaveEvent, setSettings}
	for _, match := range regexp.MustCompile(`ActionType = "(\w+)"`).FindAllSubmatch(source, -1) {
		if kind := report.ActionType(match[1]); kind != report.UnpinClaim {
			all = append(all, kind)
		}
	}
	return all
}

// Go may still order two goroutines that wake at one instant either way, so a
// few histories differ in the order of their writes.
func TestHistoriesReplay(t *testing.T) {
	const seeds = 100
	var differing []uint64
	for seed := range uint64(seeds) {
		first, second := play(t, draw(seed), true), play(t, draw(seed), true)
		if !slices.Equal(first.trace, second.trace) {
			differing = append(differing, seed)
		}
	}
	if t.Log("differing:", differing); len(differing) > seeds/10 {
		t.Errorf("these seeds do not replay: %v", differing)
	}
}

func TestShrinkingKeepsOnlyWhatTheFailureNeeds(t *testing.T) {
	h := history{setup: plain, faults: []fault{{Kind: cloudLags, For: time.Minute}, {Kind: stop}, {Kind: deleteNode}, {Kind: signal, Signal: events.Sweep}, {Kind: restartKubelet, Target: 1}}}
	small := h.shrink(func(h history) bool { return play(t, h, false).counts[string(report.DeleteAttachment)] > 0 })
	if want := []fault{{Kind: stop}, {Kind: deleteNode}}; !slices.Equal(small.faults, want) {
		t.Errorf("shrunk to\n%s", small)
	}
}
