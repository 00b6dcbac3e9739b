package decide

import (
	"fmt"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/unmoor/unmoor/providers"
)

func (w *world) podEvent(reason string, age time.Duration) *corev1.Event {
	event := &corev1.Event{Type: corev1.EventTypeWarning, Reason: reason, Message: "it went wrong", LastTimestamp: *w.ago(age)}
	event.InvolvedObject = corev1.ObjectReference{Kind: "Pod", Namespace: "db", Name: "pg"}
	w.Events = append(w.Events, event)
	return event
}

func (w *world) podWaitsFor(age time.Duration) {
	w.podWaits()
	named(w.Pods, "pg").CreationTimestamp = *w.ago(age)
}

func (w *world) unschedulable(message string) *corev1.Pod {
	pod := named(w.Pods, "pg")
	remove(&w.Attachments, "pg-on-a")
	w.disk("vol-pg")
	pod.Spec.NodeName, pod.Status = "", corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message},
	}}
	return pod
}

// rival adds a pod that waits on b for pg's volume.
func (w *world) rival(age time.Duration) *corev1.Pod {
	w.Volumes[0].Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	pod := w.addPod("next", "b")
	pod.Spec.Volumes, pod.Status.Phase, pod.CreationTimestamp = named(w.Pods, "pg").Spec.Volumes, corev1.PodPending, *w.ago(age)
	return pod
}

func TestWaitingPods(t *testing.T) {
	rollout := func(age time.Duration, maxUnavailable string) func(*world) {
		return func(w *world) {
			for _, pod := range []*corev1.Pod{named(w.Pods, "pg"), w.rival(age)} {
				pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: "wiki-" + pod.Name, Controller: new(true)}}
			}
			w.Deployments = []*appsv1.Deployment{{ObjectMeta: w.meta("db", "wiki")}}
			w.Deployments[0].Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.Parse(maxUnavailable))}
		}
	}
	golden(t, []rule{
		{"ten seconds", func(w *world) { w.podWaitsFor(10 * time.Second) }, ""},
		{"a minute, with a warning from its start", func(w *world) {
			w.podWaitsFor(time.Minute)
			w.podEvent("FailedAttachVolume", 59*time.Second)
		}, "Unexplained"},
		{"a minute, and the mount still fails", func(w *world) {
			w.podWaitsFor(time.Minute)
			w.podEvent("FailedMount", 5*time.Second)
			w.podEvent("FailedMapVolume", time.Second).InvolvedObject.UID = "a-namesake"
		}, "Unexplained"},
		{"another driver's volume", func(w *world) {
			w.attachFails("a").Spec.Attacher, w.Volumes[0].Spec.CSI.Driver = "other.example", "other.example"
		}, "VolumeInUseElsewhere"},
		{"the claim does not exist", func(w *world) {
			w.unschedulable(`0/2 nodes are available: persistentvolumeclaim "pg" not found.`)
			w.Claims, w.Volumes = nil, nil
		}, "ClaimMissing"},
		{"it is the network that fails", func(w *world) {
			w.podWaits()
			w.podEvent("FailedCreatePodSandBox", time.Minute)
		}, ""},
		{"its volumes are mounted", func(w *world) {
			w.podWaits()
			w.Pods[0].Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionTrue}}
		}, ""},
		{"it is gated", func(w *world) { w.unschedulable("").Status.Conditions[0].Reason = corev1.PodReasonSchedulingGated }, ""},
		{"it does not finish terminating", func(w *world) { w.Pods[0].DeletionTimestamp = w.ago(10 * time.Minute) }, "UnmountStuck"},
		{"only a finalizer keeps it", func(w *world) {
			w.Pods[0].DeletionTimestamp, w.Pods[0].DeletionGracePeriodSeconds = w.ago(10*time.Minute), new(int64)
		}, ""},
		{"another pod has the volume", func(w *world) { w.rival(time.Hour) }, "VolumeInUseElsewhere"},
		{"an attachment that Kubernetes has forgotten has the volume", func(w *world) {
			w.attachFails("b")
			w.addAttachment("pg", "a").Status.Attached = true
		}, "VolumeInUseElsewhere"},
		{"the same, for the first seconds of the next attach", func(w *world) {
			w.attachFails("b").CreationTimestamp = *w.ago(5 * time.Second)
			w.addAttachment("pg", "a").Status.Attached = true
		}, "VolumeInUseElsewhere"},
		{"the other pod is shutting down", func(w *world) {
			w.rival(5 * time.Minute)
			w.Pods[0].DeletionTimestamp = w.ago(-5 * time.Minute)
		}, "Unexplained"},
		{"a rollout that cannot end", rollout(time.Second, "25%"), "RolloutDeadlock"},
		{"a rollout that is about to stop the old pod", rollout(time.Second, "1"), "RolloutDeadlock"},
		{"the machine is full, and the driver does not say so", func(w *world) {
			w.attachFails("b").Status.AttachError.Message = "internal error"
			w.disk("vol-pg")
			w.cloud.Machines["vm-b"] = providers.Machine{ID: "vm-b", State: providers.Running, DiskSlots: 2, DisksKnown: true, Disks: []providers.DiskID{"x", "y"}}
		}, "AttachLimitReached"},
		{"the driver is throttled", func(w *world) {
			w.attachFails("a").Status.AttachError.Message = "code = ResourceExhausted desc = rate limit exceeded"
		}, "StorageLimitReached"},
	})
}

func TestUnschedulablePods(t *testing.T) {
	cordoned := func(w *world) {
		w.unschedulable("0/2 nodes are available")
		w.Nodes[0].Spec.Unschedulable, w.Nodes[1].Spec.Taints = true, []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	}
	golden(t, []rule{
		{"two pods with one wrong label", func(w *world) {
			pod := w.unschedulable("0/2 nodes are available")
			pod.Spec.NodeSelector, w.Nodes[0].Labels = map[string]string{"pool": "dbs"}, map[string]string{"pool": "db"}
			second := pod.DeepCopy()
			second.Name = "pg-2"
			w.Pods = append(w.Pods, second)
		}, "PodUnschedulable"},
		{"labels that no one node has together", func(w *world) {
			w.unschedulable("0/2 nodes are available").Spec.NodeSelector = map[string]string{"a": "1", "b": "2"}
			w.Nodes[0].Labels, w.Nodes[1].Labels = map[string]string{"a": "1"}, map[string]string{"b": "2"}
		}, "PodUnschedulable"},
		{"only some of the nodes were seen", func(w *world) {
			w.unschedulable("0/9 nodes are available").Spec.NodeSelector = map[string]string{"pool": "db"}
			w.Partial = map[string]bool{"Node": true}
		}, "PodUnschedulable"},
		{"a cordon and a taint", cordoned, "PodUnschedulable"},
		{"the same, for a few seconds of a drain", func(w *world) {
			cordoned(w)
			w.Pods[0].CreationTimestamp = *w.ago(5 * time.Second)
		}, "PodUnschedulable"},
		{"too little memory", func(w *world) { w.unschedulable("0/2 nodes are available: 2 Insufficient memory.") }, "PodUnschedulable"},
		{"every advertised slot is taken", func(w *world) {
			w.unschedulable("0/2 nodes are available: 2 node(s) exceed max volume count.")
			w.addDatabase("redis", "a")
			w.CSINodes[0].Spec.Drivers[0].Allocatable = &storagev1.VolumeNodeResources{Count: new(int32(1))}
		}, "AttachLimitReached"},
	})
}

func TestDriverTimeouts(t *testing.T) {
	timeouts := func(count int, age time.Duration, message string, change func(*world)) func(*world) {
		return func(w *world) {
			for i := range count {
				name := fmt.Sprint("app", i)
				w.addDatabase(name, "b")
				w.disk("vol-" + name)
				attachment := named(w.Attachments, name+"-on-b")
				attachment.CreationTimestamp, attachment.Status = *w.ago(age), storagev1.VolumeAttachmentStatus{AttachError: &storagev1.VolumeError{Message: message}}
				named(w.Pods, name).Status.Phase = corev1.PodPending
			}
			change(w)
		}
	}
	const timeout, cutOff = "context deadline exceeded", "DriverCannotReachCloud"
	nothing := func(*world) {}
	noDNS := func(w *world) {
		w.DNS = []*discoveryv1.EndpointSlice{{Endpoints: []discoveryv1.Endpoint{{Conditions: discoveryv1.EndpointConditions{Ready: new(false)}}}}}
		w.DNS[0].Labels = map[string]string{discoveryv1.LabelServiceName: "kube-dns"}
	}
	golden(t, []rule{
		{"two volumes", timeouts(2, 5*time.Minute, timeout, nothing), cutOff},
		{"one volume", timeouts(1, 5*time.Minute, timeout, nothing), "Unexplained"},
		{"one volume, and no DNS pod is ready", timeouts(1, 20*time.Second, timeout, noDNS), cutOff},
		{"one volume, and the driver cannot resolve", timeouts(1, time.Minute, "dial tcp: lookup api.example: no such host", nothing), cutOff},
		{"a slow cloud", timeouts(2, 20*time.Second, timeout, nothing), "Unexplained; Unexplained"},
		{"a later attach has succeeded", timeouts(2, 2*time.Hour, timeout, nothing), "Unexplained; Unexplained"},
		{"a detach's first try has failed", func(w *world) { w.detachFails().DeletionTimestamp = w.ago(time.Second) }, "DetachStuck"},
		{"a slow detach has ended between the reads", func(w *world) {
			w.detachFails().Status.DetachError = nil
			w.disk("vol-pg")
			w.Changed = map[string]bool{"pg-on-a": true}
		}, ""},
		{"DNS is down, and nothing has failed yet", noDNS, ""},
		{"DNS is down, and the cloud is at work on the detach", func(w *world) {
			noDNS(w)
			w.detachFails().Status.DetachError.Message = timeout
			w.changeDisk("vol-pg", func(disk *providers.Disk) { disk.Holders[0].Detaching = true })
		}, "DetachStuck"},
	})
}
