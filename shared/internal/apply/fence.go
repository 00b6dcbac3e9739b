package apply

import (
	"context"
	"errors"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// stopWatch is how long a machine is watched as it stops. The slowest cloud takes two minutes.
const stopWatch = 130 * time.Second

// powerOff stores the intent, sends the one request, and watches for its effect. No
// reply counts as proof: the repair that follows reads the machine for itself.
func (s *sequence) powerOff(ctx context.Context, step plan.Step) error {
	before, record := step.Fence.Before, *step.Fence.After
	record.Since = s.cluster.Clock().Latest()
	if err := s.storeFence(ctx, safety.OpenFence, before, &record); err != nil {
		return err
	}
	sent := false
	err := s.session.Pass(ctx, step, func(_ context.Context, permit gate.Permit) error {
		replying, cancel := context.WithTimeout(ctx, safety.ReplyTimeout)
		defer cancel()
		err := permit.PowerOff(replying, step.Power)
		sent = !errors.Is(err, providers.ErrNotDone)
		return err
	})
	switch {
	case !sent:
		// An intent that stayed would block every other fence, and be resumed.
		s.noteFence(ctx, &record, before)
		return laterIfBusy(err)
	case err != nil:
		return err // the request may still arrive, so the intent stands
	}
	s.advanceFence(ctx, &record, state.FenceSent)
	var machine providers.Machine
	err = whileWaiting(ctx, cloudPoll, stopWatch, func() error {
		inventory, _ := s.session.ReadCloud(ctx, record.Cloud, providers.Query{Machines: []providers.MachineID{record.Machine}})
		if machine = inventory.Machines[record.Machine]; !safety.LooksDead(machine) && !record.ReplacedBy(machine) {
			return safety.Wait.Because("the machine is not off yet")
		}
		return nil
	})
	// Only a pass can weigh a "not found".
	if err != nil || machine.State == providers.NotFound {
		return underWay("the cloud has accepted it, and does not show the machine off yet")
	}
	s.advanceFence(ctx, &record, state.FenceOff)
	return nil
}

func laterIfBusy(err error) error {
	if errors.Is(err, providers.ErrBusy) {
		return safety.RetryLater.Because("%v", err)
	}
	return err
}

func (s *sequence) powerOn(ctx context.Context, step plan.Step) error {
	return whileWaiting(ctx, cloudPoll, safety.PendingWait, func() error {
		err := s.session.Pass(ctx, step, func(_ context.Context, permit gate.Permit) error {
			replying, cancel := context.WithTimeout(ctx, safety.ReplyTimeout)
			defer cancel()
			return permit.PowerOn(replying, step.Power)
		})
		if errors.Is(err, providers.ErrBusy) {
			return safety.Wait.Because("%v", err)
		}
		return err
	})
}

// closeFence outlives a cancelled invocation. If the record stayed open after a
// power-on, the next pass would take the running machine for somebody else's doing.
func (s *sequence) closeFence(ctx context.Context, step plan.Step) error {
	ctx, cancel := lastWrite(ctx)
	defer cancel()
	return s.storeFence(ctx, step.Type, step.Fence.Before, step.Fence.After)
}

func (s *sequence) advanceFence(ctx context.Context, record *state.Fence, phase state.FencePhase) {
	next := *record
	if next.Phase = phase; s.noteFence(ctx, record, &next) {
		*record = next
	}
}

// noteFence cannot fail a fence: a record that lags only makes a later pass more careful.
func (s *sequence) noteFence(ctx context.Context, before, after *state.Fence) bool {
	ctx, cancel := lastWrite(ctx)
	defer cancel()
	err := s.storeFence(ctx, safety.UpdateFence, before, after)
	if err != nil {
		s.log.Warn("the record of a fence is not up to date", "node", before.Node, "error", err)
	}
	return err == nil
}

// storeFence replaces a node's record, if that is still as it was seen. Either may be
// nil. The Lease's version makes the check and the write one step for all invocations.
func (s *sequence) storeFence(ctx context.Context, as report.ActionType, before, after *state.Fence) error {
	node := s.finding.Objects[0].Name
	raced := func(err error) bool {
		return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || errors.Is(err, kube.ErrGone)
	}
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		lease, err := s.cluster.OwnLeases().Get(ctx, wellknown.FenceLease)
		if err != nil {
			return err
		}
		all, err := state.FencesFrom(lease)
		if err != nil {
			return err
		}
		if now := all.Of(node); (now == nil) != (before == nil) || now != nil && !now.Since.Equal(before.Since) {
			return safety.Replan.Because("another invocation has taken up the fence of node %s", node)
		}
		if other := all.OpenBeside(node); other != nil && as == safety.OpenFence && after.Request == "" {
			return safety.Replan.Because("node %s is being fenced, and only one is at a time", other.Node)
		}
		if all = all.Without(node); after != nil {
			all = append(all, *after)
		}
		return s.session.Pass(ctx, plan.Step{Type: as}, func(ctx context.Context, permit gate.Permit) error {
			return writeFences(ctx, permit.Kube.OwnLeases(), lease, all)
		})
	})
}

func writeFences(ctx context.Context, leases kube.Resource[coordinationv1.Lease], seen *coordinationv1.Lease, all state.Fences) (err error) {
	annotations := map[string]string{wellknown.FencesAnnotation: all.String()}
	switch {
	case seen == nil:
		_, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: wellknown.Namespace, Name: wellknown.FenceLease, Annotations: annotations}})
	case len(all) == 0:
		err = leases.DeleteVersion(ctx, seen)
	default:
		_, err = leases.Patch(ctx, seen, kube.Fields{"metadata": kube.Fields{"annotations": annotations}})
	}
	return err
}
