package decide

import (
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/repair"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Where the CSI id is only the node's name, nothing resolves it once the machine is deleted.
func TestAMachineThatTheDriverKnowsOnlyByName(t *testing.T) {
	movedOn := func(w *world) {
		w.detachFails()
		w.deleteNode("a")
		w.disk("vol-pg", "vm-b")
	}
	for name, each := range map[string]struct {
		change  func(*world)
		step    string
		planned bool
	}{
		"its disk bears out its deletion": {func(*world) {}, "TaintNode", true},
		"the attachment is older than the Node": {func(w *world) {
			named(w.Attachments, "pg-on-a").CreationTimestamp = *w.ago(2 * time.Hour)
		}, "TaintNode", false},
		"Kubernetes has attached the disk elsewhere": {func(w *world) {
			movedOn(w)
			w.addAttachment("pg", "b").Status.Attached = true
		}, "RemoveFinalizer", true},
		"nothing accounts for the disk's holder": {movedOn, "RemoveFinalizer", false},
	} {
		w, id := newWorld(), string(providers.MachineNamed("a"))
		w.csiID("a", id)
		named(w.Attachments, "pg-on-a").Annotations[state.AttachmentIDAnnotation] = id
		w.kill("a", providers.NotFound)
		w.machine(id, providers.NotFound)
		each.change(w)
		got := outline(repair.Find(w.build()).Plan(nil))
		if strings.Contains(got, each.step) != each.planned || each.planned && strings.Contains(got, "MachineStillRunning") {
			t.Errorf("%s: the plan is %q; want %s planned: %t", name, got, each.step, each.planned)
		}
	}
}
