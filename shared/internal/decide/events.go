package decide

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// eventsOf returns the latest event of each reason, newest first. Those of an
// earlier object of the same name are left out.
func (d *decider) eventsOf(object report.Object, uid types.UID) []*corev1.Event {
	if d.events == nil {
		d.events = map[report.Object][]*corev1.Event{}
		for _, event := range slices.SortedFunc(slices.Values(d.Snapshot.Events), func(a, b *corev1.Event) int {
			return cmp.Or(state.LastSeen(b).Compare(state.LastSeen(a)), cmp.Compare(b.Name, a.Name))
		}) {
			on := event.InvolvedObject
			key := report.Object{Kind: on.Kind, Namespace: on.Namespace, Name: on.Name}
			d.events[key] = append(d.events[key], event)
		}
	}
	var latest []*corev1.Event
	for _, event := range d.events[object] {
		namesake := uid != "" && event.InvolvedObject.UID != "" && event.InvolvedObject.UID != uid
		if !namesake && !slices.ContainsFunc(latest, func(newer *corev1.Event) bool { return newer.Reason == event.Reason }) {
			latest = append(latest, event)
		}
	}
	return latest
}

// claimEvents are of interest only until the claim is bound.
func (d *decider) claimEvents(s *model.Storage) []*corev1.Event {
	if !s.Unbound() {
		return nil
	}
	return d.eventsOf(claimObject(s), s.Claim.UID)
}

func (d *decider) quote(event *corev1.Event) string {
	return fmt.Sprintf("event %s on %s, %s ago: %s", event.Reason, event.InvolvedObject.Name, d.Age(state.LastSeen(event)), event.Message)
}
