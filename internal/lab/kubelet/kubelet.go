// Package kubelet simulates the parts of a kubelet and a CSI node plugin that
// decide whether a volume may move. It runs no containers.
package kubelet

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/lab/csi"
)

const (
	heartbeat = 10 * time.Second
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
	mu         sync.Mutex
	registered bool
	lease      *coordinationv1.Lease
	nextBeat   time.Time
	unsettled  bool
	mounts     map[corev1.UniqueVolumeName]int64
}

// New adds a kubelet to the view.
func New(view *View, config Config) *Kubelet {
	k := &Kubelet{config: config, view: view, woken: make(chan struct{}, 1), mounts: map[corev1.UniqueVolumeName]int64{}}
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
	if !k.Power().Alive() {
		k.forget()
	}
	if !k.Working() {
		k.unsettled = true
		return
	}
	if !k.registered {
		if k.register(ctx) != nil {
			return
		}
		k.registered, k.unsettled = true, true
	}
	if !time.Now().Before(k.nextBeat) && k.renewLease(ctx) == nil {
		k.nextBeat = time.Now().Add(heartbeat)
	}
	if changed || k.unsettled {
		k.unsettled = k.syncPods(ctx) != nil
	}
}

// errWaiting asks for another look that no watch would prompt.
var errWaiting = errors.New("waiting")

// forget drops what a machine loses with its power.
func (k *Kubelet) forget() {
	k.registered, k.lease, k.nextBeat = false, nil, time.Time{}
	k.started.Clear()
	clear(k.mounts)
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
		k.nextBeat = time.Time{}
	})
}

// Restart makes the kubelet register again, which it does only when it starts.
func (k *Kubelet) Restart() {
	k.between(func() { k.registered, k.lease, k.nextBeat = false, nil, time.Time{} })
}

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
