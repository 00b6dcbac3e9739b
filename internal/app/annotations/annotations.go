// Package annotations keeps small records on the cluster, as the annotations of
// a Lease. Every role that may repair may write those, and `unmoor cleanup` removes them.
package annotations

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/unmoor/unmoor/internal/base/wellknown"
)

// Lease is one of unmoor's, which need not exist.
type Lease struct {
	Kube kubernetes.Interface
	Name string
}

// Changes maps an annotation to its new value, or to nil to remove it.
type Changes map[string]*string

// Read returns nothing if there is no such Lease.
func (l Lease) Read(ctx context.Context) (map[string]string, error) {
	lease, err := l.Kube.CoordinationV1().Leases(wellknown.Namespace).Get(ctx, l.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read the Lease %s/%s: %w", wellknown.Namespace, l.Name, err)
	}
	return lease.Annotations, nil
}

// Update writes the changes that edit makes of the current annotations. If
// another writer comes between, it calls edit again.
func (l Lease) Update(ctx context.Context, edit func(current map[string]string) Changes) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	// The jitter spreads out the functions that one lost zone has started together.
	backoff := wait.Backoff{Duration: 10 * time.Millisecond, Factor: 1.2, Jitter: 3, Steps: 15}
	if err := retry.OnError(backoff, raced, func() error { return l.update(ctx, edit) }); err != nil {
		return fmt.Errorf("cannot write the Lease %s/%s: %w", wellknown.Namespace, l.Name, err)
	}
	return nil
}

func (l Lease) update(ctx context.Context, edit func(map[string]string) Changes) error {
	leases := l.Kube.CoordinationV1().Leases(wellknown.Namespace)
	lease, err := leases.Get(ctx, l.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: l.Name}}
		for name, value := range edit(nil) {
			if value != nil {
				metav1.SetMetaDataAnnotation(&lease.ObjectMeta, name, *value)
			}
		}
		if len(lease.Annotations) == 0 {
			return nil
		}
		_, err = leases.Create(ctx, lease, metav1.CreateOptions{})
		return err
	}
	if err != nil {
		return err
	}
	changes := edit(lease.Annotations)
	if len(changes) == 0 {
		return nil
	}
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"resourceVersion": lease.ResourceVersion, "annotations": changes}})
	if err == nil {
		_, err = leases.Patch(ctx, l.Name, types.MergePatchType, patch, metav1.PatchOptions{})
	}
	return err
}
