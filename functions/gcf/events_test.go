package gcf_test

import (
	"bytes"
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/csi"
)

const (
	deleted   = "v1.compute.instances.delete"
	stopped   = "v1.compute.instances.stop"
	preempted = "compute.instances.preempted"
)

var brokenDetach = csi.Faults{Detach: csi.Fault{Error: "rpc error: code = Internal desc = detach failed"}}

func TestEachTriggerMovesThePod(t *testing.T) {
	destroyWithNode := func(n *lab.Node) { n.Destroy(); n.Backdate(time.Minute); n.Delete() }
	for name, test := range map[string]struct {
		arrange func(*world)
		event   delivery
	}{
		"a preemption from the sink":          {func(w *world) { w.kill((*lab.Node).Stop) }, viaSink(logged(preempted, "node-a"))},
		"a deletion from Eventarc, Node gone": {func(w *world) { destroyWithNode(w.node) }, viaEventarc(logged(deleted, "node-a"))},
		"the schedule, as a structured event": {func(w *world) { w.kill((*lab.Node).Destroy) }, sweepOf(time.Now()).structured()},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			f := w.start()
			test.arrange(w)
			if got := f.handled(test.event); !got.has(report.DeadMachineHoldsVolume, report.Done) {
				t.Fatalf("no repair in %s", got.body)
			}
			w.db.WaitMovedFrom(w.node)
			f.waitLogged("INFO", string(report.DeadMachineHoldsVolume))
		})
	}
}

func TestTenDeliveriesThroughTwoTriggersDetachOnce(t *testing.T) {
	w := newWorld(t, func(spec *lab.Spec) { spec.Disks[0].Regional = true })
	instances := []*function{w.start(), w.start()}
	w.cloud.Driver.SetFaults(brokenDetach)
	w.kill((*lab.Node).Stop)

	entry := logged(stopped, "node-a")
	var deliveries sync.WaitGroup
	for i := range 10 {
		deliveries.Go(func() {
			got := instances[i%2].send([]delivery{viaSink(entry), viaEventarc(entry)}[i/5])
			if got.status != http.StatusServiceUnavailable && (got.status != http.StatusOK || got.Error != "") {
				t.Errorf("status %d: %s", got.status, got.body)
			}
		})
	}
	deliveries.Wait()
	w.db.WaitMovedFrom(w.node)
	instances[0].handled(viaSink(entry))
	if detaches := w.cloud.Detaches(); len(detaches) != 1 {
		t.Errorf("the cloud got the detaches %+v, want one", detaches)
	}
}

func TestAMachineRecreatedUnderItsNameGetsItsDiskBack(t *testing.T) {
	w := newWorld(t)
	f := w.start()
	w.node.Destroy()
	successor := w.cloud.AddNode("node-a")
	w.WaitFor("the pod to wait for its disk", w.db.Waiting)
	f.handled(viaSink(logged("compute.instances.repair.recreateInstance", "node-a")))
	w.db.WaitRunningOn(successor)
	f.waitLogged("INFO", string(report.AttachmentMissingInCloud))
}

func TestARepairOutlastsACallerThatHangsUp(t *testing.T) {
	w := newWorld(t)
	f := w.start()
	w.cloud.Driver.SetFaults(brokenDetach)
	w.kill((*lab.Node).Stop)
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	w.AfterWrite(func(lab.Write) { hangUp() })
	if response, err := http.DefaultClient.Do(f.request(viaSink(logged(stopped, "node-a"))).WithContext(ctx)); err == nil {
		t.Fatalf("status %d before the first write", response.StatusCode)
	}
	w.db.WaitMovedFrom(w.node)
}

func TestUntrueEventsCauseNoWrite(t *testing.T) {
	w := newWorld(t)
	f := w.start()
	dayOld := with(logged(stopped, "node-a"), "timestamp", time.Now().Add(-24*time.Hour))
	for name, event := range map[string]delivery{
		"a day old, and the machine runs again": viaSink(dayOld),
		"forged for a healthy node":             viaEventarc(logged(deleted, "node-a")),
		"of another cluster's machine":          viaSink(logged(deleted, "gke-other-x4tq")),
	} {
		if got := f.handled(event); len(got.Findings) > 0 {
			t.Errorf("%s: %s", name, got.body)
		}
	}

	w.kill((*lab.Node).CutOff)
	if got := f.handled(viaSink(dayOld)); !got.has(report.MachineStillRunning, "") {
		t.Errorf("no refusal for a silent node whose machine runs: %s", got.body)
	}
	w.wantNoWrite()
}

func TestEventsThatTellOfNoDeathCostNothing(t *testing.T) {
	w := newWorld(t)
	f := w.start()
	w.kill((*lab.Node).Destroy)
	f.handled(viaEventarc(with(logged(deleted, "node-a"), "operation", object{"first": true})))
	f.handled(viaSink(logged("v1.compute.instances.suspend", "node-a")))
	f.handled(binaryMode("google.cloud.storage.object.v1.finalized", []byte(`{}`)))
	if calls := w.cloud.Model.Calls(); len(calls) > 0 || f.Stderr() != "" {
		t.Errorf("the function made the calls %+v, and logged %q", calls, f.Stderr())
	}
	w.wantNoWrite()
}

func TestUnreadableEventsAreDroppedAndBlockNothing(t *testing.T) {
	w := newWorld(t)
	f := w.start()
	w.kill((*lab.Node).Destroy)
	good := viaSink(logged(deleted, "node-a"))
	for _, test := range []struct {
		event delivery
		cause string
	}{
		{viaPubSub([]byte("sweep"), time.Now()), `{"unmoor":"sweep"}`},
		{delivery{good.header, good.body[:len(good.body)/2]}, "not a Pub/Sub message"},
		{delivery{good.header, nil}, "not a Pub/Sub message"},
		{delivery{good.structured().header, []byte("<html>")}, "not an event in JSON"},
		{delivery{http.Header{}, []byte("{}")}, "not a CloudEvent"},
		{viaSink(logged(deleted, "node-a\x1b[2J")), `node-a\x1b[2J`},
		// Pub/Sub takes messages of up to 10 MB.
		{viaPubSub(bytes.Repeat([]byte("x"), 10*events.MaxSize), time.Now()), "larger than the limit"},
		{viaPubSub(bytes.Repeat([]byte("x"), events.MaxSize), time.Now()).structured(), "larger than the limit"},
	} {
		f.dropped(test.event, test.cause)
	}
	w.wantNoWrite()

	// A push subscription sends the same body with no CloudEvent around it.
	f.handled(delivery{http.Header{"Content-Type": {"application/json"}}, good.body})
	w.db.WaitMovedFrom(w.node)
}

func TestADryRunLogsItsPlanAndWritesNothing(t *testing.T) {
	w := newWorld(t)
	f := w.start("UNMOOR_DRY_RUN=true")
	w.kill((*lab.Node).Destroy)
	if got := f.handled(viaSink(logged(deleted, "node-a"))); !got.has(report.DeadMachineHoldsVolume, report.Planned) {
		t.Errorf("no plan in %s", got.body)
	}
	f.waitLogged("ERROR", string(report.Planned))
	if w.wantNoWrite(); len(w.Writes()) > 0 {
		t.Errorf("a dry run recorded %v", w.Writes())
	}
}
