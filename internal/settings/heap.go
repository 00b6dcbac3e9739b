package settings

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// roomyHeap is the size up to which the heap may double between collections, as usual.
	roomyHeap = 160 << 20
	// leastGrowth, in percent, keeps the collector from running without pause on a
	// cluster that needs more, as it would under a memory limit.
	leastGrowth = 15
)

// SpareMemory trades CPU time for memory once the heap is large: a sweep holds
// the whole cluster while it reads ten times as much, and Go would let that
// garbage grow to the same size. It does nothing if GOGC is set.
func SpareMemory() {
	if os.Getenv("GOGC") == "" {
		adjustGrowth(struct{}{})
	}
}

// adjustGrowth runs again after each collection.
func adjustGrowth(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growth(int64(live[0].Value.Uint64())))
	runtime.AddCleanup(new(*byte), adjustGrowth, struct{}{})
}

func growth(live int64) int {
	return int(min(max(100*(roomyHeap-live)/max(live, 1), leastGrowth), 100))
}
