package azure

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/providers"
)

// vm is a virtual machine or a scale set's instance, as Azure sends it.
type vm struct {
	placed
	Properties struct {
		VMID                   string
		TimeCreated            time.Time
		ProvisioningState      string
		OSProfile              struct{ ComputerName string }
		AdditionalCapabilities struct{ HibernationEnabled bool }
		StorageProfile         *struct {
			OSDisk    vmDisk
			DataDisks []vmDisk
		}
		InstanceView struct {
			ComputerName string
			Statuses     []status
		}
	}
}

// placed is what every resource has.
type placed struct {
	ID, Name, Location string
	Zones              []string
	Tags               map[string]string
}

// zone is spelled as in a Node's topology label.
func (p placed) zone() string {
	if len(p.Zones) != 1 {
		return ""
	}
	return strings.ToLower(p.Location) + "-" + p.Zones[0]
}

type vmDisk struct {
	ManagedDisk  struct{ ID string }
	ToBeDetached bool
}

func (d vmDisk) is(id providers.DiskID) bool { return strings.ToLower(d.ManagedDisk.ID) == string(id) }

type status struct {
	Code string
	Time time.Time
}

// whole tells a VM from a reply that merely decodes as one.
func (v *vm) whole() bool { return v.Properties.VMID != "" && v.Properties.StorageProfile != nil }

// computerName is the name of the VM's Node. A VM that was made from an existing
// OS disk has no osProfile, and its guest reports a name only while it runs.
func (v *vm) computerName() string {
	return strings.ToLower(cmp.Or(v.Properties.OSProfile.ComputerName, v.Properties.InstanceView.ComputerName, v.Name))
}

// status returns the word after the kind in a code such as PowerState/running or
// ProvisioningState/failed/AllocationFailed, in lower case.
func (v *vm) status(kind string) (word string, at time.Time) {
	for _, each := range v.Properties.InstanceView.Statuses {
		if rest, ok := strings.CutPrefix(strings.ToLower(each.Code), kind+"/"); ok {
			word, _, _ = strings.Cut(rest, "/")
			return word, each.Time
		}
	}
	return "", time.Time{}
}

func (v *vm) power() string {
	word, _ := v.status("powerstate")
	return word
}

// provisioning is the state of the VM's last operation. The model and the instance
// view each tell it, perhaps at different times, and the less settled one counts.
func (v *vm) provisioning() string {
	model := strings.ToLower(v.Properties.ProvisioningState)
	if view, _ := v.status("provisioningstate"); view != "" && view != "succeeded" && ended(model) {
		return view
	}
	return model
}

func ended(provisioning string) bool { return provisioning == "succeeded" || provisioning == "failed" }

// busy reports whether any operation on the VM is under way.
func (v *vm) busy() bool { return !ended(v.provisioning()) }

func (v *vm) dataDisks() []vmDisk { return v.Properties.StorageProfile.DataDisks }

func (v *vm) dataDisk(id providers.DiskID) (vmDisk, bool) {
	i := slices.IndexFunc(v.dataDisks(), func(d vmDisk) bool { return d.is(id) })
	if i < 0 {
		return vmDisk{}, false
	}
	return v.dataDisks()[i], true
}

func (v *vm) bootsFrom(id providers.DiskID) bool { return v.Properties.StorageProfile.OSDisk.is(id) }

// shedding reports whether a detach is under way, or has failed and left its mark.
func (v *vm) shedding() bool {
	return slices.ContainsFunc(v.dataDisks(), func(d vmDisk) bool { return d.ToBeDetached })
}

func (v *vm) canHibernate() bool { return v.Properties.AdditionalCapabilities.HibernationEnabled }

func (v *vm) goingDown() bool { return v.power() == "stopping" || v.power() == "deallocating" }

// state judges whether the VM can write, and gives Azure's words for it.
func (v *vm) state() (providers.State, string) {
	power, provisioning := v.power(), v.provisioning()
	hibernation, _ := v.status("hibernationstate")
	words := power
	if provisioning != "succeeded" {
		words += " (provisioning " + cmp.Or(provisioning, "unknown") + ")"
	}
	switch {
	case power == "":
		return providers.Unknown, "having no power state" + words
	case power == "running":
		return providers.Running, words
	case hibernation != "":
		return providers.Unknown, words + " and " + hibernation
	case power != "stopped" && power != "deallocated":
		return providers.Unknown, words
	case power == "stopped" && v.canHibernate():
		// Azure does not notice a hibernation that the guest began.
		return providers.Unknown, words + " and able to hibernate"
	case provisioning == "succeeded",
		// A start that finds no host leaves a VM so.
		provisioning == "failed" && power == "deallocated",
		// A start runs under "updating" too, and passes through "stopped". Only a detach explains either word.
		(provisioning == "updating" || provisioning == "failed") && v.shedding():
		return providers.Stopped, words
	}
	return providers.Unknown, words
}

func (v *vm) machine(ref vmRef, query providers.Query, now time.Time) providers.Machine {
	machine := providers.Machine{
		ID: ref.id(), Scope: ref.fleet.subscription, Name: v.computerName(), Zone: v.zone(), Tags: v.Tags,
		Incarnation: v.Properties.VMID, CreatedAt: v.Properties.TimeCreated,
	}
	machine.State, machine.Status = v.state()
	machine.Stopping = machine.State == providers.Unknown && (v.goingDown() || v.provisioning() == "deleting")
	if machine.DisksKnown = query.MachineDisks; machine.DisksKnown {
		for _, disk := range v.dataDisks() {
			if id := disk.ManagedDisk.ID; id != "" {
				machine.Disks = append(machine.Disks, providers.DiskID(strings.ToLower(id)))
			}
		}
	}
	if query.Power {
		v.addPower(&machine, now)
	}
	return machine
}
