// Package kubelet simulates the parts of a kubelet and a CSI node plugin that
// decide whether a volume may move. It runs no containers.
package kubelet

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

const (
	defaultLeaseDuration = 40 * time.Second
	// tick is how soon a kubelet notices its machine's power, or tries again.
	tick = 200 * time.Millisecond
)

// Config is what a kubelet knows of itself.
type Config struct {
	Name       string
	ProviderID string
	// NodeID is what the CSI node plugin registers.
	NodeID string
	Labels map[string]string
	Taints []corev1.Taint
	// VolumeSlots is the limit that CSINode advertises; zero is none.
	VolumeSlots int32
	Machine     cloud.Machine
	Driver      *csi.Driver
	// ClockSkew is how far the machine's clock is ahead; behind, if negative.
	ClockSkew time.Duration
	// LeaseDuration is 40 s unless set. The Lease is renewed each quarter of it.
	LeaseDuration time.Duration
	Delays        Delays
}

// Kubelet works while its machine runs and it is not cut off.
type Kubelet struct {
	config Config
	view   *View
	woken  chan struct{}
	cutOff atomic.Bool
	// started holds the UIDs of the pods whose containers run.
	started sync.Map

	// mu is held while the kubelet talks to the API server.
	mu                    sync.Mutex
	registered, hasPlugin bool
	lease                 *coordinationv1.Lease
	next                  schedule
	booted, nextStatus    time.Time
	unsettled             bool
	mounts                map[corev1.UniqueVolumeName]int64
	failures              map[corev1.UniqueVolumeName]*failure
	// heard has the stretches of time in which the kubelet renewed its Lease.
	heard []stretch
}

// stretch has no end while it lasts.
type stretch struct{ from, until time.Time }

// New adds a kubelet to the view.
func New(view *View, config Config) *Kubelet {
	config.LeaseDuration = cmp.Or(config.LeaseDuration, defaultLeaseDuration)
	k := &Kubelet{
		config: config, view: view, woken: make(chan struct{}, 1),
		mounts: map[corev1.UniqueVolumeName]int64{}, failures: map[corev1.UniqueVolumeName]*failure{},
	}
	view.mu.Lock()
	defer view.mu.Unlock()
	view.kubelets[config.Name] = append(view.kubelets[config.Name], k)
	return k
}

// Run works until ctx ends.
func (k *Kubelet) Run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for changed := true; ; {
		k.step(ctx, changed)
		select {
		case <-ctx.Done():
			return
		case <-k.woken:
			changed = true
		case <-ticker.C:
			changed = false
		}
	}
}

func (k *Kubelet) step(ctx context.Context, changed bool) {
	k.mu.Lock()
	defer k.mu.Unlock()
	// A power cycle may fit between two steps.
	machine, _ := k.config.Driver.Model.Machine(k.config.Machine.Num)
	if !machine.Power.Alive() || machine.Started.After(k.booted) {
		k.forget()
	}
	k.booted = machine.Started
	if !k.Working() {
		k.unsettled = true
		k.setHeard(false)
		return
	}
	if !k.registered {
		if k.register(ctx) != nil {
			return
		}
		k.registered, k.unsettled = true, true
	}
	if !k.hasPlugin && due(k.next.plugin) {
		k.hasPlugin, k.unsettled = k.registerPlugin(ctx) == nil, true
	}
	if due(k.next.lease) && k.renewLease(ctx) == nil {
		k.next.lease = k.nextRenewal()
		k.setHeard(true)
	}
	if changed || k.unsettled {
		k.unsettled = !due(k.next.pods) || k.syncPods(ctx) != nil
	}
}

// nextRenewal has the real kubelet's jitter of up to 4%.
func (k *Kubelet) nextRenewal() time.Time {
	return time.Now().Add(wait.Jitter(k.config.LeaseDuration/4, 0.04))
}

func (k *Kubelet) setHeard(heard bool) {
	switch lasts := len(k.heard) > 0 && k.heard[len(k.heard)-1].until.IsZero(); {
	case heard && !lasts:
		k.heard = append(k.heard, stretch{from: time.Now()})
	case !heard && lasts:
		k.heard[len(k.heard)-1].until = time.Now()
	}
}

// RenewingAt reports whether the kubelet kept its Lease fresh at a past moment.
func (k *Kubelet) RenewingAt(moment time.Time) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.ContainsFunc(k.heard, func(s stretch) bool { return s.from.Before(moment) && (s.until.IsZero() || moment.Before(s.until)) })
}

// LoseNode tells the kubelet that its Node is deleted, and its Lease with it.
func (k *Kubelet) LoseNode() { k.between(func() { k.setHeard(false) }) }

// Registered reports whether the Node and its CSI id are in the cluster.
func (k *Kubelet) Registered() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.registered && k.hasPlugin
}

// errWaiting asks for another look that no watch would prompt.
var errWaiting = errors.New("waiting")

// forget drops what a machine loses with its power.
func (k *Kubelet) forget() {
	k.registered, k.lease, k.next = false, nil, schedule{}
	k.setHeard(false)
	k.started.Clear()
	clear(k.mounts)
	clear(k.failures)
}

func (k *Kubelet) wake() {
	select {
	case k.woken <- struct{}{}:
	default:
	}
}

// between makes a change while no request is in flight, so that nothing that
// the kubelet decided earlier lands afterwards.
func (k *Kubelet) between(change func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	change()
	k.wake()
}

// SetPower changes the machine's power.
func (k *Kubelet) SetPower(power cloud.Power) {
	k.between(func() {
		k.config.Driver.Model.SetPower(k.config.Machine.Num, power)
		if !power.Alive() {
			k.forget()
		}
	})
}

// SetCutOff parts the kubelet from the API server, or joins them again. Its
// containers and mounts stay as they are.
func (k *Kubelet) SetCutOff(cutOff bool) {
	k.between(func() {
		k.cutOff.Store(cutOff)
		k.next.lease = time.Now().Add(k.config.Delays.LeaseAfterPartition)
		k.next.ready = time.Now().Add(k.config.Delays.ReadyAfterPartition)
		if cutOff {
			k.setHeard(false)
		}
	})
}

// Restart makes the kubelet register again, which it does only when it starts.
func (k *Kubelet) Restart() {
	k.between(func() { k.registered, k.lease, k.next = false, nil, schedule{} })
}

// ClockSkew returns how far the machine's clock is ahead.
func (k *Kubelet) ClockSkew() time.Duration { return k.config.ClockSkew }

// now reads the machine's own clock, which dates all that a kubelet writes.
func (k *Kubelet) now() metav1.Time { return metav1.NewTime(time.Now().Add(k.config.ClockSkew)) }

// Power returns the machine's power.
func (k *Kubelet) Power() cloud.Power {
	machine, _ := k.config.Driver.Model.Machine(k.config.Machine.Num)
	return machine.Power
}

// Working reports whether the machine runs and reaches the API server.
func (k *Kubelet) Working() bool { return !k.cutOff.Load() && k.Power() == cloud.Running }

// Runs reports whether a pod's containers run on this machine.
func (k *Kubelet) Runs(pod types.UID) bool {
	_, started := k.started.Load(pod)
	return started && k.Power().Alive()
}
