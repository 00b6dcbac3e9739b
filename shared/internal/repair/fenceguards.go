package repair

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

// Each guard completes "The node is not fenced, since ...", or returns nothing.
// The pause, the skip mark and the brake hold a fence as they hold any repair.

// neverFence holds even when a person asks.
func (r *rules) neverFence(node *model.Node, verdict model.Verdict) string {
	switch {
	case !r.Silent(node):
		return "its kubelet renews its Lease"
	case verdict.State != model.Unproven || len(node.AllIDs()) != 1:
		return "its ids do not name exactly one machine that no other node claims"
	case verdict.Fate.State != providers.Running:
		return verdict.Fate.Evidence
	case r.isSelf(node, verdict.Machine):
		return "unmoor itself runs on that machine"
	case r.FencesErr != nil:
		return r.FencesErr.Error()
	}
	return ""
}

func (r *rules) isSelf(node *model.Node, ref model.MachineRef) bool {
	self := r.Snapshot.Policy.Fence.Self
	machine, _ := r.Machine(ref)
	names, addresses := []string{node.Name, machine.Name}, slices.Clone(machine.Addresses)
	if node.Object != nil {
		for _, address := range node.Object.Status.Addresses {
			addresses = append(addresses, address.Address)
		}
	}
	for _, pod := range r.Snapshot.OtherPods {
		if pod.Spec.NodeName == node.Name {
			names = append(names, pod.Name)
		}
	}
	return self.Node == node.Name ||
		self.Node == "" && self.Hostname != "" && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, self.Hostname) }) ||
		slices.ContainsFunc(self.Addresses, func(address string) bool { return slices.Contains(addresses, address) })
}

// notUnasked holds what only a person may decide.
func (r *rules) notUnasked(node *model.Node, w workloads) string {
	registered, silent := 0, 0
	for _, each := range r.Nodes {
		if each.Object != nil {
			registered++
		}
		if each.Object != nil && r.Silent(each) {
			silent++
		}
	}
	other := r.Fences.OpenBeside(node.Name)
	switch {
	case node.Object == nil:
		return "its Node is deleted, so no Lease shows whether it hangs"
	case len(w.moving) == 0:
		return "it has no pod with a volume that could move"
	case silent*3 > registered:
		return fmt.Sprintf("%d of %d nodes are silent, more than a third, so unmoor may be the one that is cut off", silent, registered)
	case isControlPlane(node) && !optedIn(node.Object):
		return "it is a control-plane node without the label " + wellknown.FenceLabel + "=true"
	case other != nil:
		return "node " + other.Node + " is being fenced, and only one is at a time"
	case node.FenceOpen():
		return ""
	case node.Fence != nil && r.Age(node.Fence.Since) < safety.FenceCooldown:
		return fmt.Sprintf("it was fenced %s ago, and no node is twice in an hour", r.Age(node.Fence.Since))
	case node.Fence != nil && node.Heartbeat.Before(node.Fence.Since):
		return "it was fenced before, and has sent no heartbeat since"
	}
	return ""
}

func optedIn(node *corev1.Node) bool {
	return node.Labels[wellknown.FenceLabel] == "true" || node.Annotations[wellknown.FenceLabel] == "true"
}

func (r *rules) controlPlaneWasAway() bool {
	return r.Age(r.Snapshot.Watch.OutageAt) < safety.FenceAfterOutage
}

func (r *rules) fenceNotDue(node *model.Node) string {
	at, ever := r.FenceDueAt(node)
	switch {
	case !ever:
		return "it has no Lease by which to time its silence"
	case r.FenceDue(node):
		return ""
	}
	r.requeueAt(node.Name, plan.Requeue{At: at})
	wait := at.Sub(r.Snapshot.Time).Round(time.Second)
	if r.controlPlaneWasAway() {
		return fmt.Sprintf("the control plane was away just now, so its kubelet gets %s more", wait)
	}
	return fmt.Sprintf("its kubelet gets %s more", wait)
}

// machineNotFit holds what only the cloud can tell.
func (r *rules) machineNotFit(node *model.Node, ref model.MachineRef, asked bool) string {
	machine, whyUnread := r.powerView(ref)
	if whyUnread != "" {
		return whyUnread
	}
	if !r.surelyOn(node, ref) {
		return fmt.Sprintf("nothing but one id ties it to machine %s: not a disk, a name or an address", ref.ID)
	}
	if err := r.powerOf(node, ref).MayPowerOff(machine); err != nil {
		return err.Error()
	}
	if machine.LocalDisks && !asked && !optedIn(node.Object) {
		return "a stop would erase its machine's local disks, and it lacks the label " + wellknown.FenceLabel + "=true"
	}
	return ""
}

// surelyOn asks more than a repair does. A repair on a wrong id finds a dead machine
// and a silent node together, which is rare; a fence would stop somebody's live machine.
func (r *rules) surelyOn(node *model.Node, ref model.MachineRef) bool {
	holdsDisk := slices.ContainsFunc(node.Attachments, func(a *model.Attachment) bool {
		disk, _ := r.Disk(a.Disk())
		return a.Status.Attached && safety.Holds(disk, ref.ID)
	})
	if node.Object == nil {
		return holdsDisk
	}
	// The driver attaches by the CSI id, so a disk bears that id out only once a pod has run on it.
	return r.Resembles(node, ref) || holdsDisk && node.RanOn(ref) || node.ProviderID == ref && slices.Contains(node.CSIIDs, ref)
}
