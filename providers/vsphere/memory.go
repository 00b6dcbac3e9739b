package vsphere

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// maxRemembered bounds a memory, in a vCenter whose VMs and disks come and go.
const maxRemembered = 100_000

// memory is a map that is safe for concurrent use, and may forget.
type memory[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (m *memory[K, V]) get(key K) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	value, known := m.values[key]
	return value, known
}

func (m *memory[K, V]) put(key K, value V) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values) >= maxRemembered {
		m.values = map[K]V{}
	}
	m.values[key] = value
}

func (m *memory[K, V]) forget(key K) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.values, key)
}

func recall[K comparable](from *memory[K, []reference], keys []K) (refs []reference) {
	for _, key := range keys {
		last, _ := from.get(key)
		refs = append(refs, last...)
	}
	return refs
}

// readAhead starts to read the VMs that the last searches led to, so that they
// share a round trip with the new searches. Call the result, on every path, with
// the VMs that those really found. A wrong guess only costs another read.
func (s *session) readAhead(ctx context.Context, guess []reference) func(needed []reference) (map[reference]*vm, error) {
	if guess = distinct(guess); len(guess) > batchSize {
		guess = nil
	}
	var (
		vms     map[reference]*vm
		err     error
		reading sync.WaitGroup
	)
	reading.Go(func() { vms, err = s.readVMs(ctx, guess) })
	return func(needed []reference) (map[reference]*vm, error) {
		reading.Wait()
		if len(needed) == 0 || slices.ContainsFunc(needed, func(ref reference) bool { return !slices.Contains(guess, ref) }) {
			return s.readVMs(ctx, needed)
		}
		maps.DeleteFunc(vms, func(ref reference, _ *vm) bool { return !slices.Contains(needed, ref) })
		return vms, err
	}
}

func distinct(refs []reference) []reference {
	slices.SortFunc(refs, compareRefs)
	return slices.DeleteFunc(slices.Compact(refs), func(ref reference) bool { return ref.Value == "" })
}
