package decide

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/state"
)

func TestBrakes(t *testing.T) {
	const held = "DeadMachineHoldsVolume (held)"
	skip := map[string]string{marks.SkipLabel: "true"}
	// fleet has nodes a, b and those named; a and the first few of the others die.
	fleet := func(others string, deaths int, fate providers.State) func(*world) {
		return func(w *world) {
			w.kill("a", fate)
			for i, name := range strings.Split(others, "") {
				if w.addNode(name); i < deaths-1 {
					w.kill(name, fate)
				}
			}
		}
	}
	golden(t, []rule{
		{"skip on the Node", dead(func(w *world) { named(w.Nodes, "a").Labels = skip }), held},
		{"skip on a pod without volumes", dead(func(w *world) { w.addPod("cache", "a").Annotations = skip }), held},
		{"skip on a claim", dead(func(w *world) { w.Claims[0].Labels = skip }), held},
		{"paused", dead(func(w *world) { w.Settings = state.Settings{Paused: true, Reason: "migration"} }), held},
		{"the pause cannot be read", dead(func(w *world) { w.Settings.Error = "forbidden" }), held},
		{"three of five stopped", fleet("cde", 3, providers.Stopped), detachRoute},
		{"four of five stopped", fleet("cde", 4, providers.Stopped), "BrakeEngaged"},
		{"four of five not found", fleet("cde", 4, providers.NotFound), "BrakeEngaged"},
		{"four of twelve stopped", fleet("cdefghijkl", 4, providers.Stopped), detachRoute},
		{"four of five terminated", fleet("cde", 4, providers.Gone), taintRoute},
		{"the brake is lifted", func(w *world) {
			fleet("cde", 4, providers.Stopped)(w)
			w.Settings.BrakeLiftedUntil = w.Time.Add(time.Minute)
		}, detachRoute},
		{"the lift has run out", func(w *world) {
			fleet("cde", 4, providers.Stopped)(w)
			w.Settings.BrakeLiftedUntil = w.Time.Add(-time.Minute)
		}, "BrakeEngaged"},
		{"no other node is Ready", dead(func(w *world) { w.heartbeat("b", time.Minute) }), "BrakeEngaged"},
	})
}

func TestOwnMarks(t *testing.T) {
	const untaint = "NodeRecovered UntaintNode"
	taint := func(w *world) { named(w.Nodes, "b").Spec.Taints = []corev1.Taint{marks.Taint()} }
	placeholder := func(w *world) *corev1.Node {
		node := &corev1.Node{ObjectMeta: w.meta("", "c"), Spec: corev1.NodeSpec{Unschedulable: true}}
		node.Labels = map[string]string{marks.PlaceholderLabel: "true"}
		w.Nodes = append(w.Nodes, node)
		return node
	}
	claim := func(w *world, age time.Duration) {
		w.OwnLeases = append(w.OwnLeases, state.DetachClaim{Cloud: "cloud", Disk: "vol-pg", Machine: "vm-x", Since: w.ago(age).Time, Lasts: time.Minute}.Lease())
	}
	golden(t, []rule{
		{"our taint on a node that is back, while paused", func(w *world) {
			taint(w)
			w.Settings.Paused = true
		}, untaint},
		{"our taint on a silent node whose machine runs", func(w *world) {
			taint(w)
			w.kill("b", providers.Running)
		}, untaint},
		{"our taint on a dead node", func(w *world) {
			taint(w)
			w.kill("b", providers.Stopped)
		}, ""},
		{"somebody else's taint on a live node", func(w *world) {
			named(w.Nodes, "b").Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoExecute}}
		}, ""},
		{"a placeholder left by a crash", func(w *world) { placeholder(w) }, "Leftover DeletePlaceholder"},
		{"an adopted placeholder", func(w *world) { placeholder(w).Status.NodeInfo.KubeletVersion = "v1.34.3" }, "PlaceholderAdopted"},
		{"a note on a disk that has moved", func(w *world) {
			w.Volumes[0].Annotations = map[string]string{marks.HolderAnnotation: state.HolderNote{Machine: "vm-x", Volume: w.Volumes[0].UID}.String()}
		}, "Leftover ForgetHolder"},
		{"a retry annotation", func(w *world) { w.Attachments[0].Annotations[marks.RetryAnnotation] = "now" }, "Leftover RemoveAnnotation"},
		{"a claim in force", func(w *world) { claim(w, 59*time.Second) }, ""},
		{"a claim that has run out", func(w *world) { claim(w, 61*time.Second) }, "Leftover RemoveDetachClaim"},
	})
}
