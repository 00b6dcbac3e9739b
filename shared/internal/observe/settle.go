package observe

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/state"
)

// Unsettled reads the attachments and the named PVs again, and returns the names
// of those that have changed since the snapshot, with those attachments' PVs.
func (o Observer) Unsettled(ctx context.Context, s *state.Snapshot, volumes map[string]bool) (map[string]bool, error) {
	attachments, err := o.Kube.Attachments().List(ctx, metav1.ListOptions{}, state.TrimAttachment)
	if err != nil {
		return nil, err
	}
	pvs, err := each(ctx, volumes, o.volume)
	if err != nil {
		return nil, err
	}
	unsettled := maps.Clone(volumes)
	current := map[types.UID]*corev1.PersistentVolume{}
	for _, pv := range pvs {
		current[pv.UID] = pv
	}
	for _, pv := range s.Volumes {
		// Not by version: unmoor's own note on the PV may have come or gone.
		if now := current[pv.UID]; now != nil && now.Status.Phase == pv.Status.Phase && now.DeletionTimestamp.Equal(pv.DeletionTimestamp) {
			delete(unsettled, pv.Name)
		}
	}
	sightings := map[standing]int{}
	for _, attachment := range append(attachments, s.Attachments...) {
		sightings[standingOf(attachment)]++
	}
	for standing, count := range sightings {
		if count == 1 {
			unsettled[standing.name], unsettled[standing.volume] = true, true
		}
	}
	return unsettled, nil
}

// standing leaves out the errors, which change at each of the attacher's tries.
type standing struct {
	name, volume       string
	uid                types.UID
	attached, deleting bool
}

func standingOf(attachment *storagev1.VolumeAttachment) standing {
	s := standing{name: attachment.Name, uid: attachment.UID, attached: attachment.Status.Attached, deleting: attachment.DeletionTimestamp != nil}
	if volume := attachment.Spec.Source.PersistentVolumeName; volume != nil {
		s.volume = *volume
	}
	return s
}
