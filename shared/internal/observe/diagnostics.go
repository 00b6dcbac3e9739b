package observe

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

const (
	// diagnosticsTimeout keeps an explanation from holding up the end of a sweep.
	diagnosticsTimeout = 10 * time.Second
	// worthACloserLook is how long a sweep lets a pod wait before it reads about its driver.
	worthACloserLook = 30 * time.Second
)

// DiagnosticScope is what the stuck things in a cluster make worth reading.
type DiagnosticScope struct {
	// objects are those whose events matter.
	objects     map[corev1.ObjectReference]bool
	namespaces  map[string]bool
	deployments map[types.NamespacedName]bool
	// nodes are those whose node plugins matter.
	nodes map[string]bool
	// drivers asks for the StorageClasses and CSIDrivers.
	drivers  bool
	timeouts bool
}

// Empty reports whether nothing is stuck.
func (scope DiagnosticScope) Empty() bool { return len(scope.objects) == 0 && !scope.timeouts }

func (scope DiagnosticScope) eventsOf(kind, namespace, name string) {
	// The events of a PV are kept in the default namespace.
	scope.namespaces[cmp.Or(namespace, metav1.NamespaceDefault)] = true
	scope.objects[corev1.ObjectReference{Kind: kind, Namespace: namespace, Name: name}] = true
}

// DiagnosticScopeOf leaves waiting pods to looks at the whole cluster, as the rules do.
func DiagnosticScopeOf(c *model.Cluster) DiagnosticScope {
	scope := DiagnosticScope{objects: map[corev1.ObjectReference]bool{}, namespaces: map[string]bool{}, deployments: map[types.NamespacedName]bool{}, nodes: map[string]bool{}}
	s := c.Snapshot
	scope.timeouts = slices.ContainsFunc(s.Attachments, func(a *storagev1.VolumeAttachment) bool {
		message, _ := model.Failure(a)
		return message != "" && model.NoAnswer(message) && c.InFocus(c.Node(a.Spec.NodeName))
	})
	if s.Focus != nil {
		return scope
	}
	for _, pod := range c.Pods {
		lingers := pod.DeletionTimestamp != nil && c.Age(pod.DeletionTimestamp.Time) >= worthACloserLook
		if pod.Waiting() || s.Survey && (pod.Unmounted() || pod.Down() || lingers) {
			scope.aboutPod(c, pod)
		}
	}
	// What holds up no pod is left to a person's diagnosis, or every sweep would read it again.
	if !s.Survey {
		return scope
	}
	for _, claim := range s.Claims {
		if model.ClaimNotReady(claim) {
			scope.drivers = true
			scope.eventsOf("PersistentVolumeClaim", claim.Namespace, claim.Name)
			if state.Growing(claim) {
				for _, pod := range c.Storage().ByClaim[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}].Pods {
					scope.eventsOf("Pod", pod.Namespace, pod.Name)
				}
			}
		}
	}
	for _, pv := range s.Volumes {
		if model.VolumeLeaving(pv) {
			scope.eventsOf("PersistentVolume", "", pv.Name)
		}
	}
	for _, set := range s.StatefulSets {
		if set.Status.Replicas < *cmp.Or(set.Spec.Replicas, new(int32(1))) {
			scope.eventsOf("StatefulSet", set.Namespace, set.Name)
		}
	}
	return scope
}

func (scope *DiagnosticScope) aboutPod(c *model.Cluster, pod *model.Pod) {
	scope.eventsOf("Pod", pod.Namespace, pod.Name)
	for _, claim := range state.ClaimNames(pod.Pod) {
		scope.eventsOf("PersistentVolumeClaim", pod.Namespace, claim)
	}
	if deployment, _ := state.DeploymentOf(pod.Pod); deployment != "" && pod.Waiting() {
		if holder, _ := c.ConflictingPod(pod); holder != nil {
			scope.deployments[types.NamespacedName{Namespace: pod.Namespace, Name: deployment}] = true
		}
	}
	if !c.Snapshot.Survey && c.Age(pod.WaitingSince()) < worthACloserLook || state.Started(pod.Pod) && pod.DeletionTimestamp == nil {
		return
	}
	scope.drivers = true
	node := pod.Spec.NodeName
	for _, storage := range c.Storage().ByPod[pod] {
		if storage.Unbound() {
			node = cmp.Or(node, storage.Claim.Annotations[state.SelectedNodeAnnotation])
		}
	}
	// Each node costs a request, and a few of them show what is wrong with all.
	if node != "" && len(scope.nodes) < readsAtOnce {
		scope.nodes[node] = true
	}
}

// Diagnostics adds what the scope names to the snapshot. What cannot be read is noted there, and is no error.
func (o Observer) Diagnostics(ctx context.Context, s *state.Snapshot, scope DiagnosticScope) {
	ctx, cancel := context.WithTimeout(ctx, diagnosticsTimeout)
	defer cancel()
	var err error
	s.Deployments, err = each(ctx, scope.deployments, o.deployment)
	s.Missed("Deployment", err)

	namespaces := maps.Clone(scope.namespaces)
	if len(namespaces) > readsAtOnce {
		namespaces = map[string]bool{metav1.NamespaceAll: true}
	}
	s.Events, err = each(ctx, namespaces, func(ctx context.Context, namespace string) ([]*corev1.Event, error) {
		return o.Kube.Events(namespace).List(ctx, metav1.ListOptions{}, func(event *corev1.Event) *corev1.Event {
			if on := event.InvolvedObject; scope.objects[corev1.ObjectReference{Kind: on.Kind, Namespace: on.Namespace, Name: on.Name}] {
				return state.TrimEvent(event)
			}
			return nil
		})
	})
	s.Missed("Event", err)

	if scope.timeouts || slices.ContainsFunc(s.Events, func(event *corev1.Event) bool { return model.NoAnswer(event.Message) }) {
		s.DNS, err = o.Kube.SystemEndpointSlices().List(ctx, metav1.ListOptions{}, state.TrimDNSSlice)
		s.Missed("EndpointSlice", err)
	}
	if scope.drivers {
		o.drivers(ctx, s, scope.nodes)
	}
}

func (o Observer) drivers(ctx context.Context, s *state.Snapshot, nodes map[string]bool) {
	var classErr, driverErr error
	s.Classes, classErr = o.Kube.StorageClasses().List(ctx, metav1.ListOptions{}, state.TrimClass)
	s.Missed("StorageClass", classErr)
	s.Drivers, driverErr = o.Kube.CSIDrivers().List(ctx, metav1.ListOptions{}, state.TrimDriver)
	s.Missed("CSIDriver", driverErr)
	s.Listed = map[string]bool{"StorageClass": classErr == nil, "CSIDriver": driverErr == nil, "DriverPod": !s.Partial["Pod"]}
	if s.Partial["Pod"] {
		return
	}
	plugins, err := each(ctx, nodes, func(ctx context.Context, node string) ([]*corev1.Pod, error) {
		onNode := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
		return o.Kube.Pods(metav1.NamespaceAll).List(ctx, onNode, state.TrimPlugin)
	})
	if s.Missed("DriverPod", err); err == nil {
		s.Plugins, s.PluginsOf = plugins, nodes
	}
}

func (o Observer) deployment(ctx context.Context, name types.NamespacedName) ([]*appsv1.Deployment, error) {
	deployment, err := o.Kube.Deployments(name.Namespace).Get(ctx, name.Name)
	if deployment == nil {
		return nil, err
	}
	return []*appsv1.Deployment{state.TrimDeployment(deployment)}, nil
}
