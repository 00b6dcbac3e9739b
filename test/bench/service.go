package main

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/scenarios"
)

// service measures one `unmoor run`: its start, its idling, and then deaths that
// it has to notice by itself.
func (l *large) service(all costs, idle time.Duration, runs int) {
	c := l.Cluster()
	start := time.Now()
	daemon := scenarios.LaunchRun(c)
	defer daemon.Kill()
	all.add(runStart, time.Since(start).Seconds())

	calls := len(l.Model.Calls())
	time.Sleep(idle)
	all.add(runIdle, megabytes(daemon, "VmRSS"))
	all.add(runCalls, float64(len(l.Model.Calls())-calls))

	lists := len(c.Lists())
	var silent []death
	for range runs {
		node := l.kill(0)
		silent = append(silent, l.deathOf(node, node.lease.Spec.RenewTime.Add(missedHeartbeat)))
		time.Sleep(stagger)
	}
	for _, d := range silent {
		all.add(runSilent, l.firstWrite(d))
	}
	for range runs {
		time.Sleep(stagger)
		node := l.kill(0)
		d := l.deathOf(node, time.Now())
		c.Must(c.Client.CoreV1().Nodes().Delete(c.Context(), node.lease.Name, metav1.DeleteOptions{}))
		// No garbage collector runs here.
		c.Must(c.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Delete(c.Context(), node.lease.Name, metav1.DeleteOptions{}))
		all.add(runDeleted, l.firstWrite(d))
	}
	all.add(runLists, float64(len(slices.DeleteFunc(c.Lists()[lists:], func(list lab.List) bool {
		return list.Namespace != "" && list.Namespace != corev1.NamespaceNodeLease
	}))))
	all.add(runPeak, megabytes(daemon, "VmHWM"))
}

// death is the names of a dead node and its pods, and when both witnesses held.
type death struct {
	names []string
	proof time.Time
}

func (l *large) deathOf(node largeNode, proof time.Time) death {
	d := death{names: []string{node.lease.Name}, proof: proof}
	for _, pod := range l.Cluster().PodsOn(node.lease.Name) {
		d.names = append(d.names, pod.Name)
	}
	return d
}

// firstWrite waits for the repair to begin, and returns the seconds since the proof.
func (l *large) firstWrite(d death) (seconds float64) {
	c := l.Cluster()
	c.WaitFor("the repair of "+d.names[0], func() bool {
		writes := c.Writes()
		i := slices.IndexFunc(writes, func(write lab.Write) bool { return slices.Contains(d.names, write.Name) })
		if i >= 0 {
			seconds = writes[i].At.Sub(d.proof).Seconds()
		}
		return i >= 0
	})
	return seconds
}
