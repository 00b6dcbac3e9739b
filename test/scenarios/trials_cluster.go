package scenarios

import (
	"fmt"
	"slices"
	"time"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

func slowRenewals(r *trial) time.Duration {
	for i := range 20 {
		r.A = r.AddNode(r.Named(fmt.Sprint("slow-", i)), func(config *kubelet.Config) { config.LeaseDuration = 2 * time.Minute })
	}
	r.RunDB()
	before := len(r.Model.Calls())
	time.Sleep(40 * time.Second)
	if calls := r.Model.Calls()[before:]; len(calls) > 0 {
		r.t.Errorf("%d cloud calls for healthy nodes, first %s\n%s", len(calls), calls[0].Name, r.log())
	}
	return 0
}

func apiServerAway(r *trial) time.Duration {
	// A real kubelet is backing off by then, so unmoor is back before it.
	r.A = r.AddNode(r.Named("c"), func(config *kubelet.Config) { config.Delays.LeaseAfterPartition = 7 * time.Second })
	r.RunDB()
	control := NewWorld(r.t, r.account)
	control.RunDB()

	r.A.CutOff()
	r.c.Plane.StopAPIServer()
	time.Sleep(45 * time.Second)
	r.c.Must(r.c.Plane.StartAPIServer(r.c.Context()))
	r.A.Reconnect()

	// Silence means something only from an unmoor that is at work again. The taint shows
	// that, whereas the pod's move also needs Kubernetes' own watches to have caught up.
	control.A.Destroy()
	r.until(time.Now(), control.A.OutOfService)
	r.mustNotLog(string(report.MachineStillRunning))
	if slices.ContainsFunc(r.c.Writes(), func(write lab.Write) bool { return write.Name == r.A.Name }) {
		r.t.Errorf("the healthy node was written to:\n%s", r.c.Describe())
	}
	return 0
}

func longStoppedNodes(r *trial) time.Duration {
	r.AddNode(r.Named("c"))
	r.AddNode(r.Named("d"))
	for i := range 4 {
		idle := r.AddNode(r.Named(fmt.Sprint("idle-", i)))
		idle.Stop()
		idle.Backdate(72 * time.Hour)
	}
	r.RunDB()
	r.A.Destroy()
	return r.untilRunning(time.Now())
}

// In those seconds a tainted node comes back, and another is deleted.
func briefly403(r *trial) time.Duration {
	AddBystanders(r.account)
	deleted := NewWorld(r.t, r.account)
	deleted.RunDB()
	r.RunDB()
	Stopped.Break(r.World)
	r.untilRunning(time.Now())

	r.c.SetAPIFault(lab.APIFault{Forbidden: true})
	r.A.Start()
	NodeDeleted.Break(deleted)
	time.Sleep(2500 * time.Millisecond)
	r.c.SetAPIFault(lab.APIFault{})
	return r.until(time.Now(), func() bool { return !r.A.OutOfService() && deleted.DB.RunningOn() != "" })
}

func slowAPIServer(r *trial) time.Duration {
	r.RunDB()
	r.c.SetAPIFault(lab.APIFault{Latency: 3200 * time.Millisecond})
	defer r.c.SetAPIFault(lab.APIFault{})
	// That is long enough to lose an election that cannot cope.
	time.Sleep(10 * time.Second)
	r.A.Destroy()
	return r.untilRunning(time.Now())
}

func slowCloud(route Route, latency time.Duration, otherDisks int) func(*trial) time.Duration {
	return func(r *trial) time.Duration {
		for range otherDisks {
			r.Model.AddDisk(cloud.Disk{MadeByDriver: true})
		}
		second := r.AddVolume("default", r.Named("logs"), cloud.Disk{})
		r.Volume = r.AddVolume("default", r.Named("data"), cloud.Disk{})
		r.DB = r.AddStatefulSet(r.Named("db"), r.A, func(spec *lab.Spec) { spec.Disks, spec.Shared = nil, []*lab.Volume{r.Volume, second} })
		r.DB.WaitRunningOn(r.A)
		r.Model.SetLatency(latency)
		defer r.Model.SetLatency(0)
		route.Break(r.World)
		return r.untilRunning(time.Now())
	}
}
