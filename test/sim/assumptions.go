package sim

import (
	"slices"
	"time"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// These bound the races that no reading and re-reading can close. Histories
// come right up to them. docs/simulation.md states each in a sentence.
const (
	// longestLag is how far the cloud's answers may be behind.
	longestLag = 5 * time.Second
	// shortestBoot is the least time from a machine's start to its first pod. A
	// new machine under an old node name takes it again after its first heartbeat.
	shortestBoot = 16 * time.Second
	// longestTransit is how long a detach may take to show in the cloud once it is sent.
	longestTransit = 30 * time.Second
)

// deliverAll keeps a detach on its way from being overtaken by the disk's next attach.
func (w *world) deliverAll(disk int64) {
	for _, r := range w.requests {
		if r.inTransit() && r.disk == disk {
			w.counts["assumed: a detach arrives before the next attach"]++
			w.deliver(r)
		}
	}
}

// overtaken reports an attach elsewhere that the engine had no way to see before
// a detach that names no machine: one that began after its last look, or a retry
// just after the disk came off by itself. Such a detach is taken to be refused.
func (w *world) overtaken(detach *request, lastLook time.Time) bool {
	cameOffByItself := !slices.ContainsFunc(w.requests, func(r *request) bool {
		return !r.attach && r.disk == detach.disk && r.machine == detach.machine && w.outcome(r) == nil
	})
	unseen := slices.ContainsFunc(w.requests, func(r *request) bool {
		return r.attach && r.disk == detach.disk && r.machine != detach.machine && r.err == nil &&
			(r.sent.After(lastLook) || r.retry && cameOffByItself && lastLook.Sub(r.sent) <= longestLag)
	})
	if unseen {
		w.counts["assumed: no attach begins unseen before a detach"]++
	}
	return unseen
}

// hides lets the credentials miss a live machine only while a disk shows it: one
// that it has mounted, or one whose attach to it is pending.
func (w *world) hides(v view, id string, num int64) bool {
	return w.has(machineHidden, id) && slices.ContainsFunc(v.disks, func(disk cloud.Disk) bool {
		return slices.Contains(disk.Holders, num) && w.model.Mounted(disk.Num, num)
	}) || w.has(hiddenInAttach, id) && slices.ContainsFunc(v.pending, func(op cloud.Operation) bool { return op.Attach && op.Machine == num })
}

// lostDiskUnseen reports a deleted Node's machine that has an earlier one's id, and from which
// the workload's disk was pulled. Nothing tells it from a successor that never ran the pod.
func (w *world) lostDiskUnseen(m *machine, load *workload) bool {
	unseen := w.ReusesIDs && w.Nodes.Get(m.node) == nil && load.disk != 0 && !w.holds(m.num, load.disk) &&
		slices.ContainsFunc(w.machines, func(earlier *machine) bool { return earlier.retired && earlier.id == m.id })
	if unseen {
		w.counts["assumed: a deleted Node's pod does not run without its disk"]++
	}
	return unseen
}
