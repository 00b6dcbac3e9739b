package observe

import (
	"context"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// cluesTimeout keeps an explanation from holding up the end of a sweep.
const cluesTimeout = 10 * time.Second

// Questions are what the stuck things in a cluster make worth reading.
type Questions struct {
	// objects are the pods and claims whose events matter.
	objects     map[corev1.ObjectReference]bool
	namespaces  map[string]bool
	deployments map[types.NamespacedName]bool
	timeouts    bool
}

// None reports whether nothing is stuck.
func (q Questions) None() bool { return len(q.objects) == 0 && !q.timeouts }

// QuestionsOf leaves waiting pods to looks at the whole cluster, as the rules do.
func QuestionsOf(c *model.Cluster) Questions {
	q := Questions{objects: map[corev1.ObjectReference]bool{}, namespaces: map[string]bool{}, deployments: map[types.NamespacedName]bool{}}
	q.timeouts = slices.ContainsFunc(c.Snapshot.Attachments, func(a *storagev1.VolumeAttachment) bool {
		message, _ := model.Failure(a)
		return model.NoAnswer(message) && c.InFocus(c.Node(a.Spec.NodeName))
	})
	if c.Snapshot.Focus != nil {
		return q
	}
	for _, pod := range c.WaitingPods() {
		q.namespaces[pod.Namespace] = true
		q.objects[corev1.ObjectReference{Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}] = true
		for _, claim := range state.ClaimNames(pod.Pod) {
			q.objects[corev1.ObjectReference{Kind: "PersistentVolumeClaim", Namespace: pod.Namespace, Name: claim}] = true
		}
		if deployment, _ := state.DeploymentOf(pod.Pod); deployment != "" {
			if rival, _ := c.Rival(pod); rival != nil {
				q.deployments[types.NamespacedName{Namespace: pod.Namespace, Name: deployment}] = true
			}
		}
	}
	return q
}

// Clues adds the answers to the snapshot. What cannot be read is noted there, and is no error.
func (o Observer) Clues(ctx context.Context, s *state.Snapshot, q Questions) {
	ctx, cancel := context.WithTimeout(ctx, cluesTimeout)
	defer cancel()
	var err error
	s.Deployments, err = each(ctx, q.deployments, o.deployment)
	s.Missed("Deployment", err)

	namespaces := maps.Clone(q.namespaces)
	if len(namespaces) > readsAtOnce {
		namespaces = map[string]bool{metav1.NamespaceAll: true}
	}
	s.Events, err = each(ctx, namespaces, func(ctx context.Context, namespace string) ([]*corev1.Event, error) {
		return o.Kube.Events(namespace).List(ctx, metav1.ListOptions{}, func(event *corev1.Event) *corev1.Event {
			if on := event.InvolvedObject; q.objects[corev1.ObjectReference{Kind: on.Kind, Namespace: on.Namespace, Name: on.Name}] {
				return state.TrimEvent(event)
			}
			return nil
		})
	})
	s.Missed("Event", err)

	if q.timeouts || slices.ContainsFunc(s.Events, func(event *corev1.Event) bool { return model.NoAnswer(event.Message) }) {
		s.DNS, err = o.Kube.SystemEndpointSlices().List(ctx, metav1.ListOptions{}, state.TrimDNSSlice)
		s.Missed("EndpointSlice", err)
	}
}

func (o Observer) deployment(ctx context.Context, name types.NamespacedName) ([]*appsv1.Deployment, error) {
	deployment, err := o.Kube.Deployments(name.Namespace).Get(ctx, name.Name)
	if deployment == nil {
		return nil, err
	}
	return []*appsv1.Deployment{state.TrimDeployment(deployment)}, nil
}
