package whatif

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/decide"
	"github.com/unmoor/unmoor/shared/report"
)

// The excerpt and the summed census are only shortcuts. If a rule comes to read
// something that they leave out, this shows it.
func TestTheExcerptGivesWhatTheWholeClusterWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld()
		rarely := func(what string) bool { return rapid.IntRange(0, 7).Draw(t, what) == 7 }
		for i := range rapid.IntRange(1, 7).Draw(t, "nodes") {
			w.node(fmt.Sprint("n", i), "z1")
		}
		names := slices.Sorted(maps.Keys(w.nodes))
		anyNode := rapid.SampledFrom(names)
		for i := range rapid.IntRange(1, 6).Draw(t, "pods") {
			pod := w.stateful(fmt.Sprint("pg-", i), anyNode.Draw(t, "node"))
			if rarely("tolerates") {
				pod.Spec.Tolerations = tolerateAll
			}
			if rarely("marked") {
				w.pvs[pod.Name].Annotations = map[string]string{wellknown.SkipLabel: "true"}
			}
			if rarely("marked reader") {
				reader := w.stateless(fmt.Sprint("reader-", i), anyNode.Draw(t, "node"))
				reader.Labels[wellknown.SkipLabel] = "true"
				mount(reader, pod.Name)
			}
		}
		for _, name := range names[1:] {
			if rapid.Bool().Draw(t, "stopped") {
				w.power(name, providers.Stopped)
			}
			if rarely("wrong id") {
				w.csiNodes[name].Spec.Drivers[0].NodeID = "m-" + anyNode.Draw(t, "other")
			}
		}
		result, err := Predict(w.build(), report.Object{Kind: "Node", Name: "n0"})
		if err != nil {
			t.Fatal(err)
		}
		predicted, planned := map[string]bool{}, map[string]bool{}
		byTheRules := []report.BlockerReason{report.BlockedByIDs, report.BlockedBySkip, report.BlockedByBrake, report.BlockedByToleration}
		for _, loss := range result.Losses {
			for _, pod := range loss.Pods {
				if !slices.ContainsFunc(pod.Blockers, func(b report.Blocker) bool { return slices.Contains(byTheRules, b.Reason) }) {
					predicted[pod.Pod.Name] = true
				}
			}
		}

		w.power("n0", providers.Stopped)
		w.Leases[0].Spec.RenewTime = &metav1.MicroTime{Time: now.Add(-deadFor)}
		w.nodes["n0"].Status.Conditions[0].Status = corev1.ConditionUnknown
		for _, f := range decide.Decide(w.build()).Findings {
			for _, step := range f.Steps {
				if step.Type == report.DeletePod && f.Node == "n0" && f.Hold == "" {
					planned[step.Target.Name] = true
				}
			}
		}
		if diff := cmp.Diff(planned, predicted); diff != "" {
			t.Fatalf("pods that are moved (-planned +predicted):\n%s", diff)
		}
	})
}
