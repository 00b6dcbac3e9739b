package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

const keepTheFinalizer = "Do not remove the attachment's finalizer while the disk may be attached."

// refineDetaches gives the cause of a stuck detach that has no repair, where the driver's error shows it.
func (d *diagnosis) refineDetaches() {
	for _, f := range d.findings {
		if f.Code != report.DetachStuck || f.HasRepair || f.Superseded {
			continue
		}
		st := d.Storage().ByAttachment[f.Objects[0].Name]
		if st == nil || f.Objects[0].Kind != "VolumeAttachment" {
			continue
		}
		a := st.Attachments[slices.IndexFunc(st.Attachments, func(a *storagev1.VolumeAttachment) bool { return a.Name == f.Objects[0].Name })]
		s := d.detachOf(st, a)
		// Where the machine or the disk is said to be gone, the cloud's view has the last word.
		if m := s.decisive(catalogue.Specific); m != nil && m.entry.Code != report.VolumeGone && m.entry.Code != report.AttachmentRecordWrong {
			c := d.causeIn(s, m)
			f.Says("A detach from node %s does not finish: %s.", a.Spec.NodeName, c.what)
			f.Remedy = c.remedy + " " + keepTheFinalizer
		}
	}
}

func (d *diagnosis) detachOf(st *model.Storage, a *storagev1.VolumeAttachment) *stuck {
	s := &stuck{object: findings.Object("VolumeAttachment", a), stage: catalogue.Detach, storage: []*model.Storage{st}, blocked: []*model.Storage{st}}
	s.podDown = slices.ContainsFunc(st.Pods, (*model.Pod).Waiting)
	said, since := model.Failure(a)
	if s.since = cmp.Or(a.DeletionTimestamp, &metav1.Time{Time: since}).Time; said != "" {
		s.messages = []message{d.newMessage(s.stage, st, said, fmt.Sprintf("the driver says for node %s: %s", a.Spec.NodeName, said), d.Snapshot.Time)}
	}
	return s
}

// stuckDetaches covers the drivers whose clouds unmoor does not know.
func (d *diagnosis) stuckDetaches() {
	overdue := those(d.Snapshot.Attachments, func(a *storagev1.VolumeAttachment) bool {
		if a.DeletionTimestamp == nil || len(a.Finalizers) == 0 || d.CloudOf(a.Spec.Attacher) != "" || d.named[findings.Object("VolumeAttachment", a)] {
			return false
		}
		age := d.Age(a.DeletionTimestamp.Time)
		return age >= longWait || a.Status.DetachError != nil && (age >= usualWait || d.Snapshot.FromFiles)
	})
	slices.SortFunc(overdue, func(a, b *storagev1.VolumeAttachment) int { return cmp.Compare(a.Name, b.Name) })
	for _, a := range overdue {
		st, node := cmp.Or(d.Storage().ByAttachment[a.Name], &model.Storage{}), d.Node(a.Spec.NodeName)
		s := d.detachOf(st, a)
		c := cause{code: report.DetachStuck, remedy: "The log of the driver's controller has more."}
		if m := cmp.Or(s.decisive(catalogue.Specific, catalogue.Generic), s.decisive(catalogue.Vague)); m != nil {
			c = d.causeIn(s, m)
		} else if down, found := d.silentController(a.Spec.Attacher, state.Attacher, false); found {
			c = down
		} else if d.down(node) {
			c.what = fmt.Sprintf("node %s is down, and driver %s does not take the volume from it", node.Name, a.Spec.Attacher)
			c.remedy = "Bring the node back, or make sure that its machine is off and detach the volume in the storage system."
		} else if m := s.failure(); m != nil {
			c.what = fmt.Sprintf("driver %s fails to take it from node %s (%s)", a.Spec.Attacher, node.Name, gist(m.text))
		} else {
			c.what = fmt.Sprintf("driver %s does not answer for node %s, so most likely its controller is not running or cannot reach its storage", a.Spec.Attacher, node.Name)
		}
		c.remedy += " " + keepTheFinalizer
		c.evidence = append([]string{fmt.Sprintf("the attachment for node %s was deleted %s ago", node.Name, d.Age(s.since))}, append(c.evidence, s.quotes()...)...)
		d.findingFor(s, c).AboutPods(those(st.Pods, (*model.Pod).Waiting)...)
	}
}
