package apply

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/batch"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// mostGets is how many attachments are read one by one before a list is cheaper.
const mostGets = 16

// attachmentReader lets every sequence that waits on the driver share its reads.
type attachmentReader struct {
	client kube.ReadOnly
	batch  batch.Group[attachmentQuery, []*storagev1.VolumeAttachment]
}

type attachmentQuery struct {
	names   []string
	volumes []string
}

func newAttachmentReader(client kube.ReadOnly) *attachmentReader {
	r := &attachmentReader{client: client}
	r.batch.Read, r.batch.Pace = r.read, rate.NewLimiter(rate.Every(kubePoll), 20)
	r.batch.Merge = func(into, query attachmentQuery) attachmentQuery {
		return attachmentQuery{append(into.names, query.names...), append(into.volumes, query.volumes...)}
	}
	return r
}

func (r *attachmentReader) read(ctx context.Context, query attachmentQuery) ([]*storagev1.VolumeAttachment, error) {
	if len(query.volumes) > 0 || len(query.names) > mostGets {
		return r.client.Attachments().List(ctx, metav1.ListOptions{}, func(a *storagev1.VolumeAttachment) *storagev1.VolumeAttachment {
			if slices.Contains(query.names, a.Name) || slices.Contains(query.volumes, volumeOf(a)) {
				return state.TrimAttachment(a)
			}
			return nil
		})
	}
	found := make([]*storagev1.VolumeAttachment, len(query.names))
	var gets errgroup.Group
	for i, name := range query.names {
		gets.Go(func() (err error) {
			found[i], err = r.client.Attachments().Get(ctx, name)
			return err
		})
	}
	err := gets.Wait()
	return slices.DeleteFunc(found, func(a *storagev1.VolumeAttachment) bool { return a == nil }), err
}

func volumeOf(attachment *storagev1.VolumeAttachment) string {
	if name := attachment.Spec.Source.PersistentVolumeName; name != nil {
		return *name
	}
	return ""
}

// get returns nil if that attachment is gone.
func (r *attachmentReader) get(ctx context.Context, target plan.Target) (*storagev1.VolumeAttachment, error) {
	found, err := r.batch.Do(ctx, attachmentQuery{names: []string{target.Name}})
	for _, attachment := range found {
		if attachment.UID == target.UID {
			return attachment, err
		}
	}
	return nil, err
}

// all returns the volume's attachments.
func (r *attachmentReader) all(ctx context.Context, volume *plan.Volume) ([]*storagev1.VolumeAttachment, error) {
	if volume.PV.Name == "" {
		return nil, nil
	}
	found, err := r.batch.Do(ctx, attachmentQuery{volumes: []string{volume.PV.Name}})
	return slices.DeleteFunc(slices.Clone(found), func(a *storagev1.VolumeAttachment) bool { return volumeOf(a) != volume.PV.Name }), err
}

// toHolder returns the attachments that may be to the disk's holder: any of the
// volume's, unless the plan knows the name that Kubernetes gives that one.
func (r *attachmentReader) toHolder(ctx context.Context, volume *plan.Volume) ([]*storagev1.VolumeAttachment, error) {
	name := volume.Attachment.Name
	if name == "" {
		return r.all(ctx, volume)
	}
	found, err := r.batch.Do(ctx, attachmentQuery{names: []string{name}})
	return slices.DeleteFunc(slices.Clone(found), func(a *storagev1.VolumeAttachment) bool { return a.Name != name }), err
}

// others returns the volume's other attachments that are not being deleted.
func (r *attachmentReader) others(ctx context.Context, volume *plan.Volume) ([]*storagev1.VolumeAttachment, error) {
	all, err := r.all(ctx, volume)
	return slices.DeleteFunc(all, func(a *storagev1.VolumeAttachment) bool {
		return a.UID == volume.Attachment.UID || a.DeletionTimestamp != nil
	}), err
}

// await polls an attachment until it is gone, done says so, or the limit passes.
// It returns the attachment as last seen.
func (r *attachmentReader) await(ctx context.Context, target plan.Target, limit time.Duration, done func(*storagev1.VolumeAttachment) bool) (attachment *storagev1.VolumeAttachment, err error) {
	err = whileWaiting(ctx, kubePoll, limit, func() (err error) {
		if attachment, err = r.get(ctx, target); err == nil && attachment != nil && !done(attachment) {
			return safety.Wait.Because("the attachment has not changed yet")
		}
		return err
	})
	if safety.Wait.Is(err) {
		err = nil
	}
	return attachment, err
}
