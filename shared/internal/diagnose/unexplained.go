package diagnose

import (
	"fmt"
	"slices"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// wait is what is known of a wait that no rule explains.
type wait struct {
	evidence []string
	// failing means that something has gone wrong; underWay, that an attach or detach is in progress.
	failing, underWay bool
	// excused means that another pod has the volume, and still has time to shut down.
	excused bool
}

func (w *wait) notes(format string, args ...any) {
	w.evidence = append(w.evidence, fmt.Sprintf(format, args...))
}

var awaited = map[catalogue.Stage]struct{ step, lead string }{
	catalogue.Provision: {"be provisioned and bound", "Start from the claim's events. The log of the provisioner in the driver's controller has more."},
	catalogue.Schedule:  {"be accepted by the scheduler", "Start from the scheduler's message."},
	catalogue.Attach:    {"be attached", "Start from its events. The log of the driver's controller has more."},
	catalogue.Mount:     {"be mounted", "Start from its events. The logs of the kubelet and of the driver's node plugin on its node have more."},
}

// unexplained names the stage that is stuck, and quotes what was said about it.
func (d *diagnosis) unexplained(s *stuck) bool {
	if !d.mayWaitForVolume(s) {
		return false
	}
	w := d.examine(s)
	age, severity := d.Age(s.since), report.Info
	switch {
	case !w.excused && (age >= longWait || w.failing && age >= usualWait):
		severity = findings.CriticalIf(s.podDown)
	case age < usualWait && !w.failing && (w.underWay || !d.Snapshot.FromFiles):
		return false
	}
	f := d.found(report.Unexplained, severity, s.object)
	f.Since = s.since
	f.AboutStorage(s.storage...)
	if s.since.IsZero() {
		f.Shows("it is still waiting")
	} else {
		f.Shows(fmt.Sprintf("it has waited for %s", age))
	}
	f.Shows(w.evidence...)
	name, stage := d.share(f, s.object), awaited[s.stage]
	f.Says("%s is stuck waiting for a volume to %s, and no rule names the cause.", name, stage.step)
	f.Remedy = stage.lead
	if s.stage == catalogue.Mount && !slices.ContainsFunc(s.storage, func(st *model.Storage) bool { return st.PV == nil || d.driverOf(st) != "" }) {
		f.Remedy = "Start from its events. The kubelet's log on its node has more."
	}
	if d.cloudUnseen(s) {
		f.Says("%s is stuck waiting for a volume to %s, and Kubernetes' view alone does not name the cause.", name, stage.step)
		f.Remedy = "Run `unmoor diagnose` on the cluster with the cloud's credentials, to see where the disk is."
	}
	if m := s.failure(); m != nil {
		f.Summary += fmt.Sprintf(" The last error is: %s.", gist(m.text))
	}
	if severity == report.Info {
		f.Says("%s is waiting for a volume to %s, though not yet for long enough to be called stuck.", name, stage.step)
		f.Remedy = "Look again in a minute."
		if d.Snapshot.FromFiles && !w.excused {
			f.Shows("ages count from the newest timestamp in the files, so the wait may be longer")
		}
	}
	if len(s.messages) == 0 && !d.Snapshot.Partial["Event"] {
		f.Shows("no event reports an error")
	}
	f.Suggests(kubectl("describe", s.object)...)
	return true
}

func (d *diagnosis) mayWaitForVolume(s *stuck) bool {
	switch {
	case s.pod == nil:
		// With its class and events unseen, the claim may only be waiting for its first pod.
		return s.failure() != nil || s.storage[0].Claim.Annotations[state.ProvisionerAnnotation] != ""
	case s.stage == catalogue.Schedule:
		return blamesStorage.MatchString(d.schedulerWords(s.pod))
	}
	return true
}

// cloudUnseen reports whether a cloud that was not read may know more.
func (d *diagnosis) cloudUnseen(s *stuck) bool {
	return s.node() != nil && slices.ContainsFunc(s.pod.Volumes, func(volume *model.Volume) bool {
		_, read := d.Disk(volume.Disk)
		return !read
	})
}

func (d *diagnosis) examine(s *stuck) (w wait) {
	for _, st := range s.storage {
		if st.Unbound() {
			w.notes("claim %s is not bound", st.ClaimName)
			if node := st.Claim.Annotations[state.SelectedNodeAnnotation]; node != "" {
				w.notes("its volume is to be made for node %s", node)
			}
		}
		for _, a := range st.Attachments {
			w.underWay = true
			if said, _ := model.Failure(a); said != "" {
				w.failing = true
				w.notes("the driver says for node %s: %s", a.Spec.NodeName, said)
			} else if d.Node(a.Spec.NodeName) != s.node() && st.OneNodeOnly() {
				w.notes("the volume still has an attachment for node %s", a.Spec.NodeName)
			}
		}
		if other := d.shuttingDown(st); other != nil {
			w.excused = true
			w.notes("pod %s has the volume, and is shutting down", findings.PodName(other))
		}
	}
	for _, m := range s.messages {
		w.evidence = append(w.evidence, m.quote)
		// Every move of a volume brings a warning or two at its start.
		w.failing = w.failing || m.warning && m.at.Sub(s.since) >= usualWait
	}
	return w
}

// shuttingDown returns a pod that has the volume and is still within its time to stop, or nil.
func (d *diagnosis) shuttingDown(st *model.Storage) *model.Pod {
	for _, pod := range st.Users() {
		if deadline := pod.DeletionTimestamp; deadline != nil && d.Age(deadline.Time) < usualWait {
			return pod
		}
	}
	return nil
}
