package memkube

import (
	"context"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	storageclient "k8s.io/client-go/kubernetes/typed/storage/v1"
	clienttesting "k8s.io/client-go/testing"
)

// Client reaches the cluster over path. Kinds that the cluster does not hold
// list as empty. A write to one of those panics, as does a verb that is not served.
func (c *Cluster) Client(path Path) kubernetes.Interface {
	others := &fake.Clientset{}
	others.AddReactor("*", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if verb := action.GetVerb(); verb != "get" && verb != "list" {
			panic("memkube does not serve " + verb + " " + action.GetResource().Resource)
		}
		return false, nil, nil
	})
	others.AddWatchReactor("*", func(clienttesting.Action) (bool, watch.Interface, error) { return true, watch.NewFake(), nil })
	return clientset{others, connection{c, path}}
}

// IsWatchListSemanticsUnSupported makes informers list first, and then watch.
func (clientset) IsWatchListSemanticsUnSupported() bool { return true }

type connection struct {
	cluster *Cluster
	path    Path
}

type (
	clientset struct {
		kubernetes.Interface
		connection
	}
	core struct {
		coreclient.CoreV1Interface
		connection
	}
	storage struct {
		storageclient.StorageV1Interface
		connection
	}
	admission struct {
		admissionclient.AdmissionregistrationV1Interface
		connection
	}
	coordination struct {
		coordinationclient.CoordinationV1Interface
		connection
	}
)

// ServerTime stands in for the Date header of a reply, which is cut to whole seconds.
func (c clientset) ServerTime(ctx context.Context) (now time.Time, err error) {
	err = c.path.Carry(ctx, Request{Verb: "get", Resource: "version"}, func() error {
		now = c.cluster.Now().Time
		return nil
	})
	return now, err
}

func (c clientset) CoreV1() coreclient.CoreV1Interface {
	return core{c.Interface.CoreV1(), c.connection}
}

func (c clientset) StorageV1() storageclient.StorageV1Interface {
	return storage{c.Interface.StorageV1(), c.connection}
}

func (c clientset) CoordinationV1() coordinationclient.CoordinationV1Interface {
	return coordination{c.Interface.CoordinationV1(), c.connection}
}

func (c clientset) AdmissionregistrationV1() admissionclient.AdmissionregistrationV1Interface {
	return admission{c.Interface.AdmissionregistrationV1(), c.connection}
}

// These lie one level deeper than the verbs that are served, which therefore win.
type (
	unservedNode             struct{ coreclient.NodeInterface }
	unservedPersistentVolume struct {
		coreclient.PersistentVolumeInterface
	}
	unservedPersistentVolumeClaim struct {
		coreclient.PersistentVolumeClaimInterface
	}
	unservedPod              struct{ coreclient.PodInterface }
	unservedEvent            struct{ coreclient.EventInterface }
	unservedConfigMap        struct{ coreclient.ConfigMapInterface }
	unservedCSINode          struct{ storageclient.CSINodeInterface }
	unservedVolumeAttachment struct {
		storageclient.VolumeAttachmentInterface
	}
	unservedWebhook struct {
		admissionclient.ValidatingWebhookConfigurationInterface
	}
	unservedLease struct {
		coordinationclient.LeaseInterface
	}
)

func (c core) Nodes() coreclient.NodeInterface {
	wrap := func(items []corev1.Node) *corev1.NodeList { return &corev1.NodeList{Items: items} }
	return struct {
		verbs[corev1.Node, *corev1.Node, corev1.NodeList]
		unservedNode
	}{verbs: newVerbs(c.cluster.Nodes, c.path, "", wrap)}
}

func (c core) PersistentVolumes() coreclient.PersistentVolumeInterface {
	wrap := func(items []corev1.PersistentVolume) *corev1.PersistentVolumeList {
		return &corev1.PersistentVolumeList{Items: items}
	}
	return struct {
		verbs[corev1.PersistentVolume, *corev1.PersistentVolume, corev1.PersistentVolumeList]
		unservedPersistentVolume
	}{verbs: newVerbs(c.cluster.Volumes, c.path, "", wrap)}
}

func (c core) PersistentVolumeClaims(namespace string) coreclient.PersistentVolumeClaimInterface {
	wrap := func(items []corev1.PersistentVolumeClaim) *corev1.PersistentVolumeClaimList {
		return &corev1.PersistentVolumeClaimList{Items: items}
	}
	return struct {
		verbs[corev1.PersistentVolumeClaim, *corev1.PersistentVolumeClaim, corev1.PersistentVolumeClaimList]
		unservedPersistentVolumeClaim
	}{verbs: newVerbs(c.cluster.Claims, c.path, namespace, wrap)}
}

func (c core) Pods(namespace string) coreclient.PodInterface {
	wrap := func(items []corev1.Pod) *corev1.PodList { return &corev1.PodList{Items: items} }
	return struct {
		verbs[corev1.Pod, *corev1.Pod, corev1.PodList]
		unservedPod
	}{verbs: newVerbs(c.cluster.Pods, c.path, namespace, wrap)}
}

func (c core) Events(namespace string) coreclient.EventInterface {
	wrap := func(items []corev1.Event) *corev1.EventList { return &corev1.EventList{Items: items} }
	return struct {
		verbs[corev1.Event, *corev1.Event, corev1.EventList]
		unservedEvent
	}{verbs: newVerbs(c.cluster.Events, c.path, namespace, wrap)}
}

func (c core) ConfigMaps(namespace string) coreclient.ConfigMapInterface {
	wrap := func(items []corev1.ConfigMap) *corev1.ConfigMapList { return &corev1.ConfigMapList{Items: items} }
	return struct {
		verbs[corev1.ConfigMap, *corev1.ConfigMap, corev1.ConfigMapList]
		unservedConfigMap
	}{verbs: newVerbs(c.cluster.ConfigMaps, c.path, namespace, wrap)}
}

func (c storage) CSINodes() storageclient.CSINodeInterface {
	wrap := func(items []storagev1.CSINode) *storagev1.CSINodeList { return &storagev1.CSINodeList{Items: items} }
	return struct {
		verbs[storagev1.CSINode, *storagev1.CSINode, storagev1.CSINodeList]
		unservedCSINode
	}{verbs: newVerbs(c.cluster.CSINodes, c.path, "", wrap)}
}

func (c storage) VolumeAttachments() storageclient.VolumeAttachmentInterface {
	wrap := func(items []storagev1.VolumeAttachment) *storagev1.VolumeAttachmentList {
		return &storagev1.VolumeAttachmentList{Items: items}
	}
	return struct {
		verbs[storagev1.VolumeAttachment, *storagev1.VolumeAttachment, storagev1.VolumeAttachmentList]
		unservedVolumeAttachment
	}{verbs: newVerbs(c.cluster.Attachments, c.path, "", wrap)}
}

func (c coordination) Leases(namespace string) coordinationclient.LeaseInterface {
	table := c.cluster.SystemLeases
	if namespace == corev1.NamespaceNodeLease {
		table = c.cluster.NodeLeases
	}
	wrap := func(items []coordinationv1.Lease) *coordinationv1.LeaseList {
		return &coordinationv1.LeaseList{Items: items}
	}
	return struct {
		verbs[coordinationv1.Lease, *coordinationv1.Lease, coordinationv1.LeaseList]
		unservedLease
	}{verbs: newVerbs(table, c.path, namespace, wrap)}
}

func (c admission) ValidatingWebhookConfigurations() admissionclient.ValidatingWebhookConfigurationInterface {
	type (
		one  = admissionv1.ValidatingWebhookConfiguration
		list = admissionv1.ValidatingWebhookConfigurationList
	)
	return struct {
		verbs[one, *one, list]
		unservedWebhook
	}{verbs: newVerbs(c.cluster.Webhooks, c.path, "", func(items []one) *list { return &list{Items: items} })}
}
