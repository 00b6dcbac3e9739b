package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations on an unbound claim.
const (
	SelectedNodeAnnotation = "volume.kubernetes.io/selected-node"
	ProvisionerAnnotation  = "volume.kubernetes.io/storage-provisioner"
)

// Clues are objects that only explanations need. No repair rests on them, and
// they are read only while something is stuck.
type Clues struct {
	Events      []*corev1.Event      `json:"events,omitempty"`
	Deployments []*appsv1.Deployment `json:"deployments,omitempty"`
	// DNS holds the slices of the cluster DNS Service.
	DNS []*discoveryv1.EndpointSlice `json:"dnsEndpointSlices,omitempty"`
}

var (
	podVolumeReasons = []string{"FailedAttachVolume", "FailedMount", "FailedMapVolume", "FailedBinding", "FailedScheduling"}
	// The kubelet gets to these only when the volumes are mounted, or instead of mounting them.
	podOtherReasons = []string{"Pulling", "Pulled", "FailedCreatePodSandBox", "NetworkNotReady"}
)

// PastMounting reports whether the event shows that its pod waits for something other than a volume.
func PastMounting(event *corev1.Event) bool { return slices.Contains(podOtherReasons, event.Reason) }

// LastSeen is when the event last happened.
func LastSeen(event *corev1.Event) time.Time {
	times := []time.Time{event.LastTimestamp.Time, event.EventTime.Time, event.FirstTimestamp.Time, event.CreationTimestamp.Time}
	if event.Series != nil {
		times = append(times, event.Series.LastObservedTime.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// TrimEvent keeps messages about volumes only: others, such as a probe's output, can hold anything.
func TrimEvent(event *corev1.Event) *corev1.Event {
	on := event.InvolvedObject
	trimmed := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: event.Namespace, Name: event.Name, ResourceVersion: event.ResourceVersion},
		InvolvedObject: corev1.ObjectReference{Kind: on.Kind, Namespace: cmp.Or(on.Namespace, event.Namespace), Name: on.Name, UID: on.UID},
		Type:           event.Type, Reason: event.Reason, LastTimestamp: metav1.NewTime(LastSeen(event)).Rfc3339Copy(),
	}
	switch {
	case on.Kind == "PersistentVolumeClaim", on.Kind == "Pod" && slices.Contains(podVolumeReasons, event.Reason):
		trimmed.Message = event.Message
	case on.Kind != "Pod" || !PastMounting(event):
		return nil
	}
	return trimmed
}

// TrimDeployment keeps what decides the course of a rollout.
func TrimDeployment(deployment *appsv1.Deployment) *appsv1.Deployment {
	spec := appsv1.DeploymentSpec{Replicas: deployment.Spec.Replicas, Strategy: deployment.Spec.Strategy}
	return &appsv1.Deployment{ObjectMeta: trimMeta(&deployment.ObjectMeta), Spec: spec}
}

// TrimDNSSlice returns nil for a slice of any Service but the cluster's DNS.
func TrimDNSSlice(slice *discoveryv1.EndpointSlice) *discoveryv1.EndpointSlice {
	service := slice.Labels[discoveryv1.LabelServiceName]
	if slice.Namespace != metav1.NamespaceSystem || service != "kube-dns" && !strings.HasSuffix(service, "coredns") {
		return nil
	}
	trimmed := &discoveryv1.EndpointSlice{ObjectMeta: trimMeta(&slice.ObjectMeta)}
	trimmed.Labels = map[string]string{discoveryv1.LabelServiceName: service}
	for _, endpoint := range slice.Endpoints {
		trimmed.Endpoints = append(trimmed.Endpoints, discoveryv1.Endpoint{Conditions: endpoint.Conditions})
	}
	return trimmed
}

// PodCondition returns the pod's condition of that type, or the zero value.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// DeploymentOf returns the names of the pod's Deployment and ReplicaSet, or none.
func DeploymentOf(pod *corev1.Pod) (deployment, replicaSet string) {
	owner := metav1.GetControllerOf(pod)
	if owner == nil || owner.Kind != "ReplicaSet" {
		return "", ""
	}
	// A Deployment adds its template's hash to its own name.
	return owner.Name[:max(strings.LastIndex(owner.Name, "-"), 0)], owner.Name
}
