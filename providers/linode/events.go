package linode

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

// eventWindow is how far back to look for events. The API keeps 90 days of them,
// and cannot filter by status.
const eventWindow = 24 * time.Hour

// errNoEvents is the refusal of a token that may well be good for all else: the
// CSI driver does not ask for events:read_only.
var errNoEvents = errors.New("the token may not read the account's events")

func (c *client) events(ctx context.Context, actions ...linodego.EventAction) ([]linodego.Event, error) {
	type clause = map[string]any
	var anyOf []clause
	for _, action := range actions {
		anyOf = append(anyOf, clause{"action": action})
	}
	filter, err := json.Marshal(clause{
		"+and": []clause{
			{"created": clause{"+gte": time.Now().Add(-eventWindow).UTC().Format("2006-01-02T15:04:05")}},
			{"+or": anyOf},
		},
		"+order_by": "id",
		"+order":    "desc",
	})
	if err != nil {
		return nil, err
	}
	events, err := list(func(event linodego.Event) int64 { return int64(event.ID) }, string(filter), c.api.ListEvents).All(ctx)
	switch {
	case rest.Denied(status(err)):
		return nil, errNoEvents
	case err != nil:
		return nil, fmt.Errorf("read the account's events: %w", err)
	}
	return slices.Collect(maps.Values(events)), nil
}

// volumeOperations come from events, since a volume's own status stays "active"
// while it is attached or detached.
func (c *client) volumeOperations(ctx context.Context) ([]numbered.Operation, error) {
	events, err := c.events(ctx, linodego.ActionVolumeAttach, linodego.ActionVolumeDetach)
	operations := make([]numbered.Operation, len(events))
	for i, event := range events {
		operations[i] = numbered.Operation{
			ID:      int64(event.ID),
			Disk:    entityOf[providers.DiskID](event, linodego.EntityVolume),
			Machine: entityOf[providers.MachineID](event, linodego.EntityLinode),
			Attach:  event.Action == linodego.ActionVolumeAttach,
			Detach:  event.Action == linodego.ActionVolumeDetach,
			Ended:   ended(event),
		}
		if operations[i].Disk == "" && !ended(event) {
			return nil, fmt.Errorf("unfinished event %d names no volume", event.ID)
		}
	}
	return operations, err
}

func ended(event linodego.Event) bool {
	return slices.Contains([]linodego.EventStatus{
		linodego.EventFinished, linodego.EventFailed, linodego.EventCanceled, linodego.EventNotification,
	}, event.Status)
}

// entityOf is empty if the event names nothing of that kind.
func entityOf[ID ~string](event linodego.Event, kind linodego.EntityType) ID {
	for _, entity := range []*linodego.EventEntity{event.Entity, event.SecondaryEntity} {
		if entity != nil && entity.Type == kind {
			if id, ok := entity.ID.(float64); ok {
				return numbered.Format[ID](int64(id))
			}
		}
	}
	return ""
}
