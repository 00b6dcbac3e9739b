package sim

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/unmoor/unmoor/internal/lab/cloud"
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
)

const podGrace = 30 * time.Second

// workload is one replica, with a claim, a volume and a disk of the same name.
type workload struct {
	name   string
	kind   workloadKind
	disk   int64
	handle string
	made   int
}

// addWorkload puts the first two workloads on the first node, where most faults strike.
func (w *world) addWorkload(i int, kind workloadKind) {
	load := &workload{name: fmt.Sprint(kind, i), kind: kind}
	w.workloads = append(w.workloads, load)
	w.addPod(load, nodeName(max(i-1, 0)%w.NodeCount))
	if kind == csiController {
		return
	}
	var disk cloud.Disk
	if kind == restored {
		disk.Holders = []int64{w.model.AddMachine(cloud.Machine{Name: nodeName(0), Power: cloud.Stopped}).Num}
	}
	load.disk = w.model.AddDisk(disk).Num
	load.handle = strconv.FormatInt(load.disk, 10)
	meta := metav1.ObjectMeta{Name: load.name}
	w.Volumes.Add(&corev1.PersistentVolume{
		ObjectMeta: meta,
		Spec: corev1.PersistentVolumeSpec{
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driverName, VolumeHandle: load.handle}},
			ClaimRef:               &corev1.ObjectReference{Namespace: metav1.NamespaceDefault, Name: load.name},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound},
	})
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
	switch load.kind {
	case job:
		pod.Finalizers = []string{"batch.kubernetes.io/job-tracking"}
	case tolerant:
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	case csiController:
		pod.Spec.Containers[0].Name, pod.Spec.Volumes = "csi-attacher", nil
		pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))}}
	}
	w.Pods.Add(pod)
}

func (load *workload) keepsName() bool { return load.kind != job && load.kind != csiController }

func (load *workload) owns(pod *corev1.Pod) bool { return pod.GenerateName == load.name }

func (w *world) workloadOf(pod *corev1.Pod) *workload {
	return find(w.workloads, func(load *workload) bool { return load.owns(pod) })
}

func (w *world) workloadNamed(name string) *workload {
	return find(w.workloads, func(load *workload) bool { return load.name == name })
}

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
	var fitting []string
	for _, node := range w.Nodes.All() {
		_, repelled := corev1helpers.FindMatchingUntoleratedTaint(logr.Discard(), node.Spec.Taints, pod.Spec.Tolerations, nil, false)
		if isReady(node) && !node.Spec.Unschedulable && !repelled {
			fitting = append(fitting, node.Name)
		}
	}
	if len(fitting) > 0 {
		w.Pods.Edit(pod.Name, func(pod *corev1.Pod) { pod.Spec.NodeName = pick(w.dice("schedule", pod.Name), fitting...) })
	}
}
