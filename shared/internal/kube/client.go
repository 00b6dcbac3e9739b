// Package kube is the engine's access to the API server. Every write to an
// existing object carries a precondition, and every error names its fix.
package kube

import (
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/base/wellknown"
)

// Client hands out the resources that the engine uses.
type Client struct {
	API   kubernetes.Interface
	Clock *Clock
}

// New does no I/O.
func New(api kubernetes.Interface) Client { return Client{API: api, Clock: &Clock{api: api}} }

func (c Client) Nodes() Resource[corev1.Node] { return newResource("nodes", c.API.CoreV1().Nodes()) }

func (c Client) NodeLeases() Resource[coordinationv1.Lease] {
	return newResource("leases in "+corev1.NamespaceNodeLease, c.API.CoordinationV1().Leases(corev1.NamespaceNodeLease))
}

func (c Client) OwnLeases() Resource[coordinationv1.Lease] {
	return newResource("leases in "+wellknown.Namespace, c.API.CoordinationV1().Leases(wellknown.Namespace))
}

func (c Client) CSINodes() Resource[storagev1.CSINode] {
	return newResource("csinodes", c.API.StorageV1().CSINodes())
}

func (c Client) Attachments() Resource[storagev1.VolumeAttachment] {
	return newResource("volumeattachments", c.API.StorageV1().VolumeAttachments())
}

func (c Client) Volumes() Resource[corev1.PersistentVolume] {
	return newResource("persistentvolumes", c.API.CoreV1().PersistentVolumes())
}

func (c Client) Claims(namespace string) Resource[corev1.PersistentVolumeClaim] {
	return newResource("persistentvolumeclaims", c.API.CoreV1().PersistentVolumeClaims(namespace))
}

func (c Client) Pods(namespace string) Resource[corev1.Pod] {
	return newResource("pods", c.API.CoreV1().Pods(namespace))
}

func (c Client) Events(namespace string) Resource[corev1.Event] {
	return newResource("events", c.API.CoreV1().Events(namespace))
}

func (c Client) Deployments(namespace string) Resource[appsv1.Deployment] {
	return newResource("deployments", c.API.AppsV1().Deployments(namespace))
}

func (c Client) SystemEndpointSlices() Resource[discoveryv1.EndpointSlice] {
	return newResource("endpointslices in "+metav1.NamespaceSystem, c.API.DiscoveryV1().EndpointSlices(metav1.NamespaceSystem))
}

func (c Client) ConfigMaps() Resource[corev1.ConfigMap] {
	return newResource("configmaps in "+wellknown.Namespace, c.API.CoreV1().ConfigMaps(wellknown.Namespace))
}
