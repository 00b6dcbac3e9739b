package decide

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/state"
)

func TestWhichPodsMove(t *testing.T) {
	crowd := func(change func(*corev1.Pod)) func(*world) {
		return dead(func(w *world) {
			pod := corev1.Pod{ObjectMeta: w.meta("web", "front"), Spec: corev1.PodSpec{NodeName: "a"}}
			change(&pod)
			w.OtherPods = []corev1.Pod{pod}
		})
	}
	tolerateFor := func(seconds int64) []corev1.Toleration {
		return []corev1.Toleration{{Key: corev1.TaintNodeOutOfService, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &seconds}}
	}
	taintedFor := func(w *world, age time.Duration) {
		w.heartbeat("a", age+time.Minute)
		taint := wellknown.Taint()
		taint.TimeAdded = w.ago(age)
		named(w.Nodes, "a").Spec.Taints = []corev1.Taint{taint}
	}
	const untainted = "DeadMachineHoldsVolume DeletePod DeleteAttachment RemoveFinalizer"
	golden(t, []rule{
		{"a pod without volumes", crowd(func(*corev1.Pod) {}), taintRoute + " DeletePod"},
		{"one that tolerates the taint", crowd(func(pod *corev1.Pod) { pod.Spec.Tolerations = toleratesAll }), taintRoute},
		{"one that has completed", crowd(func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodSucceeded }), taintRoute},
		{"only such pods", func(w *world) {
			w.kill("b", providers.Gone)
			w.OtherPods = []corev1.Pod{{ObjectMeta: w.meta("web", "front"), Spec: corev1.PodSpec{NodeName: "b"}}}
		}, ""},
		{"only such pods are left after a crash", func(w *world) {
			crowd(func(*corev1.Pod) {})(w)
			taintedFor(w, time.Minute)
			remove(&w.Pods, "pg")
			remove(&w.Attachments, "pg-on-a")
		}, "DeadMachineHoldsVolume DeletePod"},
		{"a toleration with time left", dead(func(w *world) { w.Pods[0].Spec.Tolerations = tolerateFor(120) }), "DeadMachineHoldsVolume TaintNode"},
		{"a toleration that has run out", dead(func(w *world) {
			w.Pods[0].Spec.Tolerations = tolerateFor(120)
			taintedFor(w, 3*time.Minute)
		}), untainted},
		{"a replacement that chose the tainted node", dead(func(w *world) {
			taintedFor(w, time.Minute)
			w.Pods[0].CreationTimestamp = *w.ago(30 * time.Second)
			w.Pods[0].Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}
		}), "DeadMachineHoldsVolume"},
		{"a local volume", dead(func(w *world) {
			w.addCeph("prom", "a").Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/mnt/ssd"}}
			remove(&w.Attachments, "prom-on-a")
		}), taintRoute},
		{"a volume that its driver pins to the node", dead(func(w *world) {
			pin := corev1.NodeSelectorRequirement{Key: "topology.topolvm.io/node", Operator: corev1.NodeSelectorOpIn, Values: []string{"a"}}
			terms := []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{pin}}}
			w.addCeph("prom", "a").Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: terms}}
		}), taintRoute},
		{"an ignored driver", dead(func(w *world) {
			w.Policy.IgnoredDrivers = []string{w.addCeph("ceph", "a").Spec.CSI.Driver}
		}), taintRoute},
		{"another driver's detach sticks", func(w *world) {
			w.addCeph("ceph", "b")
			w.kill("b", providers.Stopped)
			remove(&w.Pods, "ceph")
			stuck := named(w.Attachments, "ceph-on-b")
			stuck.DeletionTimestamp = w.ago(5 * time.Minute)
		}, "DetachStuck"},
	})
}

func TestWhichMachinesAreGone(t *testing.T) {
	cephOnMissing := func(change func(*world)) func(*world) {
		return func(w *world) {
			w.addCeph("ceph", "b")
			w.kill("b", providers.NotFound)
			change(w)
		}
	}
	successor := func(change func(*world)) func(*world) {
		return func(w *world) {
			w.kill("a", providers.Gone)
			w.cloud.Machines["vm-a"] = providers.Machine{ID: "vm-a", State: providers.Running, CreatedAt: w.ago(10 * time.Second).Time}
			change(w)
		}
	}
	golden(t, []rule{
		{"not found, with only an attach pending", func(w *world) {
			w.kill("a", providers.NotFound)
			w.podWaits()
			w.Attachments[0].Status.Attached = false
		}, reported},
		{"not found, with no disk", cephOnMissing(func(*world) {}), reported},
		{"not found, and seen alive before", cephOnMissing(func(w *world) {
			w.cloud.Sighted = map[providers.MachineID]bool{"vm-b": true}
		}), "DeadMachineHoldsVolume TaintNode DeletePod DeleteAttachment"},
		{"not found, on a node whose machines are hidden", func(w *world) {
			w.kill("a", providers.NotFound)
			w.provider.traits.HiddenNodeLabels = []string{"managed"}
			w.label("a", "managed")
		}, reported},
		{"a successor", successor(func(*world) {}), taintRoute},
		{"a successor that has the disk", successor(func(w *world) { w.disk("vol-pg", "vm-a") }), reported},
		{"a successor whose own kubelet has renewed", successor(func(w *world) {
			w.cloud.Machines["vm-a"] = providers.Machine{ID: "vm-a", State: providers.Running, CreatedAt: w.ago(10 * time.Minute).Time}
		}), reported},
		{"a successor whose kubelet renewed in the second of its creation", successor(func(w *world) {
			w.cloud.Machines["vm-a"] = providers.Machine{ID: "vm-a", State: providers.Running, CreatedAt: w.ago(time.Minute - 700*time.Millisecond).Time}
		}), reported},
		{"a successor whose kubelet has posted its status, and not renewed", successor(func(w *world) {
			named(w.Nodes, "a").Status.Conditions[0].LastHeartbeatTime = *w.ago(5 * time.Second)
		}), reported},
		{"a successor of a deleted Node", successor(func(w *world) { w.deleteNode("a") }), "DeadMachineHoldsVolume DeletePod DeleteAttachment RemoveFinalizer"},
		{"no credentials, and none of the cloud's disks", func(w *world) {
			w.Volumes[0].Spec.CSI.Driver, w.Attachments[0].Spec.Attacher = "rbd.csi.ceph.com", "rbd.csi.ceph.com"
			*w.cloud = state.Cloud{Error: "no token", BadCredentials: true, NoCredentials: true}
		}, "CloudUnavailable"},
	})
}
