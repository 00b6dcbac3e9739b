package diagnose

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// stuck is a pod, claim, volume or workload that does not get past a stage.
type stuck struct {
	object report.Object
	// pod is nil unless the object is a pod, or a workload whose template stands in for one.
	pod   *model.Pod
	stage catalogue.Stage
	since time.Time
	// storage is all that the object uses, and blocked the part that is at the stage.
	storage, blocked []*model.Storage
	// messages are what was said about the stage, newest first.
	messages []message
	podDown  bool
	// manifest means that the object is judged by its spec alone.
	manifest bool
}

// node is nil unless this is a pod that has one.
func (s *stuck) node() *model.Node {
	if s.pod == nil {
		return nil
	}
	return s.pod.Node
}

// waitingPods sees to it that no pod is stuck on a volume without a finding.
func (d *diagnosis) waitingPods() {
	for _, pod := range d.Pods {
		if !pod.Waiting() || pod.Node != nil && d.pastMounting(pod) {
			continue
		}
		if s := d.waitOf(pod); !d.named[s.object] {
			d.apply(waitRules, s)
		} else if pod.Node == nil && d.misfitOf(s).Lasting {
			// The pod would still fit nowhere once the other finding is dealt with.
			d.unschedulable(s)
		}
	}
}

// pendingClaims covers the claims that wait with no pod.
func (d *diagnosis) pendingClaims() {
	for _, st := range d.Storage().All {
		if st.Claim == nil || st.Claim.Status.Phase == corev1.ClaimBound || st.Claim.DeletionTimestamp != nil || len(st.Users()) > 0 || d.named[findings.ClaimObject(st)] {
			continue
		}
		s := &stuck{object: findings.ClaimObject(st), stage: catalogue.Provision, since: st.Claim.CreationTimestamp.Time, storage: []*model.Storage{st}}
		s.blocked, s.messages = s.storage, d.messagesOf(s.stage, st, d.claimEvents(st))
		if s.manifest = st.Claim.Status.Phase == "" && len(s.messages) == 0; s.manifest {
			d.apply(manifestRules, s)
		} else if !d.awaitsConsumer(st) {
			d.apply(waitRules, s)
		}
	}
}

// awaitsConsumer reports whether the claim rightly waits for a pod to be given a node.
func (d *diagnosis) awaitsConsumer(st *model.Storage) bool {
	if !st.Unbound() || st.Claim.Annotations[state.SelectedNodeAnnotation] != "" {
		return false
	}
	if class := d.classOf(st); class != nil {
		return class.VolumeBindingMode != nil && *class.VolumeBindingMode == storagev1.VolumeBindingWaitForFirstConsumer
	}
	events := d.claimEvents(st)
	return len(events) > 0 && strings.HasPrefix(events[0].Reason, "WaitFor")
}

func (d *diagnosis) pastMounting(pod *model.Pod) bool {
	return slices.ContainsFunc(d.podEvents(pod), func(event *corev1.Event) bool {
		return state.PastMounting(event) && !state.LastSeen(event).Before(pod.WaitingSince())
	})
}

// waitOf finds the first stage that one of the pod's volumes has not passed.
func (d *diagnosis) waitOf(pod *model.Pod) *stuck {
	s := &stuck{object: findings.PodObject(pod), pod: pod, since: pod.WaitingSince(), storage: d.Storage().ByPod[pod], podDown: true}
	for _, st := range s.storage {
		if a := st.AttachmentOn(pod.Spec.NodeName); a != nil && a.CreationTimestamp.After(s.since) {
			s.since = a.CreationTimestamp.Time
		}
	}
	// Of a claim that was not seen, the scheduler may say that it is unbound.
	says := d.schedulerWords(pod)
	unbound := strings.Contains(says, "unbound") || strings.Contains(says, "binding volumes")
	if s.blocked = those(s.storage, func(st *model.Storage) bool { return d.lacksVolume(st) || unbound && st.Claim == nil && st.PV == nil }); len(s.blocked) > 0 {
		s.stage = catalogue.Provision
	} else if pod.Node == nil {
		s.stage, s.blocked = catalogue.Schedule, s.storage
	} else if s.blocked = those(s.storage, func(st *model.Storage) bool { return d.unattached(st, pod) }); len(s.blocked) > 0 {
		s.stage = catalogue.Attach
	} else {
		s.stage, s.blocked = catalogue.Mount, s.storage
	}
	s.messages = d.podMessages(s)
	return s
}

func (d *diagnosis) lacksVolume(st *model.Storage) bool {
	if st.Claim == nil {
		return st.ClaimName.Name != "" && !d.Snapshot.Partial["PersistentVolumeClaim"]
	}
	return st.PVName == "" || st.Claim.Status.Phase == corev1.ClaimPending || st.Claim.Status.Phase == corev1.ClaimLost
}

func (d *diagnosis) unattached(st *model.Storage, pod *model.Pod) bool {
	if a := st.AttachmentOn(pod.Spec.NodeName); a != nil {
		return !a.Status.Attached || a.DeletionTimestamp != nil
	}
	if len(st.Attachments) > 0 && st.OneNodeOnly() || !d.Snapshot.Partial["VolumeAttachment"] && d.needsAttach(st) {
		return true
	}
	// The attachments may not have been saved, so go by the last word on attaching.
	for _, event := range d.podEvents(pod) {
		switch event.Reason {
		case "SuccessfulAttachVolume":
			return false
		case "FailedAttachVolume":
			return true
		case "FailedMount":
			if strings.HasPrefix(event.Message, "MountVolume.") {
				return false
			}
		}
	}
	return false
}

func those[T any](all []T, keep func(T) bool) (kept []T) {
	for _, each := range all {
		if keep(each) {
			kept = append(kept, each)
		}
	}
	return kept
}
