package decide

import (
	"slices"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/repair"
)

func TestNoRepairLetsTheDriverTakeADiskFromABystander(t *testing.T) {
	dead := func(w *world) { w.kill("a", providers.Stopped) }
	stuck := func(w *world) { w.detachFails() }
	on := func(state providers.State) func(*world) {
		return func(w *world) {
			w.machine("vm-x", state)
			w.disk("vol-pg", "vm-x")
		}
	}
	shared := func(w *world) { w.changeDisk("vol-pg", func(d *providers.Disk) { d.Shareable = true }) }
	for name, each := range map[string]struct {
		changes []func(*world)
		held    bool
	}{
		"on the dead node's machine":          {[]func(*world){dead}, false},
		"on a running machine":                {[]func(*world){dead, on(providers.Running)}, true},
		"on a hibernated machine":             {[]func(*world){dead, on(providers.Unknown)}, true},
		"on a stopped machine":                {[]func(*world){dead, on(providers.Stopped)}, false},
		"shared with a running machine":       {[]func(*world){dead, on(providers.Running), shared}, false},
		"unread":                              {[]func(*world){dead, func(w *world) { delete(w.cloud.Disks, "vol-pg") }}, true},
		"a stuck detach, on a running one":    {[]func(*world){stuck, on(providers.Running)}, true},
		"a stuck detach, and the disk is off": {[]func(*world){stuck, func(w *world) { w.disk("vol-pg") }}, false},
	} {
		for _, takes := range []bool{false, true} {
			w := newWorld()
			w.provider.traits.AttachTakesDisk = takes
			for _, change := range each.changes {
				change(w)
			}
			planned := repair.Find(w.build()).Plan(nil)
			writes := slices.ContainsFunc(planned.Findings, func(f plan.Finding) bool { return len(f.Steps) > 0 && f.Hold == "" })
			if writes == (takes && each.held) {
				t.Errorf("%s, with AttachTakesDisk %t: %s", name, takes, outline(planned))
			}
		}
	}
}
