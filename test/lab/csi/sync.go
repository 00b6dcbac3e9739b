package csi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

type fields = map[string]any

func (a *Attacher) sync(ctx context.Context, va *storagev1.VolumeAttachment) error {
	var err error
	field := "attachError"
	switch deleted := va.DeletionTimestamp != nil; {
	case !deleted && !va.Status.Attached:
		err = a.attach(ctx, va)
	case deleted && slices.Contains(va.Finalizers, a.finalizer):
		field, err = "detachError", a.detach(ctx, va)
	}
	if err == nil {
		return nil
	}
	saved := storagev1.VolumeError{Time: metav1.Now(), Message: err.Error()}
	return errors.Join(err, a.patch(ctx, va, fields{"status": fields{field: saved}}, "status"))
}

func (a *Attacher) attach(ctx context.Context, va *storagev1.VolumeAttachment) error {
	pv, err := a.volume(va)
	if err != nil {
		return err
	}
	if pv.DeletionTimestamp != nil {
		return fmt.Errorf("PersistentVolume %q is marked for deletion", pv.Name)
	}
	if pv.Name != "" && !slices.Contains(pv.Finalizers, a.finalizer) {
		if err := a.patchVolume(ctx, pv.Name, "finalizers"); err != nil {
			return err
		}
	}
	nodeID, err := a.registeredID(va.Spec.NodeName)
	if err != nil {
		return err
	}
	if !slices.Contains(va.Finalizers, a.finalizer) || va.Annotations[NodeIDAnnotation] != nodeID {
		marks := fields{"finalizers": []string{a.finalizer}, "annotations": fields{NodeIDAnnotation: nodeID}}
		if err := a.patch(ctx, va, fields{"metadata": marks}); err != nil {
			return err
		}
	}
	call, cancel := context.WithTimeout(ctx, a.driver.timeout())
	defer cancel()
	if err := a.driver.publish(call, pv.Spec.CSI.VolumeHandle, nodeID); err != nil {
		return err
	}
	return a.patch(ctx, va, fields{"status": fields{"attached": true, "attachError": nil}}, "status")
}

func (a *Attacher) detach(ctx context.Context, va *storagev1.VolumeAttachment) error {
	pv, err := a.volume(va)
	if err != nil {
		return err
	}
	// CSINode comes first, so a reused node name sends the detach to the new machine.
	nodeID, err := a.registeredID(va.Spec.NodeName)
	if err != nil {
		if nodeID = va.Annotations[NodeIDAnnotation]; nodeID == "" {
			return err
		}
	}
	call, cancel := context.WithTimeout(ctx, a.driver.timeout())
	defer cancel()
	if err := a.driver.unpublish(call, pv.Spec.CSI.VolumeHandle, nodeID); err != nil {
		return err
	}
	if err := a.patch(ctx, va, fields{"status": fields{"attached": false, "detachError": nil}}, "status"); err != nil {
		return err
	}
	return a.patch(ctx, va, fields{"metadata": fields{"$deleteFromPrimitiveList/finalizers": []string{a.finalizer}}})
}

// releaseVolume lets a deleted PersistentVolume go once no attachment needs it.
func (a *Attacher) releaseVolume(ctx context.Context, name string) error {
	pv, missing := a.volumes.Get(name)
	if missing != nil || pv.DeletionTimestamp == nil || !slices.Contains(pv.Finalizers, a.finalizer) || a.attachmentUses(name) {
		return nil
	}
	return a.patchVolume(ctx, name, "$deleteFromPrimitiveList/finalizers")
}

func (a *Attacher) volume(va *storagev1.VolumeAttachment) (pv *corev1.PersistentVolume, err error) {
	if inline := va.Spec.Source.InlineVolumeSpec; inline != nil {
		pv = &corev1.PersistentVolume{Spec: *inline}
	} else if pv, err = a.volumes.Get(*va.Spec.Source.PersistentVolumeName); err != nil {
		return nil, err
	}
	if pv.Spec.CSI == nil {
		return nil, errors.New("the lab's attacher handles only CSI volumes")
	}
	return pv, nil
}

func (a *Attacher) registeredID(node string) (string, error) {
	csiNode, err := a.csiNodes.Get(node)
	if err != nil {
		return "", err
	}
	for _, driver := range csiNode.Spec.Drivers {
		if driver.Name == a.driver.Name {
			return driver.NodeID, nil
		}
	}
	return "", fmt.Errorf("CSINode %s does not contain driver %s", node, a.driver.Name)
}

func (a *Attacher) patch(ctx context.Context, va *storagev1.VolumeAttachment, change fields, subresource ...string) error {
	body, err := json.Marshal(change)
	if err != nil {
		return err
	}
	_, err = a.client.StorageV1().VolumeAttachments().
		Patch(ctx, va.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, subresource...)
	return err
}

func (a *Attacher) patchVolume(ctx context.Context, name, finalizerDirective string) error {
	body := fmt.Appendf(nil, `{"metadata":{%q:[%q]}}`, finalizerDirective, a.finalizer)
	_, err := a.client.CoreV1().PersistentVolumes().Patch(ctx, name, types.StrategicMergePatchType, body, metav1.PatchOptions{})
	return err
}
