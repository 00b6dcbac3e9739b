package decide

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/state"
)

const (
	taintRoute       = "DeadMachineHoldsVolume TaintNode DeletePod DeleteAttachment RemoveFinalizer"
	placeholderRoute = "DeadMachineHoldsVolume DeletePod CreatePlaceholder DeletePlaceholder DeleteAttachment RemoveFinalizer"
	detachRoute      = "DeadMachineHoldsVolume NoteHolder TaintNode DeletePod DeleteAttachment DetachDisk RemoveFinalizer RetryAttach ForgetHolder"
)

var toleratesAll = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}

// dead destroys node a's machine before the change.
func dead(change func(*world)) func(*world) {
	return func(w *world) {
		w.kill("a", providers.Gone)
		change(w)
	}
}

func TestDeadNodes(t *testing.T) {
	golden(t, []rule{
		{"healthy", func(*world) {}, ""},
		{"terminated, and the Node stays", dead(func(*world) {}), taintRoute},
		{"terminated, and the Node is deleted", dead(func(w *world) { w.deleteNode("a") }), placeholderRoute},
		{"not found, and its disk is readable and free", func(w *world) { w.kill("a", providers.NotFound) }, taintRoute},
		{"stopped with its disk", func(w *world) { w.kill("a", providers.Stopped) }, detachRoute},
		{"stopped, on a cloud that can force", func(w *world) {
			w.kill("a", providers.Stopped)
			w.provider.traits.CanForce = true
		}, "DeadMachineHoldsVolume NoteHolder TaintNode DeletePod DeleteAttachment DetachDisk ForceDetachDisk RemoveFinalizer RetryAttach ForgetHolder"},
		{"stopped and deleted gets no placeholder", func(w *world) {
			w.kill("a", providers.Stopped)
			w.deleteNode("a")
		}, "DeadMachineHoldsVolume NoteHolder DeletePod DeleteAttachment DetachDisk RemoveFinalizer RetryAttach ForgetHolder"},
		{"placeholders switched off", dead(func(w *world) {
			w.deleteNode("a")
			w.Policy.NoPlaceholder = true
		}), "DeadMachineHoldsVolume DeletePod DeleteAttachment RemoveFinalizer"},
		{"a boot disk stays", func(w *world) {
			w.kill("a", providers.Stopped)
			w.changeDisk("vol-pg", func(disk *providers.Disk) { disk.Holders[0].Boot = true })
		}, taintRoute},
		{"a terminating Node is still there", dead(func(w *world) { named(w.Nodes, "a").DeletionTimestamp = w.ago(time.Minute) }), taintRoute},
		{"somebody else has tainted it", dead(func(w *world) {
			named(w.Nodes, "a").Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService, Value: "nodeshutdown", Effect: corev1.TaintEffectNoExecute}}
		}), "DeadMachineHoldsVolume DeletePod DeleteAttachment RemoveFinalizer"},
		{"a dead node without volumes", func(w *world) { w.kill("b", providers.Gone) }, ""},
		{"only another driver's volume", dead(func(w *world) {
			w.Volumes[0].Spec.CSI.Driver, w.Attachments[0].Spec.Attacher = "rbd.csi.ceph.com", "rbd.csi.ceph.com"
		}), "DeadMachineHoldsVolume TaintNode DeletePod DeleteAttachment"},
		{"another driver's volume beside ours", dead(func(w *world) {
			w.addCeph("ceph", "a")
		}), "DeadMachineHoldsVolume TaintNode DeletePod DeletePod DeleteAttachment RemoveFinalizer DeleteAttachment"},
		{"an in-tree volume", dead(func(w *world) {
			w.Volumes[0].Spec.CSI = nil
			w.Volumes[0].Spec.AWSElasticBlockStore = &corev1.AWSElasticBlockStoreVolumeSource{VolumeID: "aws://eu-west-1a/vol-pg"}
		}), taintRoute},
		{"a pod that tolerates the taint", dead(func(w *world) { w.Pods[0].Spec.Tolerations = toleratesAll }), "DeadMachineHoldsVolume"},
		{"the CSI controller, whatever it tolerates", func(w *world) {
			w.kill("b", providers.Gone)
			pod := w.addPod("controller", "b")
			pod.Spec.Tolerations, pod.Spec.Containers = toleratesAll, []corev1.Container{{Name: "csi-attacher"}}
		}, "DeadMachineHoldsVolume TaintNode DeletePod"},
		{"a completed Job's pod stays", dead(func(w *world) { w.Pods[0].Status.Phase = corev1.PodSucceeded }),
			"DeadMachineHoldsVolume TaintNode DeleteAttachment RemoveFinalizer"},
		{"resumed after the pod was marked Failed", dead(func(w *world) {
			named(w.Nodes, "a").Spec.Taints = []corev1.Taint{wellknown.Taint()}
			w.Pods[0].Status = corev1.PodStatus{Phase: corev1.PodFailed, Reason: state.FailedByUs}
		}), "DeadMachineHoldsVolume DeletePod DeleteAttachment RemoveFinalizer"},
		{"nothing left after a repair", dead(func(w *world) {
			named(w.Nodes, "a").Spec.Taints = []corev1.Taint{wellknown.Taint()}
			w.Pods, w.Attachments = nil, nil
			w.addDatabase("pg", "b")
			w.Volumes, w.Claims = w.Volumes[1:], w.Claims[1:]
		}), ""},
	})
}

func TestWitnesses(t *testing.T) {
	golden(t, []rule{
		{"terminated, 12 s after a heartbeat", dead(func(w *world) { w.heartbeat("a", 12*time.Second) }), "DeadMachineHoldsVolume"},
		{"terminated, 13 s after a heartbeat", dead(func(w *world) { w.heartbeat("a", 13*time.Second) }), taintRoute},
		{"stopped, 30 s after a heartbeat", func(w *world) {
			w.kill("a", providers.Stopped)
			w.heartbeat("a", 30*time.Second)
		}, "DeadMachineHoldsVolume"},
		{"a heartbeat after the machine was seen dead", dead(func(w *world) {
			w.heartbeat("a", time.Second)
			w.SeenDead = map[string]time.Time{"a": w.ago(10 * time.Second).Time}
		}), "NodeIDMismatch"},
		{"only the kubelet died", func(w *world) { w.kill("a", providers.Running) }, "MachineStillRunning"},
		{"the Node was deleted by mistake", func(w *world) { w.deleteNode("a") }, "MachineStillRunning"},
		{"suspended", func(w *world) { w.kill("a", providers.Unknown) }, "MachineStillRunning"},
		{"a state that no list has", func(w *world) { w.kill("a", "migrating") }, "MachineStillRunning"},
		{"not found, but a disk names it", func(w *world) {
			w.kill("a", providers.NotFound)
			w.disk("vol-pg", "vm-a")
		}, "MachineStillRunning"},
		{"not found, and a disk's holder is hidden", func(w *world) {
			w.kill("a", providers.NotFound)
			w.disk("vol-pg", "")
		}, "MachineStillRunning"},
		{"the wrong account", func(w *world) {
			w.kill("a", providers.NotFound)
			w.machine("vm-b", providers.NotFound)
			w.deleteDisk("vol-pg")
		}, "CloudUnavailable"},
		{"the machine took its disk with it", func(w *world) {
			w.kill("a", providers.NotFound)
			w.deleteDisk("vol-pg")
		}, "VolumeGone"},
		{"the API fails for everyone", func(w *world) {
			w.heartbeat("a", time.Minute)
			*w.cloud = state.Cloud{Error: "503 Service Unavailable"}
		}, "CloudUnavailable"},
		{"a bad token", func(w *world) { *w.cloud = state.Cloud{Error: "401 Unauthorized", BadCredentials: true} }, "CloudUnavailable"},
		{"one zone fails, and another's node is dead", dead(func(w *world) {
			delete(w.cloud.Machines, "vm-b")
			w.cloud.Error = "zone b: timeout"
		}), "CloudUnavailable; " + taintRoute},
	})
}

func TestIdentities(t *testing.T) {
	golden(t, []rule{
		{"the CSI id is the gateway's", func(w *world) {
			w.csiID("a", "vm-b")
			w.attachFails("a").Annotations[state.AttachmentIDAnnotation] = "vm-b"
			w.disk("vol-pg", "vm-b")
		}, "NodeIDMismatch"},
		{"the CSI id names a dead machine, and the node is silent", func(w *world) {
			w.kill("a", providers.Running)
			w.csiID("a", "vm-old")
			w.machine("vm-old", providers.Gone)
		}, "NodeIDMismatch"},
		{"two nodes share a dead machine's id", dead(func(w *world) {
			named(w.Nodes, "b").Spec.ProviderID = "cloud://vm-a"
			w.csiID("b", "vm-a")
		}), "NodeIDMismatch"},
		{"a deleted Node's attachments name two dead machines", dead(func(w *world) {
			w.addDatabase("later", "a")
			w.Attachments[1].Annotations[state.AttachmentIDAnnotation] = "vm-next"
			w.disk("vol-later")
			w.machine("vm-next", providers.Gone)
			w.deleteNode("a")
		}), "DeadMachineHoldsVolume DeletePod DeletePod CreatePlaceholder DeletePlaceholder DeleteAttachment RemoveFinalizer DeleteAttachment RemoveFinalizer"},
		{"a deleted Node's attachments name a dead and a live machine", dead(func(w *world) {
			w.addDatabase("later", "a")
			w.Attachments[1].Annotations[state.AttachmentIDAnnotation] = "vm-next"
			w.disk("vol-later", "vm-next")
			w.machine("vm-next", providers.Running)
			w.deleteNode("a")
		}), "NodeIDMismatch"},
		{"a Node that was taken over, with both machines dead", dead(func(w *world) {
			w.csiID("a", "vm-next")
			w.machine("vm-next", providers.Stopped)
		}), taintRoute},
		{"a providerID that names no cloud, and a name that agrees", func(w *world) {
			w.kill("a", providers.Stopped)
			named(w.Nodes, "a").Spec.ProviderID = "k3s://a"
			w.cloud.Machines["vm-a"] = providers.Machine{ID: "vm-a", Name: "a", State: providers.Stopped}
		}, detachRoute},
		{"a providerID that names no cloud, and nothing that agrees", func(w *world) {
			w.kill("a", providers.Stopped)
			named(w.Nodes, "a").Spec.ProviderID = "k3s://a"
		}, "NodeIDMismatch"},
		{"a providerID that does not parse", dead(func(w *world) { named(w.Nodes, "a").Spec.ProviderID = "cloud://\x1b[2J x" }), "UnreadableID"},
		{"a volume handle that does not parse", dead(func(w *world) { w.Volumes[0].Spec.CSI.VolumeHandle = "vol pg" }), "DeadMachineHoldsVolume TaintNode DeletePod; UnreadableID"},
	})
}
