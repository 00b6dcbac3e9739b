package observe

import (
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

func TestAWatchDatesOnlyTheRenewalThatWasReadLive(t *testing.T) {
	// The API server's clock is years from ours.
	written := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	lease := func(version string) *coordinationv1.Lease {
		return &coordinationv1.Lease{
			ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: version, ManagedFields: []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: written}}}},
			Spec:       coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: written}},
		}
	}
	const exact, byTheSecond = 12250 * time.Millisecond, 13 * time.Second
	for name, each := range map[string]struct {
		shown string
		after time.Duration
		focus string
		want  time.Duration
	}{
		"a prompt watch":            {"2", 250 * time.Millisecond, "a", exact},
		"a watch that lags":         {"2", 4 * time.Second, "a", byTheSecond},
		"a watch that missed one":   {"1", -10 * time.Second, "a", byTheSecond},
		"a Lease that is not fresh": {"2", 250 * time.Millisecond, "b", byTheSecond},
	} {
		synctest.Test(t, func(t *testing.T) {
			arrived := &arrivals{byNode: map[string]arrival{}}
			changed := arrived.noting(nil)
			changed(nil, lease(each.shown))
			time.Sleep(12*time.Second - each.after)
			// A new list shows every Lease again.
			changed(lease(each.shown), lease(each.shown))

			s := &state.Snapshot{Time: written.Add(12 * time.Second), ReadAt: time.Now(), Leases: []*coordinationv1.Lease{lease("2")}, Focus: map[string]bool{each.focus: true}}
			arrived.date(s)
			if at, _ := s.SilentAt(nil, s.Leases[0], safety.MissedHeartbeat); at.Sub(written) != each.want {
				t.Errorf("%s: silent after %s, want %s", name, at.Sub(written), each.want)
			}
		})
	}
}
