package relay

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/unmoor/unmoor/internal/marks"
)

// Each watch keeps only the fields that the relay reads: a whole Node, with its
// images and managed fields, is some twenty times the size.

func watchNodes(kube kubernetes.Interface, changed func(old, now *corev1.Node)) cache.Controller {
	return newInformer(kube, kube.CoreV1().Nodes(), changed, func(node *corev1.Node) *corev1.Node {
		slim := &corev1.Node{ObjectMeta: identity(node.ObjectMeta)}
		slim.Spec = corev1.NodeSpec{ProviderID: node.Spec.ProviderID, Taints: node.Spec.Taints}
		if ids, ok := node.Annotations[marks.NodeIDsAnnotation]; ok {
			slim.Annotations = map[string]string{marks.NodeIDsAnnotation: ids}
		}
		// An adopted placeholder has the label too, but is a real node.
		if marks.IsPlaceholder(node) {
			slim.Labels = map[string]string{marks.PlaceholderLabel: "true"}
		}
		return slim
	})
}

func watchLeases(kube kubernetes.Interface, changed func(old, now *coordinationv1.Lease)) cache.Controller {
	leases := kube.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	return newInformer(kube, leases, changed, func(lease *coordinationv1.Lease) *coordinationv1.Lease {
		return &coordinationv1.Lease{
			ObjectMeta: identity(lease.ObjectMeta),
			Spec:       coordinationv1.LeaseSpec{RenewTime: lease.Spec.RenewTime},
		}
	})
}

func watchAttachments(kube kubernetes.Interface, changed func(old, now *storagev1.VolumeAttachment)) cache.Controller {
	return newInformer(kube, kube.StorageV1().VolumeAttachments(), changed, func(attachment *storagev1.VolumeAttachment) *storagev1.VolumeAttachment {
		slim := &storagev1.VolumeAttachment{ObjectMeta: identity(attachment.ObjectMeta)}
		slim.Spec.NodeName = attachment.Spec.NodeName
		slim.Status.AttachError, slim.Status.DetachError = attachment.Status.AttachError, attachment.Status.DetachError
		return slim
	})
}

func identity(meta metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name, UID: meta.UID, ResourceVersion: meta.ResourceVersion}
}

type resource[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// newInformer calls changed with a nil old for a new object, and a nil now for a deleted one.
func newInformer[Object any, List runtime.Object](
	kube kubernetes.Interface, client resource[List], changed func(old, now *Object), strip func(*Object) *Object,
) cache.Controller {
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: any(new(Object)).(runtime.Object),
		ListerWatcher: cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return client.List(ctx, options)
			},
			WatchFuncWithContext: client.Watch,
		}, kube),
		Transform: func(object any) (any, error) {
			if whole, ok := object.(*Object); ok {
				return strip(whole), nil
			}
			return object, nil
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(now any) { changed(nil, now.(*Object)) },
			UpdateFunc: func(old, now any) { changed(old.(*Object), now.(*Object)) },
			DeleteFunc: func(old any) {
				if missed, ok := old.(cache.DeletedFinalStateUnknown); ok {
					old = missed.Obj
				}
				if last, ok := old.(*Object); ok {
					changed(last, nil)
				}
			},
		},
	})
	return informer
}

// Check tries each list and watch of Run, which would retry a refusal for ever.
func Check(ctx context.Context, kube kubernetes.Interface) error {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	if err := tryWatch(ctx, "nodes", kube.CoreV1().Nodes()); err != nil {
		return err
	}
	if err := tryWatch(ctx, "leases in kube-node-lease", kube.CoordinationV1().Leases(corev1.NamespaceNodeLease)); err != nil {
		return err
	}
	return tryWatch(ctx, "volumeattachments", kube.StorageV1().VolumeAttachments())
}

func tryWatch[List interface {
	runtime.Object
	metav1.ListInterface
}](ctx context.Context, what string, client resource[List]) error {
	list, err := client.List(ctx, metav1.ListOptions{Limit: 1})
	if err == nil {
		var watcher watch.Interface
		if watcher, err = client.Watch(ctx, metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}); err == nil {
			watcher.Stop()
			return nil
		}
	}
	advice := "check the kubeconfig's server and credentials"
	if apierrors.IsForbidden(err) {
		advice = "grant list and watch on " + what
	}
	return fmt.Errorf("watch %s: %w; %s", what, err, advice)
}
