package state

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"unique"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Scheduling is what the scheduler would go by in placing a dead node's pods.
// Only what-if asks that, so a sweep never gathers it.
type Scheduling struct {
	Allocatable map[string]Resources `json:"allocatable,omitempty"`
	Groups      []PodGroup           `json:"podGroups,omitempty"`
}

// Resources counts CPU in thousandths, and all else in whole units.
type Resources map[corev1.ResourceName]int64

// HostPort starts the name of a port that is counted as a resource, of which each node has one.
const HostPort = "host port "

// PodGroup is the running pods that are alike to the scheduler.
type PodGroup struct {
	Namespace string `json:"namespace"`
	// Labels are only those that some pod's affinity or spread constraint selects by.
	Labels map[string]string `json:"labels,omitempty"`
	Demands
	// Nodes counts the pods on each node.
	Nodes map[string]int `json:"nodes"`
	// Names are those of the pods with volumes, and of CSI controllers.
	Names []string `json:"names,omitempty"`
}

// Demands are what a pod asks of a node.
type Demands struct {
	Requests     Resources                `json:"requests,omitempty"`
	Priority     int32                    `json:"priority,omitempty"`
	AntiAffinity []corev1.PodAffinityTerm `json:"antiAffinity,omitempty"`

	// The rest is kept only for the pods that a PodGroup names.

	NodeSelector  map[string]string                 `json:"nodeSelector,omitempty"`
	NodeAffinity  *corev1.NodeSelector              `json:"nodeAffinity,omitempty"`
	Tolerations   []corev1.Toleration               `json:"tolerations,omitempty"`
	Affinity      []corev1.PodAffinityTerm          `json:"affinity,omitempty"`
	Spread        []corev1.TopologySpreadConstraint `json:"spread,omitempty"`
	NeverPreempts bool                              `json:"neverPreempts,omitempty"`
	Scheduler     string                            `json:"scheduler,omitempty"`
	Finalizers    []string                          `json:"finalizers,omitempty"`
	// Pinned means that the pod was created with its nodeName, and so never saw the scheduler.
	Pinned bool `json:"pinned,omitempty"`
}

// SchedulingTally gathers Scheduling from whole pods and nodes as they go by.
// Its zero value is ready, and it is not safe for concurrent use.
type SchedulingTally struct {
	nodes map[string]talliedNode
	pods  map[types.NamespacedName]talliedPod
}

type talliedNode struct {
	version     string
	allocatable Resources
}

// talliedPod holds its labels and demands as interned JSON, since replicas share them.
type talliedPod struct {
	version, node   string
	labels, demands unique.Handle[string]
	named           bool
}

// Tallying returns trim, changed to show each object to the tally first.
func Tallying[T any](t *SchedulingTally, trim func(*T) *T) func(*T) *T {
	return func(object *T) *T {
		t.Add(object)
		return trim(object)
	}
}

// Add ignores all but pods and nodes. Of two copies of one, the later counts.
func (t *SchedulingTally) Add(object any) {
	if t.nodes == nil {
		t.nodes, t.pods = map[string]talliedNode{}, map[types.NamespacedName]talliedPod{}
	}
	switch object := object.(type) {
	case *corev1.Node:
		if !older(object.ResourceVersion, t.nodes[object.Name].version) {
			t.nodes[object.Name] = talliedNode{object.ResourceVersion, resourcesOf(object.Status.Allocatable)}
		}
	case *corev1.Pod:
		name := types.NamespacedName{Namespace: object.Namespace, Name: object.Name}
		if older(object.ResourceVersion, t.pods[name].version) {
			return
		}
		pod := talliedPod{version: object.ResourceVersion}
		if object.Spec.NodeName != "" && !Finished(object) {
			pod.node, pod.named = object.Spec.NodeName, len(diskVolumes(object.Spec.Volumes)) > 0 || IsCSIController(object)
			pod.labels, pod.demands = internJSON(object.Labels), internJSON(demandsOf(object, pod.named))
		}
		t.pods[name] = pod
	}
}

func older(version, than string) bool {
	return cmp.Or(cmp.Compare(len(version), len(than)), cmp.Compare(version, than)) < 0
}

func internJSON(value any) unique.Handle[string] {
	data, _ := json.Marshal(value) // plain data cannot fail
	return unique.Make(string(data))
}

func fromJSON[T any](data unique.Handle[string]) (value T) {
	_ = json.Unmarshal([]byte(data.Value()), &value) // internJSON wrote it
	return value
}

func resourcesOf(list corev1.ResourceList) Resources {
	resources := Resources{}
	for name, quantity := range list {
		switch {
		case quantity.IsZero():
		case name == corev1.ResourceCPU:
			resources[name] = quantity.MilliValue()
		default:
			resources[name] = quantity.Value()
		}
	}
	return resources
}

func demandsOf(pod *corev1.Pod, inFull bool) Demands {
	spec, affinity := &pod.Spec, cmp.Or(pod.Spec.Affinity, &corev1.Affinity{})
	d := Demands{Requests: resourcesOf(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})), Priority: *cmp.Or(spec.Priority, new(int32))}
	d.Requests[corev1.ResourcePods] = 1
	for i := range spec.Containers {
		for _, port := range spec.Containers[i].Ports {
			if port.HostPort != 0 {
				d.Requests[corev1.ResourceName(fmt.Sprintf("%s%d/%s", HostPort, port.HostPort, cmp.Or(port.Protocol, corev1.ProtocolTCP)))] = 1
			}
		}
	}
	d.AntiAffinity = cmp.Or(affinity.PodAntiAffinity, &corev1.PodAntiAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
	if !inFull {
		return d
	}
	d.NodeSelector, d.Tolerations, d.Finalizers, d.Pinned = spec.NodeSelector, spec.Tolerations, pod.Finalizers, createdOnNode(pod)
	d.NodeAffinity = cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
	d.Affinity = cmp.Or(affinity.PodAffinity, &corev1.PodAffinity{}).RequiredDuringSchedulingIgnoredDuringExecution
	d.Spread = slices.DeleteFunc(slices.Clone(spec.TopologySpreadConstraints), func(c corev1.TopologySpreadConstraint) bool {
		return c.WhenUnsatisfiable == corev1.ScheduleAnyway
	})
	d.NeverPreempts = spec.PreemptionPolicy != nil && *spec.PreemptionPolicy == corev1.PreemptNever
	if spec.SchedulerName != corev1.DefaultSchedulerName {
		d.Scheduler = spec.SchedulerName
	}
	return d
}

// createdOnNode goes by managedFields, in which the scheduler's binding leaves no entry.
func createdOnNode(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		var fields struct {
			Spec struct {
				NodeName *struct{} `json:"f:nodeName"`
			} `json:"f:spec"`
		}
		data, _ := cmp.Or(entry.FieldsV1, &metav1.FieldsV1{}).MarshalJSON()
		return bytes.Contains(data, []byte("f:nodeName")) && json.Unmarshal(data, &fields) == nil && fields.Spec.NodeName != nil
	})
}

// Sum groups the pods. It drops the labels that nothing selects by, which keeps the
// groups few, and what people write in labels out of a saved snapshot.
func (t *SchedulingTally) Sum() *Scheduling {
	s := &Scheduling{Allocatable: map[string]Resources{}}
	for name, node := range t.nodes {
		if len(node.allocatable) > 0 {
			s.Allocatable[name] = node.allocatable
		}
	}
	demands, selected := map[unique.Handle[string]]Demands{}, map[string]bool{}
	for _, pod := range t.pods {
		if _, known := demands[pod.demands]; !known && pod.node != "" {
			demands[pod.demands] = fromJSON[Demands](pod.demands)
			demands[pod.demands].addSelectedLabels(selected)
		}
	}
	groups, kept := map[[3]string]*PodGroup{}, map[unique.Handle[string]]unique.Handle[string]{}
	for name, pod := range t.pods {
		if pod.node == "" {
			continue
		}
		if _, known := kept[pod.labels]; !known {
			labels := map[string]string{}
			maps.Copy(labels, fromJSON[map[string]string](pod.labels))
			maps.DeleteFunc(labels, func(key, _ string) bool { return !selected[key] })
			kept[pod.labels] = internJSON(labels)
		}
		key := [3]string{name.Namespace, kept[pod.labels].Value(), pod.demands.Value()}
		if groups[key] == nil {
			groups[key] = &PodGroup{Namespace: name.Namespace, Labels: fromJSON[map[string]string](kept[pod.labels]), Demands: demands[pod.demands], Nodes: map[string]int{}}
		}
		if groups[key].Nodes[pod.node]++; pod.named {
			groups[key].Names = append(groups[key].Names, name.Name)
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(groups), func(a, b [3]string) int { return slices.Compare(a[:], b[:]) }) {
		slices.Sort(groups[key].Names)
		s.Groups = append(s.Groups, *groups[key])
	}
	return s
}

func (d Demands) addSelectedLabels(keys map[string]bool) {
	var selectors []*metav1.LabelSelector
	for _, term := range slices.Concat(d.Affinity, d.AntiAffinity) {
		selectors = append(selectors, term.LabelSelector)
	}
	for _, constraint := range d.Spread {
		selectors = append(selectors, constraint.LabelSelector)
		for _, key := range constraint.MatchLabelKeys {
			keys[key] = true
		}
	}
	for _, selector := range selectors {
		if selector == nil {
			continue
		}
		for key := range selector.MatchLabels {
			keys[key] = true
		}
		for _, expression := range selector.MatchExpressions {
			keys[expression.Key] = true
		}
	}
}
