// Package gate is the only way to a write. It alone holds the clients that can
// make one, and lends them out, for seconds, once fresh reads have shown all that
// the write declares in safety.NeedsOf.
package gate

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/batch"
	"github.com/unmoor/unmoor/shared/internal/clouds"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// ErrExpired refuses a write whose permit ran out before it was made.
var ErrExpired = safety.RetryLater.Because("the API server or the cloud answered too slowly for the answer to be acted on")

// Gate is safe for concurrent use.
type Gate struct {
	kube   kube.Client
	clouds clouds.Set
	pause  batch.Group[struct{}, state.Settings]
}

// New does no I/O.
func New(client kube.Client, set clouds.Set) *Gate {
	g := &Gate{kube: client, clouds: set}
	g.pause.Read = func(ctx context.Context, _ struct{}) (state.Settings, error) { return client.Settings(ctx) }
	return g
}

// Cluster is for reads, which need no permit.
func (g *Gate) Cluster() kube.ReadOnly { return g.kube.ReadOnly() }

// ReadCloud shares its request with other callers, and fails only if one of the
// query's own ids has no answer.
func (g *Gate) ReadCloud(ctx context.Context, cloud string, query providers.Query) (providers.Inventory, error) {
	inventory, err := g.clouds[cloud].ReadBatched(ctx, query)
	if err == nil || answers(inventory.Machines, query.Machines) && answers(inventory.Disks, query.Disks) {
		return inventory, nil
	}
	return inventory, fmt.Errorf("cannot read %s: %w", cloud, err)
}

func answers[ID comparable, T any](read map[ID]T, asked []ID) bool {
	for _, id := range asked {
		if _, found := read[id]; !found {
			return false
		}
	}
	return true
}

// Session is the gate for the steps of one repair, which share some of its reads.
type Session struct {
	*Gate
	repair plan.Repair
	marks  marksCheck

	mu       sync.Mutex
	kubelets map[string]*kubeletReader
	// idleSince is when a disk whose operations cannot be listed first looked right.
	idleSince map[providers.DiskID]time.Time
}

// Open starts a session.
func (g *Gate) Open(repair plan.Repair) *Session {
	return &Session{
		Gate: g, repair: repair, marks: marksCheck{done: make(chan struct{})},
		kubelets: map[string]*kubeletReader{}, idleSince: map[providers.DiskID]time.Time{},
	}
}

// Pass calls write if all that the step needs holds now, with a context that ends
// when the evidence is too old. Otherwise it returns a safety.Refusal, or the error of a read.
func (s *Session) Pass(ctx context.Context, step plan.Step, write func(context.Context, Permit) error) error {
	needs := safety.NeedsOf(step.Type)
	if err := s.admit(ctx, step, needs); err != nil {
		return err
	}
	permit := Permit{Kube: s.kube, needs: needs}
	cloud, query := cloudQuery(step, needs)
	if cloud != "" {
		// The permit's life starts before the reads, so it bounds the age of every answer.
		var cancel context.CancelFunc
		permit.cloud = s.clouds[cloud]
		ctx, cancel = context.WithTimeoutCause(ctx, safety.PermitLife(permit.cloud.Traits()), ErrExpired)
		defer cancel()
		permit.expires, _ = ctx.Deadline()
	}
	err := s.gather(ctx, step, needs, query, &permit)
	if err == nil {
		err = s.check(ctx, step, needs, permit.inventory)
	}
	if err == nil && ctx.Err() == nil {
		if err = write(ctx, permit); err == nil || !errors.Is(err, ctx.Err()) && !errors.Is(err, providers.ErrExpired) {
			return err
		}
	}
	if errors.Is(context.Cause(ctx), ErrExpired) || errors.Is(err, providers.ErrExpired) {
		return ErrExpired
	}
	if err == nil {
		return ctx.Err()
	}
	return err
}

// admit makes the checks that do not age within seconds.
func (s *Session) admit(ctx context.Context, step plan.Step, needs safety.Needs) error {
	const aboutDisk = safety.DiskHeld | safety.DiskOff | safety.DiskMissing | safety.NoDetachInFlight
	switch {
	case needs == 0:
		return fmt.Errorf("%s does not declare what it needs, so it is never made", step.Type)
	case needs.Has(safety.NodeDead) && step.Death == nil, needs.Has(aboutDisk) && step.Volume == nil,
		needs.Has(safety.MachineHung|safety.MachineEmpty) && step.Power == nil, needs.Has(safety.MachineEmpty) && step.Fence == nil:
		return fmt.Errorf("%s was planned without the proof that it needs, so it is not made", step.Type)
	case needs.Has(safety.NotPaused|safety.NotSkipped|safety.NoBrake) && s.repair.Hold != "":
		return safety.Replan.Because("%s", s.repair.Hold)
	case needs.Has(safety.NotSkipped):
		return s.marks.run(ctx, s.kube, s.repair.Affected)
	}
	return nil
}

// gather reads the pause, the kubelet's signs of life and the cloud side by side,
// so that a slow one of them costs its time only once.
func (s *Session) gather(ctx context.Context, step plan.Step, needs safety.Needs, query providers.Query, permit *Permit) error {
	reads, ctx := errgroup.WithContext(ctx)
	if needs.Has(safety.NotPaused) {
		reads.Go(func() error {
			settings, err := s.pause.Do(ctx, struct{}{})
			if hold := settings.Hold(); err == nil && hold != "" {
				return safety.Replan.Because("%s", hold)
			}
			return err
		})
	}
	if needs.Has(safety.NodeDead) {
		reads.Go(func() (err error) {
			permit.Node, err = s.StillSilent(ctx, step.Death.Silence)
			return err
		})
	}
	if needs.Has(safety.MachineHung | safety.MachineEmpty) {
		reads.Go(func() (err error) {
			permit.Node, err = s.StillSilent(ctx, step.Power.Silence)
			return err
		})
	}
	if needs.Has(safety.MachineEmpty) {
		reads.Go(func() error { return s.stillFenced(ctx, step.Fence.Before) })
	}
	if permit.cloud != nil {
		reads.Go(func() (err error) {
			permit.inventory, err = s.ReadCloud(ctx, permit.cloud.Traits().Name, query)
			return err
		})
	}
	return reads.Wait()
}
