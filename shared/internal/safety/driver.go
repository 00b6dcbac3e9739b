package safety

import (
	"slices"
	"strings"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/providers"
)

// DriverTurnEnds is when unmoor may step in on a deleted attachment, by the API
// server's clock. It is zero once the driver has failed: two that detach one disk
// at once can hit its next machine, so the driver always goes first.
func DriverTurnEnds(attachment *storagev1.VolumeAttachment, cloud providers.Traits) time.Time {
	deleted, failure := attachment.DeletionTimestamp.Add(TimestampStep), attachment.Status.DetachError
	switch {
	case failure == nil:
		return deleted.Add(DriverTurn)
	case slices.ContainsFunc(cloud.DriverBusy, func(words string) bool { return strings.Contains(failure.Message, words) }):
		return deleted.Add(BusyDriverTurn)
	}
	return time.Time{}
}

// DriverHadTurn reports whether the driver has failed to detach, or has had its time.
func DriverHadTurn(attachment *storagev1.VolumeAttachment, cloud providers.Traits, now time.Time) bool {
	return attachment.DeletionTimestamp != nil && !now.Before(DriverTurnEnds(attachment, cloud))
}

// AttachShowsBy is when the cloud's reads surely show any attach that the driver has sent for
// a deleted attachment, as read at that time. A call that was under way at the deletion may yet
// succeed, and the status does not say when it did. So the call counts as over only once a read
// has shown its end, or it has timed out.
func AttachShowsBy(attachment *storagev1.VolumeAttachment, cloud providers.Traits, readAt time.Time) time.Time {
	over := attachment.DeletionTimestamp.Add(DriverTimeout(cloud))
	if (attachment.Status.Attached || attachment.Status.DetachError != nil) && readAt.Before(over) {
		over = readAt
	}
	return over.Add(LagWait(cloud))
}
