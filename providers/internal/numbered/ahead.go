package numbered

import (
	"sync"

	"github.com/unmoor/unmoor/providers"
)

// Ahead starts a further read about each of a few machines, so that it shares a
// round trip with reading the machines themselves. result gives the answer for
// any machine, and reads it then if need be. Call wait before returning.
func Ahead[T any](ids []providers.MachineID, read func(providers.MachineID) (T, error)) (result func(providers.MachineID) (T, error), wait func()) {
	var reading sync.WaitGroup
	started := map[providers.MachineID]func() (T, error){}
	for _, id := range ids {
		if _, err := Parse(id); err == nil && len(ids) <= fewIDs && started[id] == nil {
			once := sync.OnceValues(func() (T, error) { return read(id) })
			started[id] = once
			reading.Go(func() { _, _ = once() })
		}
	}
	return func(id providers.MachineID) (T, error) {
		if once := started[id]; once != nil {
			return once()
		}
		return read(id)
	}, reading.Wait
}
