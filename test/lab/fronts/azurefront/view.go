package azurefront

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// view renders the model as it was at one moment.
type view struct {
	*Front
	machines map[int64]cloud.Machine
	disks    []cloud.Disk
	// last is each machine's newest attach or detach.
	last map[int64]cloud.Operation
	// powered is when each machine was last asked to stop or start.
	powered map[int64]time.Time
}

// stamp spells a time as Azure does.
func stamp(moment time.Time) string { return moment.UTC().Format("2006-01-02T15:04:05.0000000-07:00") }

func (f *Front) view() view {
	v := view{Front: f, machines: map[int64]cloud.Machine{}, last: map[int64]cloud.Operation{}, powered: map[int64]time.Time{}}
	// Operations come first, so that one which ends meanwhile shows in either.
	for _, operation := range f.model.Operations() {
		v.last[operation.On] = operation
	}
	for _, operation := range f.model.PowerOperations() {
		v.powered[operation.Machine] = operation.Started
	}
	v.disks = f.model.Disks()
	for _, machine := range f.model.Machines() {
		v.machines[machine.Num] = machine
	}
	return v
}

// states are in the form that Machine.VendorState takes: a power state, then the
// provisioning state unless that is "succeeded", then any state of hibernation.
var states = map[cloud.Power]string{
	cloud.Running:    "running",
	cloud.Starting:   "starting,updating",
	cloud.Stopping:   "stopping,updating",
	cloud.Stopped:    "stopped",
	cloud.Suspended:  "deallocated,succeeded,Hibernated",
	cloud.Terminated: "stopped,deleting",
}

func (v view) state(machine cloud.Machine) (power, provisioning, hibernation string) {
	words := strings.Split(cmp.Or(machine.VendorState, states[machine.Power])+",,", ",")
	switch last, found := v.last[machine.Num]; {
	case words[1] != "":
	case found && !last.Done:
		words[1] = "updating"
	case last.Err != nil:
		words[1] = "failed"
	default:
		words[1] = "succeeded"
	}
	return words[0], words[1], words[2]
}

func (v view) resourceName(machine cloud.Machine) string {
	if v.uniform {
		return ScaleSet + "_" + v.place(machine)
	}
	return machine.Name
}

func (v view) vm(machine cloud.Machine, withInstanceView bool) object {
	power, provisioning, hibernation := v.state(machine)
	properties := object{
		"vmId":              fmt.Sprintf("00000000-0000-4000-8000-%012d", machine.Num),
		"timeCreated":       stamp(machine.Created),
		"provisioningState": strings.ToUpper(provisioning[:1]) + provisioning[1:],
		"osProfile":         object{"computerName": strings.ToUpper(machine.Name)},
		"storageProfile":    v.storage(machine),
	}
	if hibernation != "" || v.currentQuirks().CanHibernate {
		properties["additionalCapabilities"] = object{"hibernationEnabled": true}
	}
	if withInstanceView {
		lastOperation := object{"code": "ProvisioningState/" + provisioning, "level": "Info"}
		if provisioning != "updating" {
			lastOperation["time"] = stamp(slices.MaxFunc([]time.Time{machine.Started, v.last[machine.Num].Started, v.powered[machine.Num]}, time.Time.Compare))
		}
		statuses := []object{lastOperation}
		if power != "" {
			statuses = append(statuses, object{"code": "PowerState/" + power, "level": "Info"})
		}
		if hibernation != "" {
			statuses = append(statuses, object{"code": "HibernationState/" + hibernation, "level": "Info"})
		}
		properties["instanceView"] = object{"statuses": statuses}
		if power == "running" {
			// The guest's agent uses the same code, dated by its last report.
			report := object{"code": "ProvisioningState/succeeded", "level": "Info", "time": stamp(time.Now())}
			properties["instanceView"] = object{"statuses": statuses, "vmAgent": object{"statuses": []object{report}}}
		}
	}
	rendered := object{"id": inGroup(Group, v.fleetPath()+v.place(machine)), "name": v.resourceName(machine), "location": Location, "properties": properties}
	if len(machine.Tags) > 0 {
		rendered["tags"] = machine.Tags
	}
	return rendered
}

// storage lists a disk from the start of its attach, and marks it from the start
// of its detach. The mark stays if the detach fails.
func (v view) storage(machine cloud.Machine) object {
	last := v.last[machine.Num]
	osDisk, dataDisks := object{"name": machine.Name + "_OsDisk", "createOption": "FromImage"}, []object{}
	for _, disk := range v.disks {
		concerned := last.Disk == disk.Num && (!last.Done || last.Err != nil && !last.Attach)
		if !slices.Contains(disk.Holders, machine.Num) && (!concerned || !last.Attach) {
			continue
		}
		managed := object{"id": inGroup(Group, "disks/"+disk.Name)}
		if disk.BootOf == machine.Num {
			osDisk["managedDisk"] = managed
			continue
		}
		dataDisks = append(dataDisks, object{
			"lun": len(dataDisks), "name": disk.Name, "createOption": "Attach", "managedDisk": managed, "toBeDetached": concerned && !last.Attach,
		})
	}
	return object{"osDisk": osDisk, "dataDisks": dataDisks}
}

func (v view) disk(disk cloud.Disk) object {
	properties := object{"provisioningState": "Succeeded", "diskState": "Unattached"}
	// Azure's disk service gives the group in upper case.
	rendered := object{"id": inGroup(strings.ToUpper(Group), "disks/"+disk.Name), "name": disk.Name, "location": Location, "properties": properties}
	var holders []string
	for _, num := range disk.Holders {
		holders = append(holders, inGroup(Group, v.fleetPath()+v.resourceName(v.machines[num])))
		rendered["managedBy"], properties["diskState"] = holders[0], "Attached"
		if power, _, hibernation := v.state(v.machines[num]); hibernation != "" {
			properties["diskState"] = "Frozen"
		} else if power == "deallocated" {
			properties["diskState"] = "Reserved"
		}
	}
	if disk.Shareable {
		properties["maxShares"] = 3
		if len(holders) > 0 {
			rendered["managedByExtended"] = holders
		}
	}
	if disk.MadeByDriver {
		rendered["tags"] = object{"k8s-azure-created-by": "kubernetes-azure-dd"}
	}
	return rendered
}
