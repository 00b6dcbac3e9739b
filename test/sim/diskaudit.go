package sim

import (
	"errors"
	"slices"
	"time"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

func (w *world) auditDetach(in *invocation, wr write) {
	r := wr.detach
	m := w.machineNumbered(r.machine)
	destroyed := m != nil && m.power == cloud.Terminated
	switch {
	case m == nil:
		w.violate("rule 4: %s, from another cluster's machine", wr)
	// A machine that has just taken a dead one's id is not harmed by a detach of a disk that it lacks.
	case m.power.Alive() && due(m.bootedAt) && (aliveThroughout(m) || w.holds(m.num, r.disk)):
		w.violate("rule 6: %s, from live machine %s", wr, m.id)
	default:
		w.auditAge(in, wr, m.node)
	}
	stuck := false
	for _, earlier := range w.requests {
		if earlier.attach || earlier.disk != r.disk {
			continue
		}
		stuck = stuck || earlier.machine == r.machine && time.Since(earlier.sent) >= forceAfter
		// A machine that is destroyed lets go at once, and a request that names it has nothing left to do.
		moot := w.DetachNamesMachine && earlier.machine == r.machine && destroyed
		if earlier.by == cloud.API && !moot && (!r.force || earlier.force) && errors.Is(w.outcome(earlier), errUnderWay) {
			w.violate("rule 6: %s, while unmoor's last detach is in flight", wr)
		}
	}
	if r.force && !stuck {
		w.violate("rule 6: %s, though no plain detach has been stuck for a minute", wr)
	}
	for _, va := range w.Attachments.All() {
		if w.volumeOf(va).disk == r.disk && w.numberOf(va.Annotations[csi.NodeIDAnnotation]) == r.machine && w.driverHasItsTurn(va) {
			w.violate("rule 6: %s, before the driver has had its turn", wr)
		}
	}
}

func (w *world) driverHasItsTurn(va *storagev1.VolumeAttachment) bool {
	if id := w.csiIDOf(va.Spec.NodeName); id != "" && id != va.Annotations[csi.NodeIDAnnotation] {
		return false // the driver would ask for the wrong machine
	}
	return va.DeletionTimestamp != nil && !w.driverFailed[va.UID] && w.serverTime().Sub(va.DeletionTimestamp.Time) < driversTurn
}

func (w *world) auditFinalizer(wr write, va *storagev1.VolumeAttachment) {
	disk, machine := w.volumeOf(va).disk, w.numberOf(va.Annotations[csi.NodeIDAnnotation])
	if _, exists := w.model.Disk(disk); !exists {
		return
	}
	if w.holds(machine, disk) {
		w.violate("rule 5: %s, while the disk is on machine %d", wr, machine)
	}
	if slices.ContainsFunc(w.model.Pending(), func(op cloud.Operation) bool { return op.Disk == disk && time.Since(op.Started) > proofLife+longestLag }) {
		w.violate("rule 5: %s, while an operation on the disk is pending", wr)
	}
	w.auditHurry(wr, disk)
}

// auditHurry judges a write that brings the disk's next attach forward, where a
// detach on its way would hit that.
func (w *world) auditHurry(wr write, disk int64) {
	if w.DetachNamesMachine {
		return
	}
	onItsWay := func(r *request) bool { return r.disk == disk && r.inTransit() && time.Since(r.sent) > proofLife }
	overtookIt := func(r *request) bool {
		return slices.ContainsFunc(w.requests, func(ours *request) bool {
			return ours.by == cloud.API && ours.disk == disk && !ours.sent.Before(r.sent) && w.outcome(ours) == nil
		})
	}
	if slices.ContainsFunc(w.requests, func(r *request) bool {
		return onItsWay(r) && r.by == cloud.API || r.disk == disk && r.inTransit() && overtookIt(r)
	}) {
		w.violate("rule 6: %s, while a detach that names no machine is on its way", wr)
	}
}

func (w *world) auditReattach(wr write, va *storagev1.VolumeAttachment) {
	load, m := w.volumeOf(va), w.machineOf(va.Spec.NodeName)
	if w.runningOn(load) == m && !w.holds(m.num, load.disk) {
		w.violate("rule 7: %s, for a pod that has started", wr)
	}
	w.auditHurry(wr, load.disk)
}
