package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	claimProtection  = "kubernetes.io/pvc-protection"
	volumeProtection = "kubernetes.io/pv-protection"
	// slowDeletion allows for a detach, and then the deletion of a large disk.
	slowDeletion = 10 * time.Minute
)

// stuckDeletions covers claims and PVs that do not go.
func (d *diagnosis) stuckDeletions() {
	for _, st := range d.Storage().All {
		s := &stuck{stage: catalogue.Delete, storage: []*model.Storage{st}, blocked: []*model.Storage{st}}
		switch {
		case st.Claim != nil && st.Claim.DeletionTimestamp != nil:
			s.object, s.since = findings.ClaimObject(st), st.Claim.DeletionTimestamp.Time
			if !d.named[s.object] && d.Age(s.since) >= longWait {
				d.claimStays(s, st)
			}
		case st.PV != nil && model.VolumeLeaving(st.PV):
			s.object, s.since = volumeObject(st.PVName), cmp.Or(st.PV.DeletionTimestamp, st.PV.Status.LastPhaseTransitionTime, &metav1.Time{}).Time
			if !d.named[s.object] {
				d.volumeStays(s, st)
			}
		}
	}
}

func (d *diagnosis) claimStays(s *stuck, st *model.Storage) {
	c := cause{code: report.DeletionStuck, evidence: []string{fmt.Sprintf("claim %s was deleted %s ago", st.ClaimName, d.Age(s.since)) + keptBy(st.Claim.Finalizers)}}
	// A pod that has ended still counts, for as long as its object exists.
	pods := those(st.Pods, func(pod *model.Pod) bool { return pod.Node != nil })
	others := those(st.Claim.Finalizers, func(name string) bool { return name != claimProtection })
	switch {
	case len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *model.Pod) bool {
		return pod.DeletionTimestamp == nil || d.Age(pod.DeletionTimestamp.Time) >= longWait
	}):
		return // they are shutting down
	case len(pods) > 0:
		c.what = fmt.Sprintf("pod %s still names it, and even a pod that has ended keeps a claim", findings.PodName(pods[0]))
		c.remedy = "The claim goes as soon as that pod does, and with the reclaim policy Delete its data goes too. To keep the data, set the policy to Retain first. Do not remove the finalizer."
		c.commands = retain(st)
	case slices.ContainsFunc(others, func(name string) bool {
		return strings.Contains(name, "source-protection") || strings.Contains(name, "cloning-protection")
	}):
		c.what = "a snapshot or a clone of it has not finished, and its finalizer keeps the claim"
		c.remedy = "Find the VolumeSnapshot that is not ready, or the Pending claim that has this one as its source, and let it finish or delete it."
	case len(others) > 0:
		c.what = fmt.Sprintf("the finalizer %s keeps it", findings.Few(others))
		c.remedy = "Get the controller that owns the finalizer running, and read its log. Remove it by hand only if that controller is gone for good."
	default:
		c.what = "its protection finalizer stays, so most likely a pod that was not seen still names it, or kube-controller-manager is down"
		c.remedy = "Look under Used By in the claim's description, and check kube-controller-manager. Do not remove the finalizer while a pod has the volume."
		c.commands = [][]string{kubectl("describe", s.object)}
	}
	d.blame(s, c)
}

func (d *diagnosis) volumeStays(s *stuck, st *model.Storage) {
	pv := st.PV
	s.messages = d.messagesOf(s.stage, st, d.eventsOf(s.object, pv.UID))
	if said := pv.Status.Message; said != "" {
		s.messages = append(s.messages, d.newMessage(s.stage, st, said, "its status says: "+said, time.Time{}))
	}
	// Before Kubernetes 1.29 a PV does not say when it was released.
	if s.since.IsZero() && s.failure() == nil || !s.since.IsZero() && d.Age(s.since) < longWait {
		return
	}
	var c cause
	others := those(pv.Finalizers, func(name string) bool { return name != volumeProtection })
	switch m := cmp.Or(s.decisive(catalogue.Specific), s.decisive(catalogue.Generic)); {
	case pv.Status.Phase == corev1.VolumeBound:
		c.what = fmt.Sprintf("it is still bound to claim %s, and goes only when that does", st.ClaimName)
		c.remedy = "It works as before until then. If the deletion was a mistake, set its reclaim policy to Retain so that the disk outlives it. Do not remove the finalizer."
		c.commands = retain(st)
	case len(st.Attachments) > 0:
		c.what = "it still has an attachment for node " + st.Attachments[0].Spec.NodeName
		c.remedy = "Make sure that the volume is not mounted there, then delete the VolumeAttachment so that the driver detaches it. " + keepTheFinalizer
	case m != nil:
		c = d.causeIn(s, m)
	case s.failure() != nil:
		c.what = fmt.Sprintf("%s fails to delete the disk (%s)", d.theDriver(st), gist(s.failure().text))
		c.remedy = "The log of the driver's provisioner has more. Removing the volume's finalizers would leave the disk behind."
	case d.Age(s.since) < slowDeletion:
		return
	default:
		var found bool
		if c, found = d.silentController(d.driverOf(st), state.Provisioner, false); found {
			break
		}
		c.what = "no provisioner deletes its disk, so most likely the one that made it is gone or not running"
		c.remedy = "Get that provisioner running. Otherwise delete the disk in the storage system once you are sure that nobody needs its data, and then the PersistentVolume."
		if len(others) > 0 {
			c.what = fmt.Sprintf("the finalizer %s keeps it, so most likely the controller that owns that is gone or not running", findings.Few(others))
			c.remedy = "Get that controller running. If it is gone for good, remove the finalizer; the disk then stays behind in the storage system."
		}
	}
	c.code = report.DeletionStuck
	c.evidence = append([]string{fmt.Sprintf("volume %s is %s, with the reclaim policy %s%s", pv.Name, pv.Status.Phase, pv.Spec.PersistentVolumeReclaimPolicy, keptBy(pv.Finalizers))}, append(c.evidence, s.quotes()...)...)
	d.blame(s, c)
}
