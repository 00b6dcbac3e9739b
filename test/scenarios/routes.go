package scenarios

import (
	"time"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
)

// Route is one way for a volume to be stranded, and unmoor's way out of it.
type Route struct {
	Name string
	// Break strands the volume of a world after RunDB. It back-dates a dead
	// node's Lease, so that there is no silence to wait out.
	Break func(*World)
	// Actions are the writes without which the pod does not recover.
	Actions []report.ActionType
}

// longSilence is past both of unmoor's limits, and Kubernetes' own for NotReady.
const longSilence = time.Minute

// The main routes.
var (
	NodeStays = Route{
		Name: "node stays",
		Break: func(w *World) {
			w.A.Destroy()
			w.A.Backdate(13 * time.Second) // Kubernetes still calls the node Ready.
		},
		Actions: []report.ActionType{report.TaintNode, report.DeletePod},
	}
	NodeDeleted = Route{
		Name: "node deleted",
		Break: func(w *World) {
			w.A.Destroy()
			w.A.Delete()
		},
		Actions: []report.ActionType{report.CreatePlaceholder, report.DeletePlaceholder},
	}
	NodeDeletedDriverBroken = Route{
		Name: "node deleted, driver broken",
		Break: func(w *World) {
			w.BreakDetach()
			NodeDeleted.Break(w)
		},
		Actions: []report.ActionType{report.CreatePlaceholder, report.DeletePlaceholder, report.RemoveFinalizer},
	}
	Stopped = Route{
		Name: "machine stopped",
		Break: func(w *World) {
			w.A.Stop()
			w.A.Backdate(longSilence)
		},
		Actions: []report.ActionType{report.TaintNode, report.DeletePod},
	}
	StoppedDriverBroken = Route{
		Name: "machine stopped, driver broken",
		Break: func(w *World) {
			w.BreakDetach()
			Stopped.Break(w)
		},
		Actions: []report.ActionType{report.TaintNode, report.DeletePod, report.DetachDisk, report.RemoveFinalizer},
	}
	// DetachFailing is where a person's own taint has led nowhere, and the next
	// attachment is in the attacher's back-off.
	DetachFailing = Route{
		Name: "detach keeps failing",
		Break: func(w *World) {
			StoppedDriverBroken.Break(w)
			// The other way round, a late eviction could hit the next pod of that name.
			w.DB.ForceDeletePods()
			w.A.TaintOutOfService()
			w.waitForDetachError()
			w.waitForAttachError(w.B)
		},
		Actions: []report.ActionType{report.DetachDisk, report.RemoveFinalizer},
	}
	// Drift is a reboot after which the disk is not attached, and Kubernetes says it is.
	Drift = Route{
		Name: "drift",
		Break: func(w *World) {
			w.A.Stop()
			w.Model.SetHolders(w.Volume.Disk.Num)
			w.A.Start()
			w.waitForMountFailure()
		},
		Actions: []report.ActionType{report.Reattach},
	}

	Routes = []Route{NodeStays, NodeDeleted, NodeDeletedDriverBroken, Stopped, StoppedDriverBroken, DetachFailing, Drift}

	// DetachStuck is not among Routes: it takes a minute, and only EC2 can force a detach.
	DetachStuck = Route{
		Name: "forced detach",
		Break: func(w *World) {
			w.Model.SetStuck(w.Volume.Disk.Num, true)
			StoppedDriverBroken.Break(w)
		},
		Actions: []report.ActionType{report.ForceDetachDisk, report.RemoveFinalizer},
	}
)

// BreakAll gives each of Routes a world in one cluster, and breaks them all.
func BreakAll(t lab.T, cl *lab.Cloud) []*World {
	t.Helper()
	AddBystanders(cl)
	var all []*World
	for range Routes {
		w := NewWorld(t, cl)
		w.AddDB(w.A)
		all = append(all, w)
	}
	for _, w := range all {
		w.DB.WaitRunningOn(w.A)
	}
	for i, route := range Routes {
		route.Break(all[i])
	}
	return all
}
