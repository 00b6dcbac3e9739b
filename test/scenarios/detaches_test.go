package scenarios

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

func diskDeleted(s *stage) {
	s.RunDB()
	s.BreakDetach()
	s.removeDB()
	s.Model.DeleteDisk(s.Volume.Disk.Num)
	s.sweep().found(report.DetachStuck).did(report.RemoveFinalizer).didNot(report.TaintNode)
	s.waitReleased()
}

func volumeDeleted(s *stage) {
	s.RunDB()
	s.BreakDetach()
	s.removeDB()
	core, ctx := s.c.Client.CoreV1(), s.c.Context()
	s.c.Must(core.PersistentVolumeClaims("default").Delete(ctx, s.Volume.Claim, metav1.DeleteOptions{}))
	s.c.Must(core.PersistentVolumes().Delete(ctx, s.Volume.Name, metav1.DeleteOptions{}))
	_, err := core.PersistentVolumes().Patch(ctx, s.Volume.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
	s.c.Must(err)
	s.sweep().found(report.DetachStuck).wroteNothing()

	s.Model.SetHolders(s.Volume.Disk.Num)
	s.sweep().found(report.DetachStuck).did(report.RemoveFinalizer)
	s.waitReleased()
}

// The driver's detach is still queued when its 15 s are over.
func detachQueued(s *stage) {
	s.RunDB()
	disk := s.Volume.Disk.Num
	s.Model.SetStuck(disk, true)
	Stopped.Break(s.World)
	s.afterWrite("pods", s.DB.Name+"-0", func() { time.AfterFunc(25*time.Second, func() { s.Model.SetStuck(disk, false) }) })
	s.sweep().did(Stopped.Actions...)
	s.WaitRecovered()
	s.wantDetaches(0)
}

// The cloud takes unmoor's detach and loses the answer, with two sweeps at work.
func ownDetachQueued(s *stage) {
	s.RunDB()
	DetachFailing.Break(s.World)
	s.Model.SetBehaviour(cloud.Behaviour{DetachTime: 10 * time.Second})
	s.Model.SetFault(cloud.Fault{Failure: cloud.LostReply, WritesOnly: true})
	other := s.c.Launch(s.sweepCommand())
	s.sweepWith(s.sweepCommand())
	other.Finish()
	s.WaitRecovered()
	s.wantDetaches(1)
}

func guestHoldsTheDisk(s *stage) {
	s.RunDB()
	s.Model.SetStuck(s.Volume.Disk.Num, true)
	s.removeDB()
	// The kubelet has let go of the volume, and something else in the guest has not.
	s.Model.Mount(s.Volume.Disk.Num, s.A.Machine.Num)
	s.sweep().found(report.DetachStuck, s.A.Name).wroteNothing()
}

// removeDB deletes the StatefulSet, and waits until the detach has failed.
func (s *stage) removeDB() {
	s.c.Must(s.c.Client.AppsV1().StatefulSets(s.DB.Namespace).Delete(s.c.Context(), s.DB.Name, metav1.DeleteOptions{}))
	s.waitForDetachError()
}

func (s *stage) deleteAttachment(on *lab.Node) {
	s.c.Must(s.c.Client.StorageV1().VolumeAttachments().Delete(s.c.Context(), s.Volume.AttachmentName(on), metav1.DeleteOptions{}))
}

func (s *stage) waitReleased() {
	s.t.Helper()
	s.c.WaitFor("the attachment to go", func() bool { return s.Volume.AttachmentOn(s.A) == nil })
}
