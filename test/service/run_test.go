package service

import (
	"fmt"
	"net/http"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/base/wellknown"
)

const lastGoodSweep = "unmoor_last_good_sweep_timestamp_seconds"

func TestRunRecoversWithNoCloudEvent(t *testing.T) {
	w := newWorld(t)
	c := w.hetzner.AddNode("node-c")
	queue := w.hetzner.AddStatefulSet("queue", c)
	queue.WaitRunningOn(c)
	run := w.start("run")
	run.waitForMetric(lastGoodSweep)
	if runtime.GOOS == "linux" {
		if listeners := countListeners(run.Pid()); listeners != 1 {
			t.Errorf("listens on %d ports, want only %s", listeners, run.address())
		}
	}

	c.Destroy()
	c.Delete()
	deleted := time.Now()
	queue.WaitMovedFrom(c)
	t.Logf("from the Node's deletion to the pod on another node: %s", time.Since(deleted))

	// Just after a heartbeat is the worst moment to die.
	lastBeat := w.a.LastHeartbeat()
	w.WaitFor("a heartbeat", func() bool { return w.a.LastHeartbeat().After(lastBeat) })
	w.a.Destroy()
	destroyed := time.Now()
	w.db.WaitRunningOn(w.b)
	t.Logf("from the machine's destruction to the pod on another node: %s", time.Since(destroyed))

	run.waitForMetric(`unmoor_actions_total{result="done",type="TaintNode"}`)
	run.waitFor("two recoveries", func() bool { return run.metric("unmoor_recovery_seconds_count") >= 2 })
	run.waitFor("the count of cloud calls to match the cloud's", func() bool {
		return int(run.metric(`unmoor_cloud_calls_total{cloud="hetzner"}`)) == w.cloudCalls()
	})
	if deletions := run.metric(`unmoor_signals_total{kind="node.deleted"}`); deletions != 1 {
		t.Errorf("%v deletions were relayed; the placeholder's must not be", deletions)
	}
	run.terminate()
}

// countListeners reads the process's sockets from Linux's /proc.
func countListeners(pid int) (count int) {
	var open []string
	for _, fd := range value(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))) {
		target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", pid, fd.Name()))
		open = append(open, target)
	}
	const state, inode, listening = 3, 9, "0A"
	for _, table := range []string{"tcp", "tcp6"} {
		rows, _ := os.ReadFile(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		for row := range strings.Lines(string(rows)) {
			if f := strings.Fields(row); f[state] == listening && slices.Contains(open, "socket:["+f[inode]+"]") {
				count++
			}
		}
	}
	return count
}

func TestIdleClusterCostsOnlyItsSweepAndTheStandbyTakesOver(t *testing.T) {
	w := newWorld(t)
	leader := w.start("run")
	leader.waitForMetric(lastGoodSweep)
	sweepCalls := w.cloudCalls()
	standby := w.start("run")

	time.Sleep(wellknown.MissedHeartbeat + time.Second)
	if extra := w.cloudCalls() - sweepCalls; extra != 0 || standby.metric("unmoor_leader") != 0 {
		t.Errorf("%d cloud calls while idle; the standby's unmoor_leader is %v", extra, standby.metric("unmoor_leader"))
	}
	w.expectNoWrite()

	// The leader ran on the machine that dies.
	leader.Kill()
	w.a.Destroy()
	destroyed := time.Now()
	w.db.WaitRunningOn(w.b)
	t.Logf("from the death of the leader's machine to the pod on another node: %s", time.Since(destroyed))
	standby.waitForMetric("unmoor_leader")

	standby.terminate()
	lease := value(w.Client.CoordinationV1().Leases("kube-system").Get(t.Context(), "unmoor-leader", metav1.GetOptions{}))
	if holder := *lease.Spec.HolderIdentity; holder != "" {
		t.Errorf("after SIGTERM the Lease is still held by %s", holder)
	}
}

func TestRunWatchesASilentNodeUntilItStopsAndUntaintsItWhenItReturns(t *testing.T) {
	w := newWorld(t)
	run := w.start("run")
	run.waitForMetric(lastGoodSweep)
	w.a.CutOff()
	w.a.Backdate(30 * time.Second)
	run.waitForMetric(`unmoor_refusals_total{code="MachineStillRunning"}`)
	w.expectNoWrite()

	// Nothing in Kubernetes shows this.
	w.a.Stop()
	w.db.WaitRunningOn(w.b)
	if !w.a.OutOfService() {
		t.Error("the stopped node has no taint")
	}
	w.a.Reconnect()
	w.a.Start()
	w.WaitFor("the taint to come off", func() bool { return !w.a.OutOfService() })
}

func TestRunWaitsOutTheAPIServer(t *testing.T) {
	w := newWorld(t)
	run := w.start("run")
	run.waitForMetric(lastGoodSweep)
	calls := w.cloudCalls()

	w.Plane.StopAPIServer()
	stopped := time.Now()
	w.a.Destroy()
	run.waitForStatus("/readyz", http.StatusServiceUnavailable)
	time.Sleep(time.Until(stopped.Add(wellknown.MissedHeartbeat)))
	run.waitForStatus("/healthz", http.StatusOK)
	if extra := w.cloudCalls() - calls; extra != 0 {
		t.Errorf("%d cloud calls while the API server was away", extra)
	}

	w.Must(w.Plane.StartAPIServer(t.Context()))
	w.db.WaitRunningOn(w.b)
	run.waitForStatus("/readyz", http.StatusOK)
}

func TestDryRunNeedsNoRightToWrite(t *testing.T) {
	w := newWorld(t)
	const reader = "dry-run-reader"
	name := metav1.ObjectMeta{GenerateName: reader}
	role := value(w.Client.RbacV1().ClusterRoles().Create(t.Context(), &rbacv1.ClusterRole{
		ObjectMeta: name,
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch"}}},
	}, metav1.CreateOptions{}))
	value(w.Client.RbacV1().ClusterRoleBindings().Create(t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: reader}},
	}, metav1.CreateOptions{}))
	client := value(kubernetes.NewForConfig(w.Plane.UserConfig(reader)))
	w.WaitFor("the role to take effect", func() bool {
		_, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
		return err == nil
	})
	asReader := "KUBECONFIG=" + w.Kubeconfig(w.Plane.UserConfig(reader))

	run := w.start("run", asReader, "UNMOOR_DRY_RUN=true")
	run.waitForMetric(lastGoodSweep)
	w.a.Destroy()
	w.a.Backdate(30 * time.Second)
	run.waitForMetric(`unmoor_actions_total{result="planned",type="TaintNode"}`)
	run.waitForLog("DeadMachineHoldsVolume")
	run.terminate()
	if writes := w.Writes(); len(writes) > 0 {
		t.Errorf("tried to write %v", writes)
	}

	if refused := w.launch("run", asReader).Finish(); refused.ExitCode() != 1 || !strings.Contains(refused.Stderr(), "grant get, create and update") {
		t.Errorf("without --dry-run that role gave exit code %d", refused.ExitCode())
	}
}
