package decide

import (
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/state"
)

func TestStuckDetaches(t *testing.T) {
	const release = "DetachStuck RemoveFinalizer"
	golden(t, []rule{
		{"the machine and the Node are gone", func(w *world) {
			w.kill("a", providers.NotFound)
			w.deleteNode("a")
			w.detachFails()
		}, release},
		{"the disk is free, and the machine cannot be identified", func(w *world) {
			w.deleteNode("a")
			w.disk("vol-pg")
			w.detachFails().Annotations = nil
		}, release},
		{"the disk is held, and the machine cannot be identified", func(w *world) {
			w.deleteNode("a")
			w.detachFails().Annotations = nil
		}, "DetachStuck"},
		{"a stopped machine keeps the disk, and another node waits", func(w *world) {
			w.kill("a", providers.Stopped)
			w.detachFails()
			w.addAttachment("pg", "b")
		}, "DetachStuck NoteHolder DetachDisk RemoveFinalizer RetryAttach ForgetHolder"},
		{"a live guest holds the disk", func(w *world) { w.detachFails() }, "DetachStuck"},
		{"a detach a few seconds old", func(w *world) {
			attachment := w.detachFails()
			attachment.DeletionTimestamp, attachment.Status.DetachError = w.ago(5*time.Second), nil
			w.disk("vol-pg")
		}, ""},
		{"a slow detach without an error", func(w *world) { w.detachFails().Status.DetachError = nil }, ""},
		{"only somebody else's finalizer is left", func(w *world) {
			w.detachFails().Finalizers = []string{"example.com/backup"}
			w.disk("vol-pg")
		}, ""},
		{"the disk was deleted, and the machine lacks it", func(w *world) {
			w.detachFails()
			w.deleteDisk("vol-pg")
			w.machineHas("vm-a")
		}, release + "; VolumeGone"},
		{"the disk was deleted, and the machine's disks cannot be read", func(w *world) {
			w.detachFails()
			w.deleteDisk("vol-pg")
		}, "DetachStuck; VolumeGone"},
		{"the PV is gone, and every disk is accounted for", func(w *world) {
			w.detachFails()
			remove(&w.Volumes, "pv-pg")
			w.addDatabase("redis", "a")
			w.machineHas("vm-a", "vol-redis")
		}, release},
		{"the PV is gone, and a disk is not accounted for", func(w *world) {
			w.detachFails()
			remove(&w.Volumes, "pv-pg")
			w.machineHas("vm-a", "vol-pg")
		}, "DetachStuck"},
		{"the name is reused, and the old machine keeps the disk", func(w *world) {
			w.detachFails()
			w.rebuild("a", "vm-new")
			w.machine("vm-a", providers.Stopped)
		}, "DetachStuck NoteHolder DetachDisk RemoveFinalizer RetryAttach ForgetHolder"},
	})
}

func TestDrift(t *testing.T) {
	const reattach = "AttachmentMissingInCloud Reattach"
	lost := func(change func(*world)) func(*world) {
		return func(w *world) {
			w.disk("vol-pg")
			w.podWaits()
			change(w)
		}
	}
	golden(t, []rule{
		{"the disk is free, and the pod waits", lost(func(*world) {}), reattach},
		{"a running pod has lost its disk", func(w *world) { w.disk("vol-pg") }, "AttachmentMissingInCloud"},
		{"the attachment changed during the read", lost(func(w *world) {
			w.Changed, w.Attachments[0].CreationTimestamp = map[string]bool{"pg-on-a": true}, *w.ago(5 * time.Second)
		}), ""},
		{"an attach under way", lost(func(w *world) {
			w.Attachments[0].Status.Attached, w.Attachments[0].CreationTimestamp = false, *w.ago(5 * time.Second)
		}), ""},
		{"the same Node on a rebuilt server", lost(func(w *world) {
			w.csiID("a", "vm-new")
			w.machine("vm-new", providers.Running)
			w.machine("vm-a", providers.NotFound)
		}), "NodeIDMismatch; " + reattach},
		{"two ids, and both machines run", lost(func(w *world) {
			w.csiID("a", "vm-new")
			w.machine("vm-new", providers.Running)
		}), "NodeIDMismatch; AttachmentMissingInCloud"},
		{"a new Node under the old name", lost(func(w *world) {
			w.rebuild("a", "vm-new")
			w.machine("vm-a", providers.Gone)
		}), reattach},
		{"a new Node, and the old, stopped machine has the disk", func(w *world) {
			w.podWaits()
			w.rebuild("a", "vm-new")
			w.machine("vm-a", providers.Stopped)
		}, "AttachmentMissingInCloud NoteHolder DetachDisk Reattach ForgetHolder"},
		{"a new Node, and the old machine still runs", func(w *world) {
			w.podWaits()
			w.rebuild("a", "vm-new")
		}, "AttachmentMissingInCloud"},
		{"a shared disk on two live nodes", func(w *world) {
			w.addAttachment("pg", "b").Status.Attached = true
			w.disk("vol-pg", "vm-a", "vm-b")
			w.changeDisk("vol-pg", func(disk *providers.Disk) { disk.Shareable = true })
		}, ""},
	})
}

func TestHolders(t *testing.T) {
	const detach = "AttachmentUnknownToCluster NoteHolder DetachDisk RetryAttach ForgetHolder"
	elsewhere := func(machineState providers.State, change func(*world)) func(*world) {
		return func(w *world) {
			w.attachFails("b")
			w.machine("vm-x", machineState)
			w.disk("vol-pg", "vm-x")
			change(w)
		}
	}
	note := func(w *world, note state.HolderNote) {
		w.Volumes[0].Annotations = map[string]string{wellknown.HolderAnnotation: note.String()}
	}
	golden(t, []rule{
		{"on a live node's machine", func(w *world) { w.attachFails("b") }, "AttachmentUnknownToCluster"},
		{"on a dead node's machine", func(w *world) {
			w.attachFails("b")
			w.kill("a", providers.Stopped)
		}, detach},
		{"on a stopped machine whose kubelet is not silent yet", func(w *world) {
			w.attachFails("b")
			w.machine("vm-a", providers.Stopped)
		}, "AttachmentUnknownToCluster"},
		{"on another cluster's running machine", elsewhere(providers.Running, func(*world) {}), "HeldByForeignMachine"},
		{"on another cluster's stopped machine", elsewhere(providers.Stopped, func(*world) {}), "HeldByForeignMachine"},
		{"on a stopped machine with the cluster's tags", elsewhere(providers.Stopped, func(w *world) {
			w.Policy.ClusterTags = map[string]string{"cluster": "prod"}
			w.cloud.Machines["vm-x"] = providers.Machine{ID: "vm-x", State: providers.Stopped, Tags: w.Policy.ClusterTags}
		}), detach},
		{"on a stopped machine noted on the PV", elsewhere(providers.Stopped, func(w *world) {
			note(w, state.HolderNote{Machine: "vm-x", Volume: w.Volumes[0].UID})
		}), detach},
		{"a note restored from another cluster", elsewhere(providers.Stopped, func(w *world) {
			note(w, state.HolderNote{Machine: "vm-x", Volume: "another-uid"})
		}), "HeldByForeignMachine"},
	})
}
