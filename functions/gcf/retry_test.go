package gcf_test

import (
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
)

func TestOnlyACloudFaultThatCanPassIsRetried(t *testing.T) {
	w := newWorld(t)
	f := w.start()
	w.kill((*lab.Node).Destroy)
	event := viaSink(logged(deleted, "node-a"))

	w.cloud.Model.SetFault(cloud.Fault{Failure: cloud.Forbidden})
	if got := f.handled(event); !got.has(report.CloudUnavailable, "") {
		t.Errorf("missing rights are not reported: %s", got.body)
	}
	f.waitLogged("ERROR", string(report.CloudUnavailable))

	w.cloud.Model.SetFault(cloud.Fault{Failure: cloud.ServerError})
	f.leftToSweeps(sweepOf(time.Now()))
	if strings.Contains(f.Stderr(), "swept") {
		t.Error("a failed sweep would keep the alert on missing sweeps quiet")
	}
	f.handledAfter(event, 8, func() { w.cloud.Model.SetFault(cloud.Fault{}) })
	w.db.WaitMovedFrom(w.node)
}

func TestAnEventAheadOfTheStopWaitsForIt(t *testing.T) {
	w := newWorld(t)
	f := w.start()
	w.kill((*lab.Node).CutOff)
	w.cloud.Model.SetPower(w.node.Machine.Num, cloud.Stopping)
	f.handledAfter(viaSink(logged(preempted, "node-a")), 2, w.node.Stop)
	w.db.WaitMovedFrom(w.node)
}

func TestAPauseIsNotRetried(t *testing.T) {
	w := newWorld(t)
	f := w.start()
	w.Must(shared.New(shared.Config{Kube: w.Client}).Pause(t.Context(), "maintenance"))
	w.kill((*lab.Node).Destroy)
	if got := f.handled(viaSink(logged(deleted, "node-a"))); !got.has(report.DeadMachineHoldsVolume, "") {
		t.Errorf("the held repair is not reported: %s", got.body)
	}
	w.wantNoWrite()
}

func TestAHangingCloudIsAnsweredBeforeTheDeadline(t *testing.T) {
	w := newWorld(t)
	f := w.start("CLOUD_RUN_TIMEOUT_SECONDS=3")
	w.kill((*lab.Node).Destroy)
	w.cloud.Model.SetFault(cloud.Fault{Failure: cloud.Hang})
	f.leftToSweeps(viaSink(logged(deleted, "node-a")))
	if strings.Contains(f.Stderr(), string(report.CloudUnavailable)) {
		t.Error("the function waited for the cloud's own timeout")
	}
	w.wantNoWrite()
}

func TestARefusedDetachIsReportedAndNotRetried(t *testing.T) {
	w := newWorld(t)
	f := w.start()
	w.cloud.Driver.SetFaults(brokenDetach)
	w.cloud.Front.(*gcpfront.Front).Deny("compute.instances.detachDisk")
	w.kill((*lab.Node).Stop)
	if got := f.handled(viaSink(logged(stopped, "node-a"))); !got.Failed() {
		t.Errorf("no failed action in %s", got.body)
	}
	f.waitLogged("ERROR", "compute.instances.detachDisk")
	if w.db.Volumes[0].AttachmentOn(w.node) == nil {
		t.Error("the attachment was released while the machine holds the disk")
	}
}

func TestAPreemptionThatIsLoggedWhileTheKubeletRenewsIsWaitedFor(t *testing.T) {
	w := newWorld(t)
	f := w.start()
	w.cloud.Model.EditMachine(w.node.Machine.Num, func(m *cloud.Machine) { m.VendorState = "STOPPING" })
	f.handledAfter(viaSink(logged(preempted, "node-a")), 2, func() {
		w.kill((*lab.Node).Stop)
		w.cloud.Model.EditMachine(w.node.Machine.Num, func(m *cloud.Machine) { m.VendorState = "" })
	})
	if len(w.Writes()) == 0 {
		t.Error("the event was acknowledged before the machine had stopped")
	}
	w.db.WaitMovedFrom(w.node)
}
