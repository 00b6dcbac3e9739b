package decide

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// fleet adds the nodes named by those letters, and has so many down, node a first.
func fleet(others string, deaths int, fate providers.State) func(*world) {
	return func(w *world) {
		w.kill("a", fate)
		for i, name := range strings.Split(others, "") {
			if w.addNode(name); i < deaths-1 {
				w.kill(name, fate)
			}
		}
	}
}

func TestBrakes(t *testing.T) {
	const held = "DeadMachineHoldsVolume (held)"
	skip := map[string]string{wellknown.SkipLabel: "true"}
	// fleet has nodes a, b and those named; a and the first few of the others die.
	golden(t, []rule{
		{"skip on the Node", dead(func(w *world) { named(w.Nodes, "a").Labels = skip }), held},
		{"skip on a pod without volumes", dead(func(w *world) { w.addPod("cache", "a").Annotations = skip }), held},
		{"skip on a claim", dead(func(w *world) { w.Claims[0].Labels = skip }), held},
		{"paused", dead(func(w *world) { w.Settings = state.Settings{Paused: true, Reason: "migration"} }), held},
		{"the pause cannot be read", dead(func(w *world) { w.Settings.Error = "forbidden" }), held},
		{"three of five stopped", fleet("cde", 3, providers.Stopped), detachRoute},
		{"four of five stopped", fleet("cde", 4, providers.Stopped), "BrakeEngaged"},
		{"four of five not found, with the disk freed", fleet("cde", 4, providers.NotFound), taintRoute},
		{"one stopped, and three merely not found", func(w *world) {
			fleet("cde", 4, providers.NotFound)(w)
			w.machine("vm-a", providers.Stopped)
			w.disk("vol-pg", "vm-a")
		}, "BrakeEngaged"},
		{"four of eight stopped days ago, and one more now", func(w *world) {
			fleet("cdefgh", 5, providers.Stopped)(w)
			for _, lease := range w.Leases[1:] {
				if w.Time.Sub(lease.Spec.RenewTime.Time) >= time.Minute {
					w.heartbeat(lease.Name, 72*time.Hour)
				}
			}
		}, detachRoute},
		{"a mark on another driver's PV", dead(func(w *world) {
			w.addCeph("ceph", "a").Labels = map[string]string{wellknown.SkipLabel: "true"}
		}), held},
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
	taint := func(w *world) { named(w.Nodes, "b").Spec.Taints = []corev1.Taint{wellknown.Taint()} }
	placeholder := func(w *world) *corev1.Node {
		node := &corev1.Node{ObjectMeta: w.meta("", "c"), Spec: corev1.NodeSpec{Unschedulable: true}}
		node.Labels = map[string]string{wellknown.PlaceholderLabel: "true"}
		w.Nodes = append(w.Nodes, node)
		return node
	}
	claim := func(w *world, age time.Duration) {
		w.OwnLeases = append(w.OwnLeases, state.DetachLock{Cloud: "cloud", Disk: "vol-pg", Machine: "vm-x", Since: w.ago(age).Time, Lasts: time.Minute}.Lease())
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
			w.Volumes[0].Annotations = map[string]string{wellknown.HolderAnnotation: state.HolderNote{Machine: "vm-x", Volume: w.Volumes[0].UID}.String()}
		}, "Leftover ForgetHolder"},
		{"a retry annotation", func(w *world) { w.Attachments[0].Annotations[wellknown.RetryAnnotation] = "now" }, "Leftover RemoveAnnotation"},
		{"a claim in force", func(w *world) { claim(w, 59*time.Second) }, ""},
		{"a claim that has run out", func(w *world) { claim(w, 61*time.Second) }, "Leftover RemoveDetachClaim"},
	})
}
