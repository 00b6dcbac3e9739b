package notify

import (
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/unmoor/unmoor/internal/app/annotations"
	"github.com/unmoor/unmoor/internal/base/wellknown"
)

const (
	leaseName = wellknown.LeasePrefix + "notified"
	// toldPrefix starts the name of one annotation for each finding that is open and told.
	toldPrefix = "unmoor/told-"
	// mostDetail is the room for what the findings said. Past it, one is only marked
	// as told, so that a lost fleet still fits a Lease's 256 KiB of annotations.
	mostDetail = 64 << 10
	markOnly   = "true"
)

// memory is a Lease's annotations, so that it outlives a function's invocation.
type memory struct {
	lease  annotations.Lease
	dryRun bool
	// saved is as last read, and unsaved what could not, or must not, be written there.
	saved   map[string]string
	unsaved annotations.Changes
}

func newMemory(config Config) *memory {
	return &memory{lease: annotations.Lease{Kube: config.Kube, Name: leaseName}, dryRun: config.DryRun, unsaved: annotations.Changes{}}
}

// recall returns what it knows even with an error.
func (m *memory) recall(ctx context.Context) (map[string]told, error) {
	// An API server that hangs must leave time for the message.
	ctx, cancel := context.WithTimeout(ctx, patience/3)
	defer cancel()
	saved, err := m.lease.Read(ctx)
	if err == nil {
		m.saved = saved
	}
	all := map[string]told{}
	for name, value := range m.current() {
		if strings.HasPrefix(name, toldPrefix) {
			var entry told
			_ = json.Unmarshal([]byte(value), &entry) // A bare mark has no fields.
			all[name] = entry
		}
	}
	return all, err
}

func (m *memory) current() map[string]string {
	values := map[string]string{}
	maps.Copy(values, m.saved)
	for name, value := range m.unsaved {
		if delete(values, name); value != nil {
			values[name] = *value
		}
	}
	return values
}

// keep remembers those entries, and forgets the nil ones.
func (m *memory) keep(ctx context.Context, changes map[string]*told) error {
	used := 0
	for _, value := range m.current() {
		used += len(value)
	}
	for name, entry := range changes {
		if m.unsaved[name] = nil; entry == nil {
			if _, stored := m.saved[name]; !stored {
				delete(m.unsaved, name)
			}
			continue
		}
		value, _ := json.Marshal(entry) // Strings and numbers always encode.
		if used += len(value); used > mostDetail {
			value = []byte(markOnly)
		}
		m.unsaved[name] = new(string(value))
	}
	if m.dryRun || len(m.unsaved) == 0 {
		return nil
	}
	err := m.lease.Update(ctx, func(map[string]string) annotations.Changes { return m.unsaved })
	if err == nil {
		m.saved, m.unsaved = m.current(), annotations.Changes{}
	}
	return err
}
