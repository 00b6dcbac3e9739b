package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// mostOfAReason bounds the work on an object whose every retry says something new.
const mostOfAReason = 8

func (d *diagnosis) indexEvents() map[report.Object][]*corev1.Event {
	index := map[report.Object][]*corev1.Event{}
	for _, event := range slices.SortedFunc(slices.Values(d.Snapshot.Events), func(a, b *corev1.Event) int {
		return cmp.Or(state.LastSeen(b).Compare(state.LastSeen(a)), cmp.Compare(b.Name, a.Name))
	}) {
		on := event.InvolvedObject
		key := report.Object{Kind: on.Kind, Namespace: on.Namespace, Name: on.Name}
		index[key] = append(index[key], event)
	}
	return index
}

// eventsOf returns an object's events, newest first and without repeats. Those
// of an earlier object of the same name are left out.
func (d *diagnosis) eventsOf(object report.Object, uid types.UID) []*corev1.Event {
	var kept []*corev1.Event
	counts := map[string]int{}
	for _, event := range d.events()[object] {
		namesake := uid != "" && event.InvolvedObject.UID != "" && event.InvolvedObject.UID != uid
		repeat := func(newer *corev1.Event) bool { return newer.Reason == event.Reason && newer.Message == event.Message }
		if !namesake && counts[event.Reason] < mostOfAReason && !slices.ContainsFunc(kept, repeat) {
			kept = append(kept, event)
			counts[event.Reason]++
		}
	}
	return kept
}

func (d *diagnosis) podEvents(pod *model.Pod) []*corev1.Event {
	return d.eventsOf(findings.PodObject(pod), pod.UID)
}

func (d *diagnosis) claimEvents(s *model.Storage) []*corev1.Event {
	// Some dumps hold a claim's events and not the claim.
	if s.Claim == nil {
		return d.eventsOf(findings.ClaimObject(s), "")
	}
	return d.eventsOf(findings.ClaimObject(s), s.Claim.UID)
}

func withReason(events []*corev1.Event, reasons ...string) []*corev1.Event {
	return those(events, func(event *corev1.Event) bool { return slices.Contains(reasons, event.Reason) })
}

func (d *diagnosis) quote(event *corev1.Event) string {
	return fmt.Sprintf("event %s on %s, %s ago: %s", event.Reason, event.InvolvedObject.Name, d.Age(state.LastSeen(event)), event.Message)
}
