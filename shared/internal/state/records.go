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

	"github.com/unmoor/unmoor/internal/marks"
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
	err := json.Unmarshal([]byte(pv.Annotations[marks.HolderAnnotation]), &note)
	return note.Machine, err == nil && note.Volume == pv.UID && note.Machine != ""
}

// DetachClaim says that a detach of a disk may be in flight. It is a Lease, so
// that of two invocations only one can create it.
type DetachClaim struct {
	Cloud   string
	Disk    providers.DiskID
	Machine providers.MachineID
	Since   time.Time
	// Lasts is how long a detach sent under the claim may still take effect
	// without the cloud showing it as pending.
	Lasts time.Duration
	// Pending means that the cloud showed a detach under way by Since.
	Pending bool
	Forced  bool
}

const (
	claimCloud   = "unmoor/cloud"
	claimDisk    = "unmoor/disk"
	claimPending = "unmoor/pending"
	claimForced  = "unmoor/forced"
)

// DetachClaimName is the name of the disk's claim.
func DetachClaimName(cloud string, disk providers.DiskID) string {
	return fmt.Sprintf("%s%.10x", marks.DetachClaimPrefix, sha256.Sum256([]byte(cloud+"/"+string(disk))))
}

// Lease is the claim as it is stored.
func (c DetachClaim) Lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: marks.Namespace,
			Name:      DetachClaimName(c.Cloud, c.Disk),
			Annotations: map[string]string{
				claimCloud: c.Cloud, claimDisk: string(c.Disk), claimPending: strconv.FormatBool(c.Pending), claimForced: strconv.FormatBool(c.Forced),
			},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       new(string(c.Machine)),
			AcquireTime:          new(metav1.NewMicroTime(c.Since)),
			LeaseDurationSeconds: new(int32(c.Lasts.Seconds())),
		},
	}
}

// DetachClaimFrom reads a stored claim, and reports whether the Lease is one.
func DetachClaimFrom(lease *coordinationv1.Lease) (DetachClaim, bool) {
	claim := DetachClaim{
		Cloud:   lease.Annotations[claimCloud],
		Disk:    providers.DiskID(lease.Annotations[claimDisk]),
		Pending: lease.Annotations[claimPending] == "true",
		Forced:  lease.Annotations[claimForced] == "true",
	}
	if spec := lease.Spec; spec.HolderIdentity != nil && spec.AcquireTime != nil && spec.LeaseDurationSeconds != nil {
		claim.Machine = providers.MachineID(*spec.HolderIdentity)
		claim.Since = spec.AcquireTime.Time
		claim.Lasts = time.Duration(*spec.LeaseDurationSeconds) * time.Second
	}
	return claim, strings.HasPrefix(lease.Name, marks.DetachClaimPrefix)
}

// Expired reports whether the claim no longer keeps anyone from detaching.
func (c DetachClaim) Expired(now time.Time) bool { return now.After(c.Since.Add(c.Lasts)) }
