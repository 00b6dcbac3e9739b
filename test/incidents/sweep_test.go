package incidents

import (
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

const selectedNode = "volume.kubernetes.io/selected-node"

func (w *world) dryRun(forbidden ...string) (report.Report, *fake.Clientset) {
	w.t.Helper()
	_, client := w.engine()
	for _, resource := range forbidden {
		forbid(client, "*", resource)
	}
	engine := shared.New(shared.Config{Kube: client, Providers: []providers.Provider{w.front.Provider()}, DryRun: true})
	result, err := engine.Handle(w.t.Context(), events.Signal{Kind: events.Sweep})
	must(w.t, err)
	return result, client
}

func TestASweepNamesTheSameCauses(t *testing.T) {
	for _, each := range incidents {
		w := newWorld(t, "aws")
		each.build(w, true)
		want := w.diagnose(w.snapshot()).Report
		want.Findings = slices.DeleteFunc(want.Findings, func(f report.Finding) bool { return f.Code == report.BoundButUnused || f.Code == report.OrphanVolume })
		if got, _ := w.dryRun(); outline(got) != outline(want) {
			t.Errorf("%s: a sweep gives %q, and a diagnosis %q", each.name, outline(got), outline(want))
		}
	}
}

func TestASweepReadsForExplanationsOnlyWhileSomethingIsStuck(t *testing.T) {
	clues := []string{"events", "deployments", "endpointslices"}
	_, client := newWorld(t, "aws").dryRun()
	for _, action := range client.Actions() {
		if slices.Contains(append(clues, "storageclasses", "csidrivers", "statefulsets"), action.GetResource().Resource) {
			t.Errorf("a healthy cluster's sweep made the request %v", action)
		}
	}
	if got, _ := worldOf(t, "dns-down", "aws").dryRun(clues...); outline(got) != refreshed || len(got.NotChecked) != 2 {
		t.Errorf("without those rights, a sweep gives %q and has not checked %q", outline(got), got.NotChecked)
	}
}

func TestUnpinningAClaim(t *testing.T) {
	// meanwhile changes the cluster after the plan is made, when the repair first reads the claim.
	meanwhile := func(change func(*world, *corev1.PersistentVolumeClaim, k8stesting.ObjectTracker) error) func(*world, *corev1.PersistentVolumeClaim, *fake.Clientset) {
		return func(w *world, claim *corev1.PersistentVolumeClaim, client *fake.Clientset) {
			once := sync.OnceValue(func() error { return change(w, claim, client.Tracker()) })
			client.PrependReactor("get", "persistentvolumeclaims", func(action k8stesting.Action) (bool, runtime.Object, error) {
				must(w.t, once())
				return false, nil, client.Tracker().Update(action.GetResource(), claim, claim.Namespace)
			})
		}
	}
	skip := map[string]string{wellknown.SkipLabel: "true"}
	for name, each := range map[string]struct {
		before func(*world, *corev1.PersistentVolumeClaim)
		during func(*world, *corev1.PersistentVolumeClaim, *fake.Clientset)
		want   report.Result
	}{
		"nothing holds it":     {want: report.Done},
		"the claim is skipped": {want: report.Skipped, before: func(_ *world, claim *corev1.PersistentVolumeClaim) { claim.Labels = skip }},
		"its pod is skipped": {want: report.Skipped, before: func(w *world, claim *corev1.PersistentVolumeClaim) {
			pod := w.addPod("logs-0", claim, w.b)
			w.unschedulable(pod, "0/2 nodes are available")
			pod.Annotations = skip
		}},
		"repairs are paused": {want: report.Skipped, before: func(w *world, _ *corev1.PersistentVolumeClaim) {
			add(w, &corev1.ConfigMap{ObjectMeta: w.meta(wellknown.Namespace, wellknown.SettingsName), Data: map[string]string{"paused": "true"}})
		}},
		"the write is refused": {want: report.Failed, during: func(_ *world, _ *corev1.PersistentVolumeClaim, client *fake.Clientset) {
			forbid(client, "patch", "persistentvolumeclaims")
		}},
		"the claim is bound meanwhile": {want: report.Skipped, during: meanwhile(func(_ *world, claim *corev1.PersistentVolumeClaim, _ k8stesting.ObjectTracker) error {
			claim.Spec.VolumeName = "new"
			return nil
		})},
		"the claim is skipped meanwhile": {want: report.Skipped, during: meanwhile(func(_ *world, claim *corev1.PersistentVolumeClaim, _ k8stesting.ObjectTracker) error {
			claim.Labels = skip
			return nil
		})},
		"the node registers meanwhile": {want: report.Skipped, during: meanwhile(func(w *world, _ *corev1.PersistentVolumeClaim, tracker k8stesting.ObjectTracker) error {
			return tracker.Add(&corev1.Node{ObjectMeta: w.meta("", "node-z")})
		})},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "hetzner")
			w.addVolume("bound", cloud.Disk{}).claim.Annotations = map[string]string{selectedNode: "node-z"}
			claim := w.addClaim("logs")
			if claim.Annotations = map[string]string{selectedNode: "node-z"}; each.before != nil {
				each.before(w, claim)
			}
			engine, client := w.engine()
			if each.during != nil {
				each.during(w, claim, client)
			}
			got, err := engine.Handle(t.Context(), events.Signal{Kind: events.Sweep})
			must(t, err)
			if outline(got) != "ClaimPinnedToMissingNode UnpinClaim" || !got.Findings[0].Has(each.want) {
				t.Fatalf("want one action, %s: %+v", each.want, got.Findings)
			}
			claims, err := client.CoreV1().PersistentVolumeClaims("db").List(t.Context(), metav1.ListOptions{})
			must(t, err)
			pinned := slices.DeleteFunc(claims.Items, func(claim corev1.PersistentVolumeClaim) bool { return claim.Annotations[selectedNode] == "" })
			if (len(pinned) == 1) != (each.want == report.Done) {
				t.Errorf("%d claims have the annotation", len(pinned))
			}
		})
	}
}
