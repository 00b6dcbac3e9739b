package kubelet

import (
	"errors"
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
)

// FieldManager is the name that a kubelet's writes have in managedFields.
const FieldManager = "kubelet"

const byNode = "node"

// View is the one set of watches that all of a cluster's kubelets share.
type View struct {
	client      kubernetes.Interface
	pods        cache.Indexer
	nodes       corelisters.NodeLister
	claims      corelisters.PersistentVolumeClaimLister
	volumes     corelisters.PersistentVolumeLister
	attachments storagelisters.VolumeAttachmentLister

	mu       sync.Mutex
	kubelets map[string][]*Kubelet
}

// NewView registers with the informers, which the caller then starts.
func NewView(client kubernetes.Interface, factory informers.SharedInformerFactory) (*View, error) {
	core, attachments := factory.Core().V1(), factory.Storage().V1().VolumeAttachments()
	pods := core.Pods().Informer()
	v := &View{
		client: client, pods: pods.GetIndexer(), nodes: core.Nodes().Lister(),
		claims: core.PersistentVolumeClaims().Lister(), volumes: core.PersistentVolumes().Lister(),
		attachments: attachments.Lister(), kubelets: map[string][]*Kubelet{},
	}
	errs := pods.AddIndexers(cache.Indexers{byNode: func(pod any) ([]string, error) { return []string{nodeOf(pod)}, nil }})
	for _, informer := range []cache.SharedIndexInformer{pods, core.Nodes().Informer(), attachments.Informer()} {
		_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc: v.wake, DeleteFunc: v.wake, UpdateFunc: func(_, object any) { v.wake(object) },
		})
		errs = errors.Join(errs, err)
	}
	return v, errs
}

// Kubelets returns those that have used a node name, oldest first.
func (v *View) Kubelets(node string) []*Kubelet {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.Clone(v.kubelets[node])
}

// KubeletOn returns the kubelet of a machine, or nil.
func (v *View) KubeletOn(machine int64) *Kubelet {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, named := range v.kubelets {
		if i := slices.IndexFunc(named, func(k *Kubelet) bool { return k.config.Machine.Num == machine }); i >= 0 {
			return named[i]
		}
	}
	return nil
}

func (v *View) wake(object any) {
	for _, k := range v.Kubelets(nodeOf(object)) {
		k.wake()
	}
}

func nodeOf(object any) string {
	switch object := object.(type) {
	case *corev1.Pod:
		return object.Spec.NodeName
	case *corev1.Node:
		return object.Name
	case *storagev1.VolumeAttachment:
		return object.Spec.NodeName
	case cache.DeletedFinalStateUnknown:
		return nodeOf(object.Obj)
	}
	return ""
}

// PodsOn returns the pods that are bound to a node.
func (v *View) PodsOn(node string) []*corev1.Pod {
	objects, _ := v.pods.ByIndex(byNode, node)
	pods := make([]*corev1.Pod, len(objects))
	for i, object := range objects {
		pods[i] = object.(*corev1.Pod)
	}
	return pods
}
