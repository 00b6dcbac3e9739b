package settings

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheHeapGrowsLessOnlyWhileItIsLarge(t *testing.T) {
	t.Setenv("GOGC", "")
	SpareMemory()
	awaitGrowth := func(want uint64) {
		t.Helper()
		percent := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			runtime.GC()
			if metrics.Read(percent); percent[0].Value.Uint64() == want {
				return
			}
		}
		t.Fatalf("the heap may grow by %d%%, want %d%%", percent[0].Value.Uint64(), want)
	}
	large := make([]byte, roomyHeap)
	awaitGrowth(leastGrowth)
	runtime.KeepAlive(large)
	awaitGrowth(100)
}
