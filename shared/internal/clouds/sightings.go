package clouds

import (
	"maps"
	"sync"

	"github.com/unmoor/unmoor/providers"
)

// Sightings are the machines that a cloud has shown running while their kubelets
// renewed. Credentials that saw a machine then are not simply blind to it now.
type Sightings struct {
	mu   sync.Mutex
	seen map[providers.MachineID]bool
}

// Add notes a sighting.
func (s *Sightings) Add(id providers.MachineID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen = map[providers.MachineID]bool{}
	}
	s.seen[id] = true
}

// Has reports whether the machine has been sighted.
func (s *Sightings) Has(id providers.MachineID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.seen[id]
}

// KeepOnly forgets the machines that the cluster no longer names.
func (s *Sightings) KeepOnly(named map[providers.MachineID]providers.Machine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	maps.DeleteFunc(s.seen, func(id providers.MachineID, _ bool) bool {
		_, kept := named[id]
		return !kept
	})
}
