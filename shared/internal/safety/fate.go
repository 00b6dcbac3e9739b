package safety

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/unmoor/unmoor/providers"
)

// Fate is what can be concluded about the machine that a node was on.
type Fate struct {
	// State is NotFound only when that is believed. An answer that is not
	// believed, and a machine that was not read, are Unknown.
	State providers.State
	// Replaced marks a Gone machine whose id is now another's.
	Replaced bool
	// Remembered marks a NotFound that no disk bears out, only an earlier sighting or proof.
	Remembered bool
	// Unread means that the cloud gave no answer about the machine.
	Unread bool
	// Evidence says so in a sentence.
	Evidence string
}

// Dead reports whether the machine cannot be writing to any disk.
func (f Fate) Dead() bool { return f.State == providers.Stopped || f.Gone() }

// Gone reports whether the machine can never write again.
func (f Fate) Gone() bool { return f.State == providers.Gone || f.State == providers.NotFound }

// Stated reports whether the cloud has said that the machine is destroyed, or has
// shown it by freeing its disks.
func (f Fate) Stated() bool { return f.Gone() && !f.Remembered }

// LooksDead is the cloud's bare word, before a "not found" is weighed. It permits no write.
func LooksDead(machine providers.Machine) bool { return Fate{State: machine.State}.Dead() }

// History is what is known of a machine from before the cloud's present answer.
type History struct {
	// Disks are all that Kubernetes records on it. Attached are those that the driver
	// has finished attaching to it: only they would name it if it were merely hidden.
	Disks, Attached []providers.DiskID
	// Awaited are the attached ones for which a pod still waits. An operation that
	// shows as pending on one may be its attach, in an answer from before that finished.
	Awaited []providers.DiskID
	// LastAlive, if set, is a time at which it existed. A machine of that id which
	// was created later is another one.
	LastAlive time.Time
	// ProvenDead means that it was proven dead before, and its kubelet has been silent since.
	ProvenDead bool
	// Peer is set if so, or if these credentials have seen it while its kubelet renewed.
	// It is a live machine of the cluster, which shows that they have not gone blind since.
	Peer providers.MachineID
	// Others are machines that it is known not to be, where it has only a name.
	Others []providers.MachineID
	// Hidden means that no credentials can see it, even while it runs.
	Hidden bool
}

// Succeeded reports whether the machine is too new to be the one that was alive then.
func Succeeded(machine providers.Machine, lastAlive time.Time) bool {
	return !lastAlive.IsZero() && machine.CreatedAt.After(lastAlive)
}

// FateOf judges a machine.
func FateOf(inventory providers.Inventory, id providers.MachineID, history History) Fate {
	machine, read := inventory.Machines[id]
	if !read {
		return Fate{State: providers.Unknown, Unread: true, Evidence: fmt.Sprintf("machine %s could not be read", id)}
	}
	evidence := fmt.Sprintf("the cloud reports machine %s as %s", id, cmp.Or(machine.Status, string(machine.State)))
	switch {
	case machine.State == providers.NotFound:
		return fateOfMissing(inventory, machine, history)
	case machine.State != providers.Gone && Succeeded(machine, history.LastAlive) && holdsNone(inventory, machine.ID, history.Disks):
		return Fate{State: providers.Gone, Replaced: true, Evidence: fmt.Sprintf(
			"machine %s was created again at %s, after the node was last alive, and the new one holds none of its disks", id, machine.CreatedAt.UTC().Format(time.RFC3339))}
	case machine.State == providers.Running, machine.State == providers.Stopped, machine.State == providers.Gone:
		return Fate{State: machine.State, Evidence: evidence}
	}
	return Fate{State: providers.Unknown, Evidence: evidence + ", which does not rule out writes"}
}

func holdsNone(inventory providers.Inventory, machine providers.MachineID, disks []providers.DiskID) bool {
	return !slices.ContainsFunc(disks, func(id providers.DiskID) bool {
		disk, read := inventory.Disks[id]
		return !read || Holds(disk, machine) || Holds(disk, "")
	})
}

// fateOfMissing weighs a "not found", which the wrong account, region or
// permissions give for a live machine too.
func fateOfMissing(inventory providers.Inventory, machine providers.Machine, history History) Fate {
	missing := fmt.Sprintf("the cloud does not find machine %s", machine.ID)
	doubt := func(format string, args ...any) Fate {
		return Fate{State: providers.Unknown, Evidence: missing + ", but " + fmt.Sprintf(format, args...)}
	}
	if history.Hidden {
		return doubt("it never shows the machines of such nodes")
	}
	for _, disk := range inventory.Disks {
		if Holds(disk, machine.ID) {
			return doubt("a disk names it as its holder")
		}
	}
	_, byName := machine.ID.Name()
	mayBeIt := func(holder providers.Holder) bool { return !slices.Contains(history.Others, holder.Machine) }
	var witness providers.DiskID
	for _, id := range history.Disks {
		disk, read := inventory.Disks[id]
		switch {
		case !read:
			fate := doubt("its disk %s could not be read", id)
			fate.Unread = true
			return fate
		case Holds(disk, ""), byName && slices.ContainsFunc(disk.Holders, mayBeIt):
			return doubt("its disk %s has a holder that may be that machine", id)
		case disk.Busy && slices.Contains(history.Awaited, id):
		case !disk.NotFound && disk.Scope == machine.Scope && slices.Contains(history.Attached, id):
			witness = cmp.Or(witness, id)
		}
	}
	switch peer := inventory.Machines[history.Peer]; {
	case witness != "":
		return Fate{State: providers.NotFound, Evidence: fmt.Sprintf("%s; the same credentials read its disk %s, and no disk names it as holder", missing, witness)}
	case slices.ContainsFunc(history.Disks, func(id providers.DiskID) bool { return inventory.Disks[id].Busy }):
		return doubt("one of its disks has an operation pending, which may be an attach to it")
	case peer.State == providers.Running && peer.Scope == machine.Scope:
		earlier := "the same credentials saw it while its kubelet renewed, and still see"
		if history.ProvenDead {
			earlier = "it was proven dead when its node was tainted, and the credentials see"
		}
		return Fate{State: providers.NotFound, Remembered: true, Evidence: fmt.Sprintf("%s; %s machine %s", missing, earlier, peer.ID)}
	case len(history.Attached) == 0:
		return doubt("no disk that was attached to it can bear that out, and these credentials have not seen it alive")
	}
	return doubt("these credentials see no disk of that machine either")
}

// Holds reports whether the machine is among the disk's holders.
func Holds(disk providers.Disk, machine providers.MachineID) bool {
	_, held := HolderOf(disk, machine)
	return held
}

// HolderOf returns the disk's attachment to the machine.
func HolderOf(disk providers.Disk, machine providers.MachineID) (providers.Holder, bool) {
	i := slices.IndexFunc(disk.Holders, func(h providers.Holder) bool { return h.Machine == machine })
	if i < 0 {
		return providers.Holder{}, false
	}
	return disk.Holders[i], true
}

// Sees reports whether the credentials found any machine or disk in the scope.
func Sees(inventory providers.Inventory, scope string) bool {
	for _, disk := range inventory.Disks {
		if !disk.NotFound && disk.Scope == scope {
			return true
		}
	}
	for _, machine := range inventory.Machines {
		if machine.Scope == scope && slices.Contains([]providers.State{providers.Running, providers.Stopped, providers.Gone}, machine.State) {
			return true
		}
	}
	return false
}
