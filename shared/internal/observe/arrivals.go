package observe

import (
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/unmoor/unmoor/shared/internal/state"
)

// arrivals remembers when the watch first showed the present version of each node's
// Lease. A version was written before it arrived, so a watch that lags can only make
// a silence look shorter than it is.
type arrivals struct {
	mu     sync.Mutex
	byNode map[string]arrival
}

type arrival struct {
	version string
	at      time.Time
}

// noting returns a handler for a Lease's changes that notes each before it calls next.
func (a *arrivals) noting(next func(old, now *coordinationv1.Lease)) func(old, now *coordinationv1.Lease) {
	return func(old, now *coordinationv1.Lease) {
		a.mu.Lock()
		if now == nil {
			delete(a.byNode, old.Name)
		} else if a.byNode[now.Name].version != now.ResourceVersion {
			a.byNode[now.Name] = arrival{now.ResourceVersion, time.Now()}
		}
		a.mu.Unlock()
		if next != nil {
			next(old, now)
		}
	}
}

// date fills in RenewedBy for the Leases in focus. Those were read live, and an
// arrival counts only if it is of that very version.
func (a *arrivals) date(s *state.Snapshot) {
	a.mu.Lock()
	defer a.mu.Unlock()
	s.RenewedBy = map[string]time.Time{}
	for _, lease := range s.Leases {
		seen, watched := a.byNode[lease.Name]
		if watched && seen.version == lease.ResourceVersion && (s.Focus == nil || s.Focus[lease.Name]) {
			s.RenewedBy[lease.Name] = s.Time.Add(seen.at.Sub(s.ReadAt))
		}
	}
}
