package diagnose

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

var (
	blamesStorage = regexp.MustCompile(`(?i)persistent ?volume|free storage|volume node affinity|volume zone|binding volumes`)
	// volumeAffinity is the scheduler's count of the nodes that a bound volume rules out, which is normal.
	volumeAffinity = regexp.MustCompile(`(, )?\d+ node\(s\) (had volume node affinity conflict|didn't match PersistentVolume's node affinity)`)
)

// unschedulable covers a pod that fits no node for a reason other than its storage's failure.
func (d *diagnosis) unschedulable(s *stuck) bool {
	if s.pod == nil || s.pod.Node != nil {
		return false
	}
	says := d.schedulerWords(s.pod)
	if state.PodCondition(s.pod.Pod, corev1.PodScheduled).Reason != corev1.PodReasonUnschedulable && !strings.HasPrefix(says, "0/") {
		return false
	}
	m := d.misfitOf(s)
	// Among some of the nodes, a misfit is only a hint.
	if seen := len(d.Snapshot.Nodes); d.Snapshot.Partial["Node"] && !strings.HasPrefix(says, fmt.Sprintf("0/%d ", seen)) && m.Cause != "" && !m.Anywhere {
		m = Misfit{Evidence: fmt.Sprintf("going by the %s seen here, %s", text.Count(seen, "node"), m.Cause)}
	}
	// What is left is why the nodes that the volumes allow will not do.
	rest := volumeAffinity.ReplaceAllString(says, "")
	_, reasons, _ := strings.Cut(rest, ":")
	reasons = strings.Trim(reasons, " ,.")
	if m.Cause == "" && (blamesStorage.MatchString(rest) || rest != says && reasons == "") {
		return false
	}
	severity := onceSettled(d.Age(s.since), report.Critical)
	if severity == report.Info && (m.Lasting || d.Snapshot.FromFiles) {
		severity = report.Warning
	}
	var f *findings.Draft
	switch {
	case m.Cause == "" && strings.Contains(says, "max volume count"):
		f = d.allSlotsTaken(s.pod, m.Left, severity)
	case m.Cause == "" && rest != says:
		m.Cause = fmt.Sprintf("its volume's node affinity rules some nodes out, and it does not fit the rest (%s)", reasons)
		if len(m.Left) > 0 && !slices.ContainsFunc(s.storage, func(st *model.Storage) bool {
			return st.PVName == "" && st.Claim == nil || st.PVName != "" && st.PV == nil
		}) {
			m.Cause = fmt.Sprintf("its volume ties it to %s, where it does not fit (%s)", findings.Few(names(m.Left)), reasons)
		}
		m.Remedy = "Make room on the nodes that the volume's affinity allows, or add one in its zone. Nodes elsewhere cannot help, since a disk cannot leave its zone, nor a local volume its node."
		fallthrough
	default:
		f = d.fitsNowhere(s, m, says, severity)
	}
	if f.AboutStorage(s.storage...); f.Since.IsZero() {
		f.Since = s.since
	}
	return true
}

func (d *diagnosis) fitsNowhere(s *stuck, m Misfit, says string, severity report.Severity) *findings.Draft {
	selector := describeLabels(s.pod.Spec.NodeSelector)
	f, first := d.sharedFinding(report.PodUnschedulable, cmp.Or(m.Cause, says+selector), severity, s.object)
	f.Says("%s cannot be scheduled: %s.", d.share(f, s.object), cmp.Or(m.Cause, "no node meets what it asks for, so its volumes wait"))
	if !first {
		return f
	}
	f.Remedy = cmp.Or(m.Remedy, "Add a node that meets what the scheduler asks for, or ask for less.")
	if f.Shows(m.Evidence); m.Cause == "" && selector != "" {
		f.Shows("its nodeSelector asks for " + selector)
	}
	f.Shows("the scheduler says: " + cmp.Or(says, "the pod is unschedulable"))
	for _, st := range s.storage {
		if st.Unbound() && !blamesStorage.MatchString(says) {
			f.Shows(fmt.Sprintf("storage is not at fault: claim %s gets its volume once the pod has a node", st.ClaimName.Name))
		}
	}
	return f
}

// misfitOf works each set of demands out once, since replicas share theirs.
func (d *diagnosis) misfitOf(s *stuck) Misfit {
	spec := s.pod.Spec
	key := (&corev1.PodSpec{NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations}).String()
	var volumes []*corev1.PersistentVolume
	for _, st := range s.storage {
		if st.PV != nil {
			volumes, key = append(volumes, st.PV), key+st.PV.Spec.NodeAffinity.String()+pinnedTo(st.PV)
		}
	}
	if _, known := d.misfits[key]; !known {
		d.misfits[key] = Fit(d.registered(), &spec, volumes)
	}
	return d.misfits[key]
}
