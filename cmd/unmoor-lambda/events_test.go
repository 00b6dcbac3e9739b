package main_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/awslambda"
)

func TestEachTriggerRecoversAPod(t *testing.T) {
	w := newWorld(t)
	f := w.launchForEKS()
	for i, trigger := range []func(instance string) []byte{
		func(instance string) []byte { return awslambda.StateChange(instance, "terminated", time.Now()) },
		func(instance string) []byte {
			return awslambda.Event("aws.autoscaling", "EC2 Instance Terminate Successful", fmt.Sprintf(`{"EC2InstanceId":%q}`, instance), time.Now())
		},
		func(string) []byte { return awslambda.Scheduled() },
		func(string) []byte { return awslambda.Event("aws.scheduler", "Scheduled Event", `"{}"`, time.Now()) },
	} {
		node, db := w.addDatabase(fmt.Sprint("db", i))
		node.Destroy()
		if i%2 == 0 {
			node.Backdate(time.Minute)
		} else {
			node.Delete()
		}
		if a := f.handles(trigger(w.aws.Front.NodeID(node.Machine))); !a.has(report.DeadMachineHoldsVolume) || a.Failed() {
			t.Fatalf("trigger %d: %+v", i, a)
		}
		db.WaitMovedFrom(node)
	}
	if log := f.wholeLog(); strings.Count(log, `"code":"DeadMachineHoldsVolume"`) < 4 || f.alarms() > 0 {
		t.Error("want each repair in the log, and no alarm")
	}
}

func TestEventThatComesBeforeTheLeaseExpiresWaitsForIt(t *testing.T) {
	w := newWorld(t)
	node, db := w.addDatabase("db")
	f := w.launchForEKS()
	node.Destroy()
	node.Backdate(7 * time.Second)
	f.handles(w.event(node, "terminated"))
	db.WaitMovedFrom(node)
}

func TestSameEventTenTimesMakesOneDetach(t *testing.T) {
	w := newWorld(t)
	node, db := w.addDatabase("db")
	w.breakDriver()
	node.Stop()
	node.Backdate(time.Minute)
	event := w.event(node, "stopped")

	var functions []function
	for range 5 {
		functions = append(functions, w.launchForEKS())
	}
	var invocations sync.WaitGroup
	for _, f := range functions {
		invocations.Go(func() {
			// The loser of a race may ask for a retry.
			if result := f.Invoke(event); result.Outcome != awslambda.Answered && result.Outcome != awslambda.Failed {
				t.Errorf("got %s", result)
			}
		})
	}
	invocations.Wait()
	for _, f := range functions {
		f.handles(event)
	}
	db.WaitMovedFrom(node)
	if detaches := w.aws.Detaches(); len(detaches) != 1 {
		t.Errorf("detaches: %+v", detaches)
	}
}

func TestEventsThatMustChangeNothing(t *testing.T) {
	w := newWorld(t)
	node, db := w.addDatabase("db")
	instance := w.aws.Front.NodeID(node.Machine)
	f := w.launchForEKS()

	for name, event := range map[string][]byte{
		"a day old":         awslambda.StateChange(instance, "stopped", time.Now().Add(-24*time.Hour)),
		"forged":            w.event(node, "terminated"),
		"another cluster's": awslambda.StateChange("i-0123456789abcdef0", "terminated", time.Now()),
	} {
		before := len(w.aws.Model.Calls())
		a := f.handles(event)
		if calls := len(w.aws.Model.Calls()) - before; len(a.Findings) > 0 || calls > 2 {
			t.Errorf("%s: %d cloud calls and %+v", name, calls, a)
		}
	}
	if log := f.wholeLog(); log != "" {
		t.Error("these events are not worth a line in the log")
	}
	db.WaitRunningOn(node)

	f = w.launchForEKS()
	node.CutOff()
	node.Backdate(time.Minute)
	dayOld := awslambda.StateChange(instance, "stopped", time.Now().Add(-24*time.Hour))
	if a := f.handles(dayOld); !a.has(report.MachineStillRunning) {
		t.Errorf("a silent node whose machine runs: %+v", a)
	}
	// EC2's reads can lag behind a new event.
	f.asksForRetry(w.event(node, "terminated"))
	f.redelivers(awslambda.Batch("events", awslambda.Scheduled(), w.event(node, "terminated")), "1")

	// By now a repair is due, so only the kind of event, or dry-run, holds it back.
	node.Destroy()
	for _, warning := range [][]byte{
		w.event(node, "shutting-down"),
		w.event(node, "stopping"),
		awslambda.Event("aws.ec2", "EC2 Spot Instance Interruption Warning", fmt.Sprintf(`{"instance-id":%q}`, instance), time.Now()),
		awslambda.Event("aws.autoscaling", "EC2 Instance-terminate Lifecycle Action", fmt.Sprintf(`{"EC2InstanceId":%q}`, instance), time.Now()),
	} {
		f.handles(warning)
		f.redelivers(awslambda.Batch("events", warning))
	}
	a := w.launchForEKS("UNMOOR_DRY_RUN=true").handles(w.event(node, "terminated"))
	if !a.has(report.DeadMachineHoldsVolume) || !a.Findings[0].Has(report.Planned) {
		t.Errorf("dry run: %+v", a)
	}
	w.wantNoWrite()
}

func TestABatchOfForeignInstancesCostsWhatOneDoes(t *testing.T) {
	w := newWorld(t)
	w.addDatabase("db")
	f := w.launchForEKS()
	cost := func(instances int) int64 {
		var bodies [][]byte
		for n := range instances {
			bodies = append(bodies, awslambda.StateChange(fmt.Sprintf("i-f%016x", n), "terminated", time.Now()))
		}
		before := w.eks.Requests()
		f.redelivers(awslambda.Batch("events", bodies...))
		return w.eks.Requests() - before
	}
	one, many := cost(1), cost(200)
	t.Logf("%d requests for one instance, %d for 200", one, many)
	if one == 0 || many > one {
		t.Error("the cluster is not read once for each batch")
	}
}
