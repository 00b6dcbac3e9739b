package scenarios

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
)

// skip has a dead node for each place that the mark can be in.
func skip(s *stage) {
	const mark = `{"metadata":{"labels":{"unmoor/skip":"true"}}}`
	s.RunDB()
	s.A.Patch(mark)
	NodeStays.Break(s.World)

	byPod, byClaim := s.AddNode(s.Named("c")), s.AddNode(s.Named("d"))
	s.AddStatefulSet(s.Named("pod"), byPod, func(spec *lab.Spec) { spec.Pod.Labels[wellknown.SkipLabel] = "true" }).WaitRunningOn(byPod)
	byPod.Destroy()
	byPod.Backdate(longSilence)

	claimed := s.AddStatefulSet(s.Named("claim"), byClaim)
	claimed.WaitRunningOn(byClaim)
	_, err := s.c.Client.CoreV1().PersistentVolumeClaims("default").
		Patch(s.c.Context(), claimed.Volumes[0].Claim, types.MergePatchType, []byte(mark), metav1.PatchOptions{})
	s.c.Must(err)
	byClaim.Destroy()
	byClaim.Delete()

	o := s.sweep().wroteNothing()
	if len(o.findings) != 3 || slices.ContainsFunc(o.findings, func(f report.Finding) bool { return !strings.Contains(fmt.Sprint(f), wellknown.SkipLabel) }) {
		o.failf("want a finding for each node that names the mark")
	}

	s.A.Patch(`{"metadata":{"labels":{"unmoor/skip":null}}}`)
	s.sweep().did(NodeStays.Actions...)
	s.WaitRecovered()
}

func dryRun(s *stage) {
	worlds := BreakAll(s.t, s.company.cloud)
	dry := s.sweepWith(s.sweepCommand("--dry-run")).wroteNothing().exited(0)
	if len(s.Detaches()) > 0 || len(dry.actions(report.Done)) > 0 || len(dry.run.writes) > 0 {
		dry.failf("a dry run did something")
	}

	wet := s.sweep().exited(0)
	// A later pass may tidy a mark that it saw in the middle of a repair.
	wet.findings = slices.DeleteFunc(wet.findings, func(f report.Finding) bool { return f.Code == report.Leftover })
	planned := targets(dry.actions(report.Planned))
	if carried := targets(append(wet.actions(report.Done), wet.actions(report.Skipped)...)); !slices.Equal(planned, carried) {
		wet.failf("the dry run planned\n%s\nand the sweep\n%s", strings.Join(planned, "\n"), strings.Join(carried, "\n"))
	}
	for _, w := range worlds {
		w.WaitRecovered()
	}
	s.sweep().foundNothing().wroteNothing()
	s.wantNoLease("unmoor-detach-")
}

func targets(actions []report.Action) []string {
	var all []string
	for _, action := range actions {
		all = append(all, fmt.Sprint(action.Type, " ", action.Target))
	}
	// A later pass may come to the same step again.
	slices.Sort(all)
	return slices.Compact(all)
}

func pauseResumeCleanup(s *stage) {
	s.RunDB()
	Stopped.Break(s.World)
	s.unmoor("pause")
	s.sweep().found(report.DeadMachineHoldsVolume, "paused").wroteNothing().exited(0)
	s.unmoor("resume")
	s.sweep().did(Stopped.Actions...)
	s.WaitRecovered()

	// On a live node the taint is a danger, so it goes even while paused.
	s.unmoor("pause")
	s.start(s.A)
	s.sweep().did(report.UntaintNode)
	s.waitUntainted(s.A)
	s.unmoor("resume")

	s.B.Destroy()
	s.B.Backdate(longSilence)
	s.sweep().did(NodeStays.Actions...)
	s.DB.WaitRunningOn(s.A)
	s.unmoor("pause")
	s.unmoor("cleanup")
	s.waitUntainted(s.B)
	s.wantNoLease("unmoor-")
	core, ctx := s.c.Client.CoreV1(), s.c.Context()
	if _, err := core.ConfigMaps(wellknown.Namespace).Get(ctx, wellknown.SettingsName, metav1.GetOptions{}); err == nil {
		s.t.Error("cleanup left the ConfigMap")
	}
	pv, err := core.PersistentVolumes().Get(ctx, s.Volume.Name, metav1.GetOptions{})
	s.c.Must(err)
	if note, left := pv.Annotations[wellknown.HolderAnnotation]; left {
		s.t.Errorf("cleanup left the note %s", note)
	}
}

func (s *stage) wantNoLease(prefix string) {
	s.t.Helper()
	leases, err := s.c.Client.CoordinationV1().Leases(wellknown.Namespace).List(s.c.Context(), metav1.ListOptions{})
	s.c.Must(err)
	for _, lease := range leases.Items {
		if strings.HasPrefix(lease.Name, prefix) {
			s.t.Errorf("the Lease %s is left behind", lease.Name)
		}
	}
}

func stoppedForTheNight(s *stage) {
	nodes := []*lab.Node{s.A, s.AddNode(s.Named("c")), s.AddNode(s.Named("d")), s.AddNode(s.Named("e"))}
	var sets []*lab.Workload
	for _, node := range nodes {
		sets = append(sets, s.AddStatefulSet(node.Name+"-db", node))
	}
	for i, node := range nodes {
		sets[i].WaitRunningOn(node)
	}
	for _, node := range append(nodes, s.B) {
		node.Stop()
		node.Backdate(longSilence)
	}
	s.sweep().found(report.BrakeEngaged, "--lift-brake").wroteNothing()

	// One machine is back, and four in five still look planned.
	s.start(s.B)
	s.sweep().found(report.BrakeEngaged).wroteNothing()

	s.unmoor("resume", "--lift-brake", "1h")
	s.sweep().did(Stopped.Actions...).exited(0)
	for _, set := range sets {
		set.WaitRunningOn(s.B)
	}
}
