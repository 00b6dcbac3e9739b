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
// a deleted attachment. One that never finished may have had a call under way, which is over
// once the driver has gone on to the detach, or has timed out.
func AttachShowsBy(attachment *storagev1.VolumeAttachment, cloud providers.Traits) time.Time {
	var lastCall time.Duration
	if !attachment.Status.Attached {
		lastCall = DriverTimeout(cloud)
		if failure := attachment.Status.DetachError; failure != nil {
			lastCall = min(lastCall, max(failure.Time.Sub(attachment.DeletionTimestamp.Time), 0))
		}
	}
	return attachment.DeletionTimestamp.Add(lastCall + LagWait(cloud))
}
