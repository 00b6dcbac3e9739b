package state

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
)

// HolderNote outlives the Kubernetes objects that show a machine to be this cluster's.
type HolderNote struct {
	Machine providers.MachineID `json:"machine"`
	// Volume is the PV's UID. A PV restored into another cluster has a new
	// one, so the note says nothing there.
	Volume types.UID `json:"volumeUID"`
}

// String is the annotation's value.
func (n HolderNote) String() string {
	value, _ := json.Marshal(n) // two strings always encode
	return string(value)
}

// NotedHolder returns the machine noted on the PV, if the note was made for this PV.
func NotedHolder(pv *corev1.PersistentVolume) (providers.MachineID, bool) {
	var note HolderNote
	err := json.Unmarshal([]byte(pv.Annotations[wellknown.HolderAnnotation]), &note)
	return note.Machine, err == nil && note.Volume == pv.UID && note.Machine != ""
}

// DetachLock says that a detach of a disk may be in flight. It is a Lease, so
// that of two invocations only one can create it.
type DetachLock struct {
	Cloud   string
	Disk    providers.DiskID
	Machine providers.MachineID
	// Since goes by the API server's clock, which all invocations share.
	Since time.Time
	// Lasts is how long a detach sent under the lock may still take effect
	// without the cloud showing it as pending.
	Lasts time.Duration
	// Pending means that the cloud showed a detach under way by Since.
	Pending bool
	Forced  bool
}

const (
	lockCloud   = "unmoor/cloud"
	lockDisk    = "unmoor/disk"
	lockPending = "unmoor/pending"
	lockForced  = "unmoor/forced"
)

// DetachLockName is the name of the disk's lock.
func DetachLockName(cloud string, disk providers.DiskID) string {
	return fmt.Sprintf("%s%.10x", wellknown.DetachClaimPrefix, sha256.Sum256([]byte(cloud+"/"+string(disk))))
}

// Lease is the lock as it is stored.
func (l DetachLock) Lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: wellknown.Namespace,
			Name:      DetachLockName(l.Cloud, l.Disk),
			Annotations: map[string]string{
				lockCloud: l.Cloud, lockDisk: string(l.Disk), lockPending: strconv.FormatBool(l.Pending), lockForced: strconv.FormatBool(l.Forced),
			},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       new(string(l.Machine)),
			AcquireTime:          new(metav1.NewMicroTime(l.Since)),
			LeaseDurationSeconds: new(int32(l.Lasts.Seconds())),
		},
	}
}

// DetachLockFrom reads a stored lock, and reports whether the Lease is one.
func DetachLockFrom(lease *coordinationv1.Lease) (DetachLock, bool) {
	lock := DetachLock{
		Cloud:   lease.Annotations[lockCloud],
		Disk:    providers.DiskID(lease.Annotations[lockDisk]),
		Pending: lease.Annotations[lockPending] == "true",
		Forced:  lease.Annotations[lockForced] == "true",
	}
	if spec := lease.Spec; spec.HolderIdentity != nil && spec.AcquireTime != nil && spec.LeaseDurationSeconds != nil {
		lock.Machine = providers.MachineID(*spec.HolderIdentity)
		lock.Since = spec.AcquireTime.Time
		lock.Lasts = time.Duration(*spec.LeaseDurationSeconds) * time.Second
	}
	return lock, strings.HasPrefix(lease.Name, wellknown.DetachClaimPrefix)
}

// Expired reports whether the lock no longer keeps anyone from detaching.
func (l DetachLock) Expired(now time.Time) bool { return now.After(l.Since.Add(l.Lasts)) }
