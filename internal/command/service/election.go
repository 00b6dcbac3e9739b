package service

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/unmoor/unmoor/internal/base/wellknown"
)

// A standby must lead before the dead leader's node has missed a heartbeat.
// Timings this short are affordable because the election only saves cloud
// calls: two leaders at once are safe.
const (
	leaseDuration = 6 * time.Second
	renewDeadline = 5 * time.Second
	retryPeriod   = time.Second
	// A refusal is fatal only at the start: later it can come from an API server
	// that has restarted and not yet read its roles.
	strictFor = 15 * time.Second
	// ElectionTimeout is the timeout for the election's Kubernetes client.
	ElectionTimeout = 10 * time.Second
)

// election is client-go's Lease lock, and remembers who leads and how its last
// request went, which the elector does not tell.
type election struct {
	resourcelock.LeaseLock
	log *slog.Logger
	// refuse ends the run with an error.
	refuse      context.CancelCauseFunc
	strictUntil time.Time

	changed chan struct{}

	mu      sync.Mutex
	leader  string
	lastErr error
}

func newElection(kube kubernetes.Interface, log *slog.Logger) *election {
	host, _ := os.Hostname() // It is only there for people to read.
	return &election{
		log:     log,
		changed: make(chan struct{}, 1),
		lastErr: errors.New("not read yet"),
		LeaseLock: resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: wellknown.Namespace, Name: wellknown.LeaderLease},
			Client:     kube.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: host + "_" + rand.Text()[:8]},
		},
	}
}

// run calls term each time that this replica wins, until ctx ends. A term lasts
// until another replica is seen to lead, and not just while renewals succeed:
// otherwise a slow API server would leave the cluster with no leader at all.
func (e *election) run(ctx context.Context, term func(context.Context)) error {
	// The elector logs each failed attempt; note logs only changes.
	campaign, refuse := context.WithCancelCause(logr.NewContext(ctx, logr.Discard()))
	defer refuse(nil)
	e.refuse, e.strictUntil = refuse, time.Now().Add(strictFor)

	var electing sync.WaitGroup
	defer electing.Wait()
	electing.Go(func() {
		for campaign.Err() == nil {
			leaderelection.RunOrDie(campaign, leaderelection.LeaderElectionConfig{
				Lock: e, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
				Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: func(context.Context) {}, OnStoppedLeading: func() {}},
			})
		}
	})
	for e.await(campaign, true) {
		leading, end := context.WithCancel(logr.NewContext(campaign, logr.FromSlogHandler(e.log.Handler())))
		var working sync.WaitGroup
		working.Go(func() { term(leading) })
		e.await(campaign, false)
		end()
		working.Wait()
	}
	return context.Cause(campaign)
}

// await returns when this replica leads, or when it does not. It is false if ctx ends first.
func (e *election) await(ctx context.Context, leads bool) bool {
	for ctx.Err() == nil {
		e.mu.Lock()
		leader := e.leader
		e.mu.Unlock()
		if (leader == e.Identity()) == leads {
			return true
		}
		select {
		case <-e.changed:
		case <-ctx.Done():
		}
	}
	return false
}

// saw takes the Lease's holder. A released Lease changes nothing until it has a new one.
func (e *election) saw(holder string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if holder == "" || holder == e.leader {
		return
	}
	e.leader = holder
	e.log.Info("leader elected", "leader", holder, "self", holder == e.Identity())
	select {
	case e.changed <- struct{}{}:
	default:
	}
}

func (e *election) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	record, raw, err := e.LeaseLock.Get(ctx)
	if !apierrors.IsNotFound(err) {
		e.note(ctx, err)
	}
	if err == nil {
		e.saw(record.HolderIdentity)
	}
	return record, raw, err
}

func (e *election) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return e.wrote(ctx, record, e.LeaseLock.Create(ctx, record))
}

func (e *election) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return e.wrote(ctx, record, e.LeaseLock.Update(ctx, record))
}

func (e *election) wrote(ctx context.Context, record resourcelock.LeaderElectionRecord, err error) error {
	if e.note(ctx, err); err == nil {
		e.saw(record.HolderIdentity)
	}
	return err
}

func (e *election) note(ctx context.Context, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case ctx.Err() != nil:
	case err == nil, apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		e.lastErr = nil
	case apierrors.IsForbidden(err) && time.Now().Before(e.strictUntil):
		// Standing by for ever would protect nothing.
		e.refuse(fmt.Errorf("elect a leader: %w; grant get, create and update on the Lease %s, or set --leader-elect=false", err, e.Describe()))
	default:
		if e.lastErr == nil {
			e.log.Warn("cannot use the leader's Lease; trying again", "error", err)
		}
		e.lastErr = err
	}
}

func (e *election) ready() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.lastErr != nil {
		return fmt.Errorf("the Lease %s: %w", e.Describe(), e.lastErr)
	}
	return nil
}
