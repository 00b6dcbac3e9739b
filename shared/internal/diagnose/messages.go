package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// superseded is how far behind the latest error an earlier one may be and still hold.
// Retries back off to five minutes, and errors can take turns.
const superseded = 10 * time.Minute

// message is something that a component said about a wait.
type message struct {
	text, quote string
	stage       catalogue.Stage
	at          time.Time
	// storage is nil if the message does not show which volume it is about.
	storage *model.Storage
	warning bool
	// entry is nil if the catalogue does not know the message.
	entry *catalogue.Entry
}

// givesUp reports whether this is only the kubelet's or the scheduler's note that it has waited.
func (m message) givesUp() bool {
	return m.entry == nil && (strings.HasPrefix(m.text, "Unable to ") && model.NoAnswer(m.text) || m.stage == catalogue.Schedule)
}

func (d *diagnosis) newMessage(stage catalogue.Stage, st *model.Storage, said, quote string, at time.Time) message {
	return message{text: said, quote: quote, stage: stage, at: at, storage: st, warning: true, entry: catalogue.Lookup(said, stage, d.driverOf(st))}
}

func (d *diagnosis) messagesOf(stage catalogue.Stage, st *model.Storage, events []*corev1.Event) []message {
	var messages []message
	for _, event := range events {
		m := d.newMessage(stage, st, event.Message, d.quote(event), state.LastSeen(event))
		if m.warning = event.Type == corev1.EventTypeWarning; m.warning || m.entry != nil {
			messages = append(messages, m)
		}
	}
	return messages
}

// podReasons are the events of a pod that bear on each stage. What was said of an earlier stage is over.
var podReasons = map[catalogue.Stage][]string{
	catalogue.Provision: {"FailedBinding", "FailedMount"},
	catalogue.Schedule:  {"FailedBinding"},
	catalogue.Attach:    {"FailedAttachVolume", "FailedMount", "FailedMapVolume"},
	catalogue.Mount:     {"FailedMount", "FailedMapVolume", "VolumePermissionChangeInProgress", "FileSystemResizeFailed", "SELinuxLabelConflict", "SELinuxChangePolicyConflict"},
	catalogue.Use:       {"Failed", "VolumeConditionAbnormal"},
}

func (d *diagnosis) podMessages(s *stuck) []message {
	var messages []message
	for _, st := range s.blocked {
		if s.stage == catalogue.Provision {
			messages = append(messages, d.messagesOf(s.stage, st, d.claimEvents(st))...)
		}
		if a := st.AttachmentOn(s.pod.Spec.NodeName); a != nil && s.stage == catalogue.Attach && !a.Status.Attached && a.Status.AttachError != nil {
			// An attachment holds the error of the latest try, whatever its date.
			said := a.Status.AttachError.Message
			messages = append(messages, d.newMessage(s.stage, st, said, fmt.Sprintf("the driver says for node %s: %s", a.Spec.NodeName, said), d.Snapshot.Time))
		}
	}
	for _, event := range withReason(d.podEvents(s.pod), podReasons[s.stage]...) {
		st, stage := mentioned(s.blocked, event.Message), s.stage
		for _, volume := range s.pod.Spec.Volumes {
			if (volume.CSI != nil || volume.VolumeSource == corev1.VolumeSource{}) && strings.Contains(event.Message, `for volume "`+volume.Name+`"`) {
				st = inline(volume)
			}
		}
		if strings.HasPrefix(event.Message, "Multi-Attach") && st != nil && d.released(st, s.pod) {
			continue
		}
		if stage == catalogue.Attach && event.Reason != "FailedAttachVolume" {
			stage = catalogue.Mount
		}
		messages = append(messages, d.messagesOf(stage, st, []*corev1.Event{event})...)
	}
	slices.SortStableFunc(messages, func(a, b message) int { return b.at.Compare(a.at) })
	// The scheduler only passes on what went wrong elsewhere, so it comes last.
	if says := d.schedulerWords(s.pod); says != "" {
		messages = append(messages, d.newMessage(catalogue.Schedule, nil, says, "the scheduler says: "+says, time.Time{}))
	}
	return messages
}

// inline stands in for a pod's volume that has no claim, to carry the name of its driver if it has one.
func inline(volume corev1.Volume) *model.Storage {
	pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: volume.Name}}
	if volume.CSI != nil {
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: volume.CSI.Driver}
	}
	return &model.Storage{PV: pv}
}

// released reports whether the volume is known to have no attachment but for the pod's node.
func (d *diagnosis) released(st *model.Storage, pod *model.Pod) bool {
	if st.AttachmentOn(pod.Spec.NodeName) != nil {
		return len(st.Attachments) == 1
	}
	return len(st.Attachments) == 0 && !d.Snapshot.Partial["VolumeAttachment"]
}

// mentioned returns the volume that a pod's event is about, or nil.
func mentioned(all []*model.Storage, said string) *model.Storage {
	for _, st := range all {
		if st.PVName != "" && strings.Contains(said, `"`+st.PVName+`"`) {
			return st
		}
	}
	if len(all) == 1 {
		return all[0]
	}
	return nil
}

// decisive returns the newest message that the catalogue knows at one of the tiers and that still holds, or nil.
func (s *stuck) decisive(tiers ...catalogue.Tier) *message {
	var latest *message
	for i := range s.messages {
		m := &s.messages[i]
		if m.entry != nil && slices.Contains(tiers, m.entry.Tier) && (latest == nil || m.outlasts(latest)) {
			return m
		}
		if latest == nil && m.warning && !m.givesUp() && (m.entry == nil || m.entry.Tier != catalogue.Vague) {
			latest = m
		}
	}
	return nil
}

func (m *message) outlasts(later *message) bool {
	return m.volume() != later.volume() || !m.entry.Passing && later.at.Sub(m.at) <= superseded
}

func (m *message) volume() string {
	if m.storage == nil || m.storage.PV == nil {
		return cmp.Or(m.storage, &model.Storage{}).ClaimName.Name
	}
	return m.storage.PV.Name
}

// failure returns the newest error that says more than that somebody has waited, or nil.
func (s *stuck) failure() *message {
	if i := slices.IndexFunc(s.messages, func(m message) bool { return m.warning && !m.givesUp() && m.stage != catalogue.Schedule }); i >= 0 {
		return &s.messages[i]
	}
	return nil
}

func (s *stuck) said(phrase string) bool {
	return slices.ContainsFunc(s.messages, func(m message) bool { return strings.Contains(m.text, phrase) })
}

// quotes are the few newest messages.
func (s *stuck) quotes() []string {
	var lines []string
	for _, m := range s.messages[:min(len(s.messages), 3)] {
		lines = append(lines, m.quote)
	}
	return lines
}

func (d *diagnosis) specificMessage(s *stuck) bool {
	m := s.decisive(catalogue.Specific)
	return m != nil && d.blame(s, d.causeIn(s, m))
}

func (d *diagnosis) genericMessage(s *stuck) bool {
	m := cmp.Or(s.decisive(catalogue.Generic), s.decisive(catalogue.Vague))
	if m == nil || m.stage == catalogue.Schedule && s.failure() != nil || m.entry.Passing && d.Age(s.since) < longWait ||
		slices.ContainsFunc(s.blocked, func(st *model.Storage) bool { return d.shuttingDown(st) != nil }) {
		return false
	}
	return d.blame(s, d.causeIn(s, m))
}

// stageCodes are the stages whose findings have one code, whatever the cause.
var stageCodes = map[catalogue.Stage]report.Code{
	catalogue.Resize: report.ResizeStuck, catalogue.Detach: report.DetachStuck, catalogue.Delete: report.DeletionStuck,
}

func (d *diagnosis) causeIn(s *stuck, m *message) cause {
	node := "its node"
	if s.node() != nil {
		node = "node " + s.node().Name
	}
	fill := strings.NewReplacer("{node}", node, "{driver}", d.theDriver(m.storage)).Replace
	c := cause{
		code: cmp.Or(stageCodes[s.stage], m.entry.Code), what: fill(m.entry.Cause), remedy: fill(m.entry.Remedy),
		evidence: []string{m.quote}, passing: m.entry.Passing,
	}
	if m.storage != nil {
		c.storage = []*model.Storage{m.storage}
	}
	// A generic entry names only the kind of cause, and the driver's last words the rest.
	if m.entry.Tier == catalogue.Generic && m.stage != catalogue.Schedule && m.warning && !m.entry.Passing {
		c.what += " (" + gist(m.text) + ")"
	}
	return c
}

// gist is the end of a message, where each layer's wrapping leaves the original error.
func gist(said string) string {
	const longest = 200
	for _, wrapper := range []string{`" : `, "desc = ", "Output: "} {
		if i := strings.LastIndex(said, wrapper); i >= 0 && strings.TrimSpace(said[i+len(wrapper):]) != "" {
			said = said[i+len(wrapper):]
		}
	}
	words := []rune(strings.TrimRight(strings.Join(strings.Fields(said), " "), "."))
	if len(words) > longest {
		return "..." + string(words[len(words)-longest:])
	}
	return string(words)
}

// The scheduler goes on about evicting other pods, which is seldom the point.
var afterthoughts = regexp.MustCompile(` (no new claims to deallocate|preemption:).*`)

// schedulerWords is the scheduler's last complaint about a pod that has no node, if any.
func (d *diagnosis) schedulerWords(pod *model.Pod) string {
	if pod.Node != nil {
		return ""
	}
	says := state.PodCondition(pod.Pod, corev1.PodScheduled).Message
	if events := withReason(d.podEvents(pod), "FailedScheduling"); says == "" && len(events) > 0 {
		says = events[0].Message
	}
	return afterthoughts.ReplaceAllString(says, "")
}
