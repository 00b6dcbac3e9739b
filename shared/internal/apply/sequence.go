package apply

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/report"
)

// sequence is steps that run in order, with what one leaves for the next.
type sequence struct {
	*execution
	// lock is the detach lock that this sequence has written and not removed.
	lock *coordinationv1.Lease
	// driverHadTurn means that no later step has to wait for the driver again.
	driverHadTurn bool
	// attachShowsBy is the earliest safety.AttachShowsBy of the reads so far.
	attachShowsBy time.Time
	// hindered means that the driver alone did not free the disk.
	hindered bool
	// detached means that the cloud has accepted this sequence's detach.
	detached bool
	// detachStuck means that a plain detach has been stuck for long enough to force it.
	detachStuck bool
}

var actions = map[report.ActionType]func(*sequence, context.Context, plan.Step) error{
	report.TaintNode:         (*sequence).taint,
	report.UntaintNode:       (*sequence).untaint,
	report.CreatePlaceholder: (*sequence).createPlaceholder,
	report.DeletePlaceholder: (*sequence).deletePlaceholder,
	report.DeletePod:         (*sequence).deletePod,
	report.DeleteAttachment:  (*sequence).deleteAttachment,
	report.DetachDisk:        (*sequence).detach,
	report.ForceDetachDisk:   (*sequence).detach,
	report.RemoveFinalizer:   (*sequence).removeFinalizer,
	report.RetryAttach:       (*sequence).retryAttach,
	report.Reattach:          (*sequence).reattach,
	report.UnpinClaim:        (*sequence).unpinClaim,
	report.PowerOffMachine:   (*sequence).powerOff,
	report.PowerOnMachine:    (*sequence).powerOn,
	report.CloseFence:        (*sequence).closeFence,
	report.NoteHolder:        (*sequence).noteHolder,
	report.ForgetHolder:      (*sequence).forgetHolder,
	report.RemoveAnnotation:  (*sequence).removeAnnotation,
	report.RemoveLabel:       (*sequence).removeLabel,
	report.RemoveDetachClaim: (*sequence).removeExpiredLock,
	report.DeleteRecord:      (*sequence).deleteRecord,
}

// take returns nil or underWay for a write that was made, a safety.Refusal for one
// that was not, and any other error for one that failed.
func (s *sequence) take(ctx context.Context, step plan.Step) error {
	action, known := actions[step.Type]
	if !known {
		return fmt.Errorf("no step is called %s", step.Type)
	}
	return action(s, ctx, step)
}
