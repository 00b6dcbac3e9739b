package sim

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// peculiarity is something about the first node that bears on powering it off.
type peculiarity string

const (
	controlPlane peculiarity = "control plane"
	// localDisks are erased by a stop.
	localDisks peculiarity = "local disks"
	cannotStop peculiarity = "cannot be stopped"
	// inGroup is replaced by its group once it has stopped.
	inGroup peculiarity = "in a group"
	// runsUnmoor is the machine that unmoor itself is on.
	runsUnmoor peculiarity = "runs unmoor"
	skipMarked peculiarity = "marked to be skipped"
)

// groupReacts is how long a group takes to replace a stopped machine.
const groupReacts = 40 * time.Second

func (w *world) is(m *machine, p peculiarity) bool { return w.Peculiar == p && m.node == nodeName(0) }

// labelPeculiar gives a new Node the labels that go with its peculiarity.
func (w *world) labelPeculiar(m *machine, node *corev1.Node) {
	for label, applies := range map[string]bool{
		"node-role.kubernetes.io/control-plane": w.is(m, controlPlane), skipLabel: w.is(m, skipMarked), fenceOptIn: w.OptedIn,
	} {
		if applies {
			node.Labels[label] = "true"
		}
	}
}

// powerRequest is one of unmoor's, from when it is sent.
type powerRequest struct {
	on      bool
	machine *machine
	sent    time.Time
	// arrives is zero once the cloud has acted on it.
	arrives time.Time
	// tookEffect means that a power-off found the machine alive, after it had booted that often.
	tookEffect bool
	boots      int
}

func (r *powerRequest) underWay() bool {
	return !r.on && (!r.arrives.IsZero() || r.tookEffect && r.machine.power == cloud.Stopping && r.boots == r.machine.boots)
}

// describePower adds what only Query.Power asks for.
func (w *world) describePower(described *providers.Machine, found cloud.Machine) {
	m := w.machineNumbered(found.Num)
	if m == nil {
		return
	}
	if !w.HidesStartTime {
		described.StartedAt = found.Started.Add(w.ClockAhead)
	}
	described.LocalDisks, described.InGroup = w.is(m, localDisks), w.is(m, inGroup)
	described.Busy = found.Power == cloud.Stopping || found.Power == cloud.Starting
	if w.is(m, cannotStop) {
		described.CannotStop = "it can only be terminated"
	}
}

func (p provider) PowerOff(ctx context.Context, asked providers.Power) error {
	return p.switchPower(ctx, asked, false)
}

func (p provider) PowerOn(ctx context.Context, asked providers.Power) error {
	return p.switchPower(ctx, asked, true)
}

func (p provider) switchPower(ctx context.Context, asked providers.Power, on bool) error {
	kind := report.PowerOffMachine
	if on {
		kind = report.PowerOnMachine
	}
	return p.carry(ctx, "", fmt.Sprint(kind, asked.Machine.ID), func(d *dice) error {
		if err := providers.BeforeExpiry(asked.NotAfter); err != nil {
			return err
		}
		m := p.machineWithID(string(asked.Machine.ID))
		switch {
		case m == nil:
			p.violate("fencing: %s %s, which is another cluster's machine", kind, asked.Machine.ID)
			return providers.ErrNotDone
		case p.has(powerRefused, "") || p.has(wrongAccount, ""):
			return fmt.Errorf("%w: %w: the token may not stop or start machines", providers.ErrNotDone, providers.ErrCredentials)
		case m.power == cloud.Terminated, on && m.power != cloud.Stopped, p.ReusesIDs && asked.Machine.Incarnation != strconv.FormatInt(m.num, 10):
			return fmt.Errorf("%w: the machine's state does not allow that", providers.ErrNotDone)
		case p.model.Locked(m.num):
			return providers.ErrBusy
		}
		r := &powerRequest{on: on, machine: m, sent: time.Now(), arrives: time.Now()}
		if err := p.admit(write{kind: kind, target: m.id, power: r}); err != nil {
			return err
		}
		p.powerRequests = append(p.powerRequests, r)
		if p.has(powerLate, "") {
			r.arrives = r.arrives.Add(d.between(busyTick, longestTransit))
			return errGateway
		}
		p.deliverPower()
		return nil
	})
}

func (w *world) deliverPower() {
	for _, r := range w.powerRequests {
		if !due(r.arrives) {
			continue
		}
		switch r.arrives = (time.Time{}); {
		case r.on:
			w.untaintByHand(r.machine.node)
			w.start(r.machine)
		case r.machine.power.Alive() && r.machine.power != cloud.Stopping:
			r.tookEffect, r.boots = true, r.machine.boots
			w.shutDown(r.machine, cloud.Stopped, w.StopTime)
		}
	}
}

// stepThirdParties is whatever else acts on a machine that has stopped.
func (w *world) stepThirdParties(m *machine) {
	switch {
	case m.power != cloud.Stopped || m.retired:
	case w.is(m, inGroup) && time.Since(m.since) >= groupReacts:
		w.shutDown(m, cloud.Terminated, 0)
		w.strikeMachine(fault{Kind: replace, For: shortestBoot}, m)
	case w.has(watchdog, m.id) && w.dice("watchdog", m.id).oneIn(15):
		w.strikeMachine(fault{Kind: start}, m)
	}
}

// lastPowerOff returns unmoor's latest request to stop a machine of that node, or nil.
func (w *world) lastPowerOff(node string) *powerRequest {
	for _, r := range slices.Backward(w.powerRequests) {
		if !r.on && r.machine.node == node {
			return r
		}
	}
	return nil
}
