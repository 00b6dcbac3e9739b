package observe

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/state"
)

// Changed reads the attachments and the named PVs again, and returns the names
// of those that have changed since the snapshot, with those attachments' PVs.
func (o Observer) Changed(ctx context.Context, s *state.Snapshot, volumes map[string]bool) (map[string]bool, error) {
	compared := func(a *storagev1.VolumeAttachment) bool {
		return s.Focus == nil || s.Focus[a.Spec.NodeName] || volumes[standingOf(a).volume]
	}
	attachments := slices.Clone(s.Attachments)
	if err := o.rereadAttachments(&attachments, compared)(ctx); err != nil {
		return nil, err
	}
	pvs, err := each(ctx, volumes, o.volume)
	if err != nil {
		return nil, err
	}
	changed := maps.Clone(volumes)
	current := map[types.UID]*corev1.PersistentVolume{}
	for _, pv := range pvs {
		current[pv.UID] = pv
	}
	for _, pv := range s.Volumes {
		// Not by version: unmoor's own note on the PV may have come or gone.
		if now := current[pv.UID]; now != nil && now.Status.Phase == pv.Status.Phase && now.DeletionTimestamp.Equal(pv.DeletionTimestamp) {
			delete(changed, pv.Name)
		}
	}
	sightings := map[standing]int{}
	for _, attachment := range append(attachments, s.Attachments...) {
		sightings[standingOf(attachment)]++
	}
	for standing, count := range sightings {
		if count == 1 {
			changed[standing.name], changed[standing.volume] = true, true
		}
	}
	return changed, nil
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
