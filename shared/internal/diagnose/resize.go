package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// slowResize is how long an expansion may take with no error.
const slowResize = 10 * time.Minute

// stuckResizes covers bound claims that do not get the size that they ask for.
func (d *diagnosis) stuckResizes() {
	for _, st := range d.Storage().All {
		if st.Claim == nil || !state.Growing(st.Claim) || st.Claim.DeletionTimestamp != nil || d.named[findings.ClaimObject(st)] {
			continue
		}
		s := d.resizeOf(st)
		sizes := fmt.Sprintf("claim %s asks for %s and has %s", st.ClaimName, st.Claim.Spec.Resources.Requests.Storage(), st.Claim.Status.Capacity.Storage())
		if c, found := d.resizeCause(s, st); found {
			c.code, c.evidence = report.ResizeStuck, append([]string{sizes}, append(c.evidence, s.quotes()...)...)
			d.blame(s, c)
		}
	}
}

func (d *diagnosis) resizeOf(st *model.Storage) *stuck {
	s := &stuck{object: findings.ClaimObject(st), stage: catalogue.Resize, since: d.Snapshot.Time, storage: []*model.Storage{st}, blocked: []*model.Storage{st}}
	events := withReason(d.claimEvents(st), "VolumeResizeFailed", "FileSystemResizeFailed")
	for _, pod := range st.Users() {
		events = append(events, withReason(d.podEvents(pod), "VolumeResizeFailed", "FileSystemResizeFailed")...)
	}
	s.messages = d.messagesOf(s.stage, st, events)
	times := []time.Time{s.since}
	for _, event := range append(events, withReason(d.claimEvents(st), "ExternalExpanding")...) {
		times = append(times, state.LastSeen(event))
	}
	for _, condition := range st.Claim.Status.Conditions {
		times = append(times, condition.LastTransitionTime.Time)
		if strings.HasSuffix(string(condition.Type), "ResizeError") {
			s.messages = append(s.messages, d.newMessage(s.stage, st, condition.Message, fmt.Sprintf("its condition %s says: %s", condition.Type, condition.Message), d.Snapshot.Time))
		}
	}
	s.since = slices.MinFunc(times, time.Time.Compare)
	slices.SortStableFunc(s.messages, func(a, b message) int { return b.at.Compare(a.at) })
	return s
}

func (d *diagnosis) resizeCause(s *stuck, st *model.Storage) (c cause, found bool) {
	has := func(kind corev1.PersistentVolumeClaimConditionType) bool {
		return slices.ContainsFunc(st.Claim.Status.Conditions, func(each corev1.PersistentVolumeClaimCondition) bool { return each.Type == kind })
	}
	onNode := has(corev1.PersistentVolumeClaimFileSystemResizePending)
	switch m := cmp.Or(s.decisive(catalogue.Specific), s.decisive(catalogue.Generic)); {
	case onNode && len(st.Users()) == 0:
		return c, false // the next mount finishes it
	case m != nil:
		return d.causeIn(s, m), true
	case s.failure() != nil:
		c.what, c.passing = fmt.Sprintf("%s fails to expand it (%s)", d.theDriver(st), gist(s.failure().text)), true
		c.remedy = "The log of the driver's resizer, or of its node plugin, has more. The volume stays usable at its old size."
	case d.Age(s.since) < slowResize:
		return c, false
	case onNode:
		c.what = "the disk has grown, and its file system waits for the pod to be started again"
		c.remedy = "Restart the pod at a time that suits you. The next mount grows the file system."
	case has(corev1.PersistentVolumeClaimResizing):
		c.what = d.theDriver(st) + " has begun the expansion and does not finish it, most likely because it can expand only a detached volume"
		c.remedy = "Read the log of the driver's resizer. If it needs the volume detached, stop the pod until the claim has grown."
	default:
		if down, found := d.silentController(d.driverOf(st), state.Resizer, false); found {
			return down, true
		}
		c.what = "no resizer has picked the request up, so most likely the volume's driver cannot expand volumes or runs without its csi-resizer"
		c.remedy = "Run the driver with its resizer, if it has one. Otherwise copy the data to a new, larger claim; allowVolumeExpansion alone resizes nothing."
	}
	return c, true
}
