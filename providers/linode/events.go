package linode

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers/internal/numbered"
)

// eventWindow is how far back to look for unfinished events. The API keeps 90
// days of them, and cannot filter by status.
const eventWindow = 24 * time.Hour

// activity reads the account's events, since a volume's own status stays
// "active" while it is attached or detached.
func (c *client) activity(ctx context.Context) (numbered.Activity, error) {
	type clause = map[string]any
	filter, err := json.Marshal(clause{
		"+and": []clause{
			{"created": clause{"+gte": time.Now().Add(-eventWindow).UTC().Format("2006-01-02T15:04:05")}},
			{"+or": []clause{{"action": linodego.ActionVolumeAttach}, {"action": linodego.ActionVolumeDetach}}},
		},
		"+order_by": "id",
		"+order":    "desc",
	})
	if err != nil {
		return nil, err
	}
	events, err := list(func(event linodego.Event) int64 { return int64(event.ID) }, string(filter), c.api.ListEvents).All(ctx)
	if err != nil {
		return nil, err
	}
	activity := numbered.Activity{}
	for _, event := range events {
		switch event.Status {
		case linodego.EventFinished, linodego.EventFailed, linodego.EventCanceled, linodego.EventNotification:
			continue
		}
		volume, ok := volumeOf(event)
		if !ok {
			return nil, fmt.Errorf("unfinished event %d names no volume", event.ID)
		}
		activity.Add(volume, event.Action == linodego.ActionVolumeDetach)
	}
	return activity, nil
}

func volumeOf(event linodego.Event) (int64, bool) {
	for _, entity := range []*linodego.EventEntity{event.Entity, event.SecondaryEntity} {
		if entity != nil && entity.Type == linodego.EntityVolume {
			id, ok := entity.ID.(float64)
			return int64(id), ok
		}
	}
	return 0, false
}
