package sim

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

type workloadKind string

const (
	statefulSet workloadKind = "statefulset"
	// A job's pod has a finalizer, and is replaced as soon as it is terminating.
	job workloadKind = "job"
	// A tolerant StatefulSet tolerates every taint.
	tolerant workloadKind = "tolerant"
	// A restored StatefulSet's disk is on a stopped machine of another cluster.
	restored workloadKind = "restored"
	// csiController has no volume. Where there is one, nothing attaches unless it runs.
	csiController workloadKind = "csi"
	// otherDriver is a StatefulSet whose CSI driver is not the cloud's.
	otherDriver workloadKind = "ceph"
	// local is a StatefulSet whose data is on the node's own disk.
	local workloadKind = "local"
	// stateless is a Deployment with no volume. A setup's crowd is made of these.
	stateless workloadKind = "web"
)

const podGrace = 30 * time.Second

// deletePod is a plain delete. The API server gives no grace to a pod that has no node.
func (w *world) deletePod(pod *corev1.Pod) {
	if pod.Spec.NodeName == "" {
		w.Pods.Delete(pod.Name, 0)
	} else {
		w.Pods.Delete(pod.Name, podGrace)
	}
}

// workload is one replica. Its claim and volume, if it has them, bear its name.
type workload struct {
	name string
	kind workloadKind
	// disk is zero unless the volume is the cloud's.
	disk       int64
	uniqueName corev1.UniqueVolumeName
	// home is the node of a local volume.
	home string
	made int
	// ranAt is the last time that a kubelet had one of its pods running.
	ranAt time.Time
}

func (w *world) newWorkload(i int, kind workloadKind) *workload {
	load := &workload{name: fmt.Sprint(kind, i), kind: kind}
	w.workloads, w.named[load.name] = append(w.workloads, load), load
	return load
}

// addWorkload puts the first two workloads on the first node, where most faults strike.
func (w *world) addWorkload(i int, kind workloadKind) {
	load, node := w.newWorkload(i, kind), nodeName(max(i-1, 0)%w.NodeCount)
	if w.OneNode {
		node = nodeName(0)
	}
	w.addPod(load, node)
	spec := corev1.PersistentVolumeSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		ClaimRef:    &corev1.ObjectReference{Namespace: metav1.NamespaceDefault, Name: load.name},
	}
	switch kind {
	case csiController:
		return
	case local:
		load.home, spec.Local = node, &corev1.LocalVolumeSource{Path: "/mnt/" + load.name}
		spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}},
		}}}}
	case otherDriver:
		spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: otherDriverName, VolumeHandle: load.name}
	default:
		var disk cloud.Disk
		if kind == restored {
			disk.Holders = []int64{w.model.AddMachine(cloud.Machine{Name: nodeName(0), Power: cloud.Stopped}).Num}
		}
		load.disk = w.model.AddDisk(disk).Num
		spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driverName, VolumeHandle: strconv.FormatInt(load.disk, 10)}
	}
	if spec.CSI != nil {
		load.uniqueName = corev1.UniqueVolumeName("kubernetes.io/csi/" + spec.CSI.Driver + "^" + spec.CSI.VolumeHandle)
	}
	meta := metav1.ObjectMeta{Name: load.name}
	w.Volumes.Add(&corev1.PersistentVolume{ObjectMeta: meta, Spec: spec, Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}})
	w.Claims.Add(&corev1.PersistentVolumeClaim{
		ObjectMeta: meta, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: load.name}, Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	})
}

func (w *world) addPod(load *workload, node string) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: load.name + "-0", GenerateName: load.name},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodPending},
	}
	if !load.keepsName() {
		pod.Name = fmt.Sprint(load.name, "-", load.made)
	}
	load.made++
	pod.Spec.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{
		PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: load.name},
	}}}
	if w.InitContainers {
		pod.Spec.InitContainers = []corev1.Container{{Name: "init"}}
	}
	if node != "" {
		setCondition(pod, corev1.PodScheduled, true, w.Now())
	}
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "StatefulSet", Name: load.name, UID: types.UID(load.name), Controller: new(true)}
	switch load.kind {
	case job:
		owner.APIVersion, owner.Kind, pod.Finalizers = "batch/v1", "Job", []string{"batch.kubernetes.io/job-tracking"}
	case stateless:
		owner.Kind, pod.Spec.Volumes = "ReplicaSet", nil
	case tolerant:
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	case csiController:
		owner.Kind, pod.Spec.Containers[0].Name, pod.Spec.Volumes = "ReplicaSet", "csi-attacher", nil
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))}}
	}
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	w.Pods.Add(pod)
	w.born[pod.UID] = time.Now()
}

func (load *workload) keepsName() bool {
	return load.kind != job && load.kind != csiController && load.kind != stateless
}

// attaches reports whether the workload's volume has VolumeAttachments.
func (load *workload) attaches() bool { return load.uniqueName != "" }

func (load *workload) driver() string {
	if load.kind == otherDriver {
		return otherDriverName
	}
	return driverName
}

func (load *workload) owns(pod *corev1.Pod) bool { return pod.GenerateName == load.name }

func (w *world) workloadOf(pod *corev1.Pod) *workload { return w.named[pod.GenerateName] }

// podOf returns the pod that is meant to run, or nil.
func (w *world) podOf(load *workload) *corev1.Pod {
	return find(w.Pods.All(), func(pod *corev1.Pod) bool { return load.owns(pod) && active(pod) })
}

// runningOn returns the machine that runs the workload's pod, or nil.
func (w *world) runningOn(load *workload) *machine {
	if pod := w.podOf(load); pod != nil {
		if m := w.machineOf(pod.Spec.NodeName); m != nil && m.runs(pod.UID) {
			return m
		}
	}
	return nil
}

// stepWorkloads is the workloads' controllers and the scheduler.
func (w *world) stepWorkloads() {
	for _, pod := range w.Pods.All() {
		switch {
		case finished(pod) && len(pod.Finalizers) > 0:
			w.Pods.Edit(pod.Name, func(pod *corev1.Pod) { pod.Finalizers = nil })
		case finished(pod) && pod.DeletionTimestamp == nil && w.workloadOf(pod).keepsName():
			w.Pods.Delete(pod.Name, 0) // the API server gives a finished pod no grace period
		case pod.Spec.NodeName == "" && active(pod):
			w.schedule(pod)
		}
	}
	for _, load := range w.workloads {
		if w.podOf(load) == nil && (!load.keepsName() || !slices.ContainsFunc(w.Pods.All(), load.owns)) {
			w.addPod(load, "")
		}
	}
}

// schedule goes by the Node alone, so it also picks machines that have just died.
func (w *world) schedule(pod *corev1.Pod) {
	var fitting, preferred []string
	for _, node := range w.Nodes.All() {
		_, repelled := untolerated(pod, node.Spec.Taints, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
		if home := w.workloadOf(pod).home; isReady(node) && !node.Spec.Unschedulable && !repelled && (home == "" || home == node.Name) {
			fitting = append(fitting, node.Name)
			if _, shunned := untolerated(pod, node.Spec.Taints, corev1.TaintEffectPreferNoSchedule); !shunned {
				preferred = append(preferred, node.Name)
			}
		}
	}
	if len(preferred) > 0 {
		fitting = preferred
	}
	if len(fitting) == 0 && len(pod.Status.Conditions) > 0 {
		return
	}
	w.Pods.Edit(pod.Name, func(pod *corev1.Pod) {
		if setCondition(pod, corev1.PodScheduled, len(fitting) > 0, w.Now()); len(fitting) > 0 {
			pod.Spec.NodeName = pick(w.dice("schedule", pod.Name), fitting...)
			return
		}
		why := "had untolerated taint {node.kubernetes.io/unreachable: }"
		if w.workloadOf(pod).kind == local {
			why = "didn't match PersistentVolume's node affinity"
		}
		unschedulable := &pod.Status.Conditions[0]
		unschedulable.Reason = corev1.PodReasonUnschedulable
		unschedulable.Message = fmt.Sprintf("0/%d nodes are available: %[1]d node(s) %s.", len(w.Nodes.All()), why)
	})
}
