package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/shared/report"
)

var heartbeat = time.Date(2026, 3, 1, 3, 0, 0, 0, time.UTC)

func after(seconds int) time.Time { return heartbeat.Add(time.Duration(seconds) * time.Second) }

func hung(node string) report.Finding {
	return report.Finding{Code: report.MachineStillRunning, Severity: report.Critical, Summary: "It hangs.", Objects: []report.Object{{Kind: "Node", Name: node}}, Since: heartbeat}
}

func repair(node string, outcome report.Outcome, down float64) report.Finding {
	f := hung(node)
	f.Code, f.Summary, f.Evidence, f.Outcome = report.DeadMachineHoldsVolume, "It is dead.", []string{"the machine is off"}, outcome
	f.Actions = []report.Action{
		{Type: report.NoteHolder, Target: "PersistentVolume/pv", Result: report.Done, At: after(59)},
		{Type: report.TaintNode, Target: "Node/" + node, Result: report.Done, At: after(60)},
		{Type: report.DetachDisk, Target: "Disk/1", Result: report.Skipped},
	}
	f.Pods = []report.PodOutcome{{Pod: report.Object{Kind: "Pod", Namespace: "db", Name: "pg-0"}, Ready: outcome == report.Repaired, Node: "n3", DownSeconds: down, Reason: "no room"}}
	return f
}

type cluster struct {
	*testing.T
	kube *fake.Clientset
}

func (c cluster) record(seconds int, whole bool, findings ...report.Finding) []*Incident {
	c.Helper()
	if err := Record(c.Context(), c.kube, news.News{Findings: findings, Whole: whole}, after(seconds)); err != nil {
		c.Fatal(err)
	}
	incidents, err := Read(c.Context(), c.kube)
	if err != nil {
		c.Fatal(err)
	}
	return incidents
}

func timeline(i *Incident) (lines []string) {
	for _, entry := range i.Timeline {
		lines = append(lines, fmt.Sprintf("%.0f %s %s", entry.At.Sub(heartbeat).Seconds(), entry.Kind, entry.Text))
	}
	return lines
}

var story = []string{
	"0 heartbeat the kubelet's last heartbeat",
	"40 finding MachineStillRunning: It hangs.",
	"60 finding DeadMachineHoldsVolume: It is dead.",
	"60 proof the machine is off",
	"60 write TaintNode Node/n1",
	"72 down db/pg-0 is NOT back: no room.",
	"100 ready db/pg-0 runs on n3 after 100 s.",
	"101 end its pod is back after 100 s",
}

func TestAllThatBefallsANodeIsOneIncident(t *testing.T) {
	c := cluster{t, fake.NewSimpleClientset()}
	c.record(40, false, hung("n1"))
	c.record(62, false, repair("n1", report.RepairUnderWay, 62))
	if open := c.record(72, false, repair("n1", report.PodsDown, 72))[0]; open.Result() != "open: its pod is NOT back" {
		t.Errorf("it stands as %q", open.Result())
	}
	c.record(101, false, repair("n1", report.Repaired, 100))
	// A second function saw the same, and reports it later.
	incidents := c.record(130, false, repair("n1", report.Repaired, 129))
	if diff := cmp.Diff(story, timeline(incidents[0])); diff != "" || len(incidents) != 1 || incidents[0].Main().Code != report.DeadMachineHoldsVolume {
		t.Errorf("%d incidents; the timeline differs (-want +got):\n%s", len(incidents), diff)
	}
	again := hung("n1")
	again.Since = after(3600)
	if incidents = c.record(3700, true, again); len(incidents) != 2 || incidents[0].ID == incidents[1].ID {
		t.Errorf("a later silence gives %+v", incidents)
	}
}

func TestWhatIsNoNewsWritesNothing(t *testing.T) {
	c := cluster{t, fake.NewSimpleClientset()}
	brief, tidied := hung("n2"), repair("n3", report.Repaired, 1)
	brief.Severity, tidied.Code = report.Info, report.Leftover
	c.record(0, true)
	c.record(20, true, brief, tidied)
	for second := range 5 {
		c.record(40+second, true, hung("n1"))
	}
	var writes []string
	for _, action := range c.kube.Actions() {
		if action.GetVerb() != "get" {
			writes = append(writes, action.GetVerb())
		}
	}
	if !slices.Equal(writes, []string{"create"}) {
		t.Errorf("writes: %v", writes)
	}
	if incident := c.record(90, true)[0]; incident.Open() || incident.Result() != "no longer found" {
		t.Errorf("after a clean sweep: %+v", incident)
	}
}

func TestTheHistoryIsBoundedAndKeepsWhatIsOpen(t *testing.T) {
	c, random := cluster{t, fake.NewSimpleClientset()}, rand.New(rand.NewPCG(1, 2))
	c.record(40, false, hung("first"))
	var fleet []report.Finding
	for n := range 300 {
		f := repair(fmt.Sprint("node-", n), report.Repaired, 100)
		for range 200 {
			f.Actions = append(f.Actions, report.Action{Type: report.DeletePod, Target: fmt.Sprint(random.Uint64()), Result: report.Done})
		}
		fleet = append(fleet, f)
	}
	incidents := c.record(101, false, fleet...)
	last := incidents[len(incidents)-1]
	if size := len(encode(incidents)); size > mostStored || len(incidents) < 20 || incidents[0].Subject.Name != "first" || last.Subject.Name != "node-299" {
		t.Errorf("%d incidents in %d bytes, from %s to %s", len(incidents), size, incidents[0].Subject, last.Subject)
	}
	if !last.Truncated || !strings.Contains(fmt.Sprint(timeline(last)), "runs on n3") {
		t.Errorf("the writes have pushed the pod out: %v", timeline(last))
	}
}

func TestChronicFindingsLeaveRoomForRepairs(t *testing.T) {
	c := cluster{t, fake.NewSimpleClientset()}
	c.record(101, false, repair("n1", report.Repaired, 100))
	var chronic []report.Finding
	for n := range 2 * mostIncidents {
		chronic = append(chronic, hung(fmt.Sprint("node-", n)))
	}
	if incidents := c.record(200, true, chronic...); incidents[0].Subject.Name != "n1" {
		t.Errorf("the repair has gone")
	}
}

func stored(value string) *fake.Clientset {
	return fake.NewSimpleClientset(&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Namespace: "kube-system", Name: "unmoor-history", Annotations: map[string]string{"history.unmoor/v1": value, "history.unmoor/v2": "of a later release"},
	}})
}

func TestAStoredHistoryOpens(t *testing.T) {
	value, err := os.ReadFile("testdata/v1.txt")
	if err != nil {
		t.Fatal(err)
	}
	incidents, err := Read(t.Context(), stored(string(value)))
	if err != nil || len(incidents) != 1 || !slices.Equal(timeline(incidents[0]), story) || incidents[0].Pods[0].DownSeconds != 100 {
		t.Errorf("%+v, %v", incidents, err)
	}
}

func TestADamagedHistoryIsNamedAndReplaced(t *testing.T) {
	c := cluster{t, stored("edited by hand")}
	if _, err := Read(t.Context(), c.kube); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("the error is %v", err)
	}
	incidents := c.record(40, false, hung("n1"))
	lease, err := c.kube.CoordinationV1().Leases("kube-system").Get(t.Context(), leaseName, metav1.GetOptions{})
	if err != nil || len(incidents) != 1 || lease.Annotations["history.unmoor/v2"] == "" {
		t.Errorf("%+v, %v", lease, err)
	}
}
