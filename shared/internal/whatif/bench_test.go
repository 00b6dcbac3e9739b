package whatif

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/report"
)

// large has 5,000 nodes in three zones and 150,000 pods, of which 20,000 have a volume.
// Those are in sets of three, each with an anti-affinity and a spread of its own.
func large(change func(pod *corev1.Pod)) *world {
	const nodes, volumes, others = 5000, 20_000, 130_000
	w := newWorld()
	for i := range nodes {
		w.node(fmt.Sprint("n", i), fmt.Sprint("z", i%3))
	}
	for i := range volumes {
		pod := w.stateful(fmt.Sprintf("pg%d-%d", i/3, i%3), fmt.Sprint("n", i%nodes))
		asks(pod, "1")
		avoids(pod, pod.Labels["app"], corev1.LabelHostname)
		spreads(pod, corev1.LabelTopologyZone)
		change(pod)
	}
	for i := range others {
		asks(w.stateless(fmt.Sprintf("web%d-%d", i/50, i), fmt.Sprint("n", i%nodes)), "100m")
	}
	w.controller("ebs-1", "n0")
	return w
}

func BenchmarkWhatIf(b *testing.B) {
	for _, bench := range []struct {
		name    string
		subject report.Object
		change  func(*corev1.Pod)
		want    report.Prospect
	}{
		{"healthy", report.Object{}, func(*corev1.Pod) {}, report.ProspectBack},
		// Every pod tries every node of its zone.
		{"full", report.Object{}, func(pod *corev1.Pod) { asks(pod, "1300m") }, report.ProspectDown},
		// No two nodes' pods ask the same.
		{"pinned", report.Object{}, func(pod *corev1.Pod) {
			pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: pod.Spec.NodeName}
		}, report.ProspectDown},
		{"zone", report.Object{Kind: "Zone", Name: "z0"}, func(*corev1.Pod) {}, report.ProspectDown},
	} {
		b.Run(bench.name, func(b *testing.B) {
			c := large(bench.change).build()
			for b.Loop() {
				result, err := Predict(c, bench.subject)
				if err != nil || result.Losses[len(result.Losses)/2].Pods[0].Prospect != bench.want {
					b.Fatalf("got %v, %v", result.Losses[len(result.Losses)/2].Pods[0], err)
				}
			}
		})
	}
}

// BenchmarkTally includes the trimming and linking, which a survey does anyway.
func BenchmarkTally(b *testing.B) {
	w := large(func(*corev1.Pod) {})
	for b.Loop() {
		w.build()
	}
}
