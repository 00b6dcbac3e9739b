package whatif

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

const driver = "ebs.csi.aws.com"

var now = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

// plainProvider takes ids as they are written, unless they have a space.
type plainProvider struct{}

func (plainProvider) Traits() providers.Traits {
	return providers.Traits{Name: "cloud", Drivers: []string{driver}, Credentials: "CLOUD_TOKEN"}
}

func (p plainProvider) ParseProviderID(id string) (providers.MachineID, error) {
	if id, ours := strings.CutPrefix(id, "cloud://"); ours {
		return p.ParseNodeID(id)
	}
	return "", providers.ErrNotMine
}

func (plainProvider) ParseNodeID(id string) (providers.MachineID, error) {
	if strings.Contains(id, " ") {
		return "", errors.New("not an id")
	}
	return providers.MachineID(id), nil
}

func (p plainProvider) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	id, err := p.ParseNodeID(handle)
	return providers.DiskID(id), err
}

func (plainProvider) DetachCommand(providers.DiskID, providers.MachineID) []string { return nil }

func (plainProvider) Connect(context.Context, func()) (providers.Client, error) {
	return nil, errors.New("a prediction never connects")
}

// world is a healthy cluster of whole objects, which build trims as a survey does.
type world struct {
	state.Snapshot
	cloud    *state.Cloud
	nodes    map[string]*corev1.Node
	csiNodes map[string]*storagev1.CSINode
	pods     []*corev1.Pod
	pvs      map[string]*corev1.PersistentVolume
	// old makes it a snapshot from before what-if.
	old bool
}

func newWorld() *world {
	w := &world{cloud: emptyCloud(state.Cloud{}), nodes: map[string]*corev1.Node{}, csiNodes: map[string]*storagev1.CSINode{}, pvs: map[string]*corev1.PersistentVolume{}}
	w.Time, w.Survey, w.Clouds = now, true, map[string]*state.Cloud{"cloud": w.cloud}
	return w
}

func quantities(cpu string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
}

func (w *world) node(name, zone string) *corev1.Node {
	id, meta := providers.MachineID("m-"+name), metav1.ObjectMeta{Name: name, CreationTimestamp: metav1.NewTime(now.Add(-24 * time.Hour))}
	node := &corev1.Node{ObjectMeta: meta, Spec: corev1.NodeSpec{ProviderID: "cloud://" + string(id)}}
	node.Labels = map[string]string{corev1.LabelHostname: name, corev1.LabelTopologyZone: zone}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	node.Status.Allocatable = quantities("8")
	node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
	w.nodes[name] = node
	w.csiNodes[name] = &storagev1.CSINode{ObjectMeta: meta, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: driver, NodeID: string(id)}}}}
	w.slots(name, 26)
	w.Leases = append(w.Leases, &coordinationv1.Lease{ObjectMeta: meta, Spec: coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: now}}})
	w.cloud.Machines[id] = providers.Machine{ID: id, Name: name, State: providers.Running}
	return node
}

func (w *world) slots(node string, count int32) {
	w.csiNodes[node].Spec.Drivers[0].Allocatable = &storagev1.VolumeNodeResources{Count: &count}
}

func (w *world) power(node string, to providers.State) {
	id := providers.MachineID("m-" + node)
	w.cloud.Machines[id] = providers.Machine{ID: id, Name: node, State: to}
}

// stateless adds a Deployment's pod. Its app label is its name up to a dash.
func (w *world) stateless(name, node string) *corev1.Pod {
	app, _, _ := strings.Cut(name, "-")
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "db", Name: name, Labels: map[string]string{"app": app},
			OwnerReferences: []metav1.OwnerReference{{Kind: "ReplicaSet", Name: app, Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "main"}}},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}},
	}
	w.pods = append(w.pods, pod)
	return pod
}

func (w *world) controller(name, node string) *corev1.Pod {
	pod := w.stateless(name, node)
	pod.Spec.Containers[0] = corev1.Container{Name: "csi-attacher", Image: "aws-ebs/csi-attacher"}
	return pod
}

// stateful adds a StatefulSet's pod, with a claim, PV, disk and attachment of its own name.
func (w *world) stateful(name, node string) *corev1.Pod {
	pod, machine, meta := w.stateless(name, node), "m-"+node, metav1.ObjectMeta{Name: name}
	pod.OwnerReferences[0].Kind = "StatefulSet"
	mount(pod, name)
	w.Claims = append(w.Claims, &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: name}, Spec: corev1.PersistentVolumeClaimSpec{VolumeName: name},
		Status: corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	})
	w.pvs[name] = &corev1.PersistentVolume{ObjectMeta: meta, Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeBound}, Spec: corev1.PersistentVolumeSpec{
		AccessModes:            []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}},
		NodeAffinity:           &corev1.VolumeNodeAffinity{Required: labelIs(corev1.LabelTopologyZone, w.nodes[node].Labels[corev1.LabelTopologyZone])},
	}}
	meta.Annotations, meta.Finalizers = map[string]string{state.AttachmentIDAnnotation: machine}, []string{"external-attacher/ebs-csi-aws-com"}
	w.Attachments = append(w.Attachments, &storagev1.VolumeAttachment{
		ObjectMeta: meta, Status: storagev1.VolumeAttachmentStatus{Attached: true},
		Spec: storagev1.VolumeAttachmentSpec{Attacher: driver, NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &name}},
	})
	w.cloud.Disks[providers.DiskID(name)] = providers.Disk{ID: providers.DiskID(name), Holders: []providers.Holder{{Machine: providers.MachineID(machine)}}}
	return pod
}

func mount(pod *corev1.Pod, claim string) {
	pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
		Name: fmt.Sprint("data", len(pod.Spec.Volumes)), VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}},
	})
}

func labelIs(key, value string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}
}

func asks(pod *corev1.Pod, cpu string) { pod.Spec.Containers[0].Resources.Requests = quantities(cpu) }

func appIs(app string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": app}}
}

func avoids(pod *corev1.Pod, app, key string) *corev1.PodAffinityTerm {
	terms := []corev1.PodAffinityTerm{{LabelSelector: appIs(app), TopologyKey: key}}
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
	return &terms[0]
}

func joins(pod *corev1.Pod, app string) {
	terms := []corev1.PodAffinityTerm{{LabelSelector: appIs(app), TopologyKey: corev1.LabelHostname}}
	pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
}

func spreads(pod *corev1.Pod, key string) *corev1.TopologySpreadConstraint {
	pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
		MaxSkew: 1, TopologyKey: key, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: appIs(pod.Labels["app"]),
	}}
	return &pod.Spec.TopologySpreadConstraints[0]
}

func (w *world) build() *model.Cluster {
	s := w.Snapshot
	var tally state.SchedulingTally
	for name, node := range w.nodes {
		s.Nodes, s.CSINodes = append(s.Nodes, state.Tallying(&tally, state.TrimNode)(node)), append(s.CSINodes, w.csiNodes[name])
	}
	for _, pod := range w.pods {
		if trimmed := state.Tallying(&tally, state.TrimPod)(pod); trimmed != nil {
			s.Pods = append(s.Pods, trimmed)
		}
	}
	for _, pv := range w.pvs {
		s.Volumes = append(s.Volumes, state.TrimVolume(pv))
	}
	if !w.old {
		s.Scheduling = tally.Sum()
	}
	return model.Build(&s, model.NewCatalog([]providers.Provider{plainProvider{}}))
}
