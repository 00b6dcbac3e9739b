package vsphere

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
)

var vmProperties = []types.PropertySpec{
	{Type: "VirtualMachine", PathSet: []string{
		"name", uuidPath, "runtime.powerState", "runtime.connectionState", "runtime.host", "recentTask",
		"config.hardware.device", "config.bootOptions", "guest.ipAddress", "customValue", "availableField",
		"config.createDate", "runtime.bootTime",
	}},
	{Type: "HostSystem", PathSet: []string{"runtime.connectionState", "runtime.dasHostState"}},
	taskProperties,
}

// vm is a virtual machine with its host's state and its unfinished tasks.
type vm struct {
	object
	id        providers.MachineID
	hostState string
	// hostInHA is what vSphere HA believes of the host, if it is on.
	hostInHA string
	tasks    []task
	disks    []virtualDisk
}

// readVMs leaves out VMs that are deleted or hidden from this user.
func (s *session) readVMs(ctx context.Context, refs []reference) (map[reference]*vm, error) {
	vms := map[reference]*vm{}
	for batch := range slices.Chunk(refs, batchSize) {
		spec := types.PropertyFilterSpec{PropSet: vmProperties, ReportMissingObjectsInResults: types.NewBool(true)}
		for _, ref := range batch {
			spec.ObjectSet = append(spec.ObjectSet, types.ObjectSpec{Obj: ref, SelectSet: []types.BaseSelectionSpec{
				follow("VirtualMachine", "runtime.host"), follow("VirtualMachine", "recentTask"),
			}})
		}
		objects, err := s.retrieve(ctx, s.vim, spec)
		if err != nil {
			return nil, err
		}
		byRef := map[reference]object{}
		for _, o := range objects {
			byRef[o.ref] = o
		}
		for _, ref := range batch {
			if o := byRef[ref]; o.text("name") != "" {
				vms[ref] = newVM(o, byRef)
			}
		}
	}
	return vms, nil
}

func newVM(o object, related map[reference]object) *vm {
	host := related[value[reference](o, "runtime.host")]
	v := &vm{
		object:    o,
		id:        machineID(o.text(uuidPath)),
		hostState: host.text("runtime.connectionState"),
		hostInHA:  value[types.ClusterDasFdmHostState](host, "runtime.dasHostState").State,
		disks:     virtualDisks(o),
	}
	for _, ref := range value[types.ArrayOfManagedObjectReference](o, "recentTask").ManagedObjectReference {
		if t, unfinished := unfinishedTask(related[ref]); unfinished {
			v.tasks = append(v.tasks, t)
		}
	}
	return v
}

func (v *vm) machine() providers.Machine {
	m := providers.Machine{ID: v.id, Name: v.text("name"), Incarnation: v.ref.Value, Tags: v.customAttributes()}
	m.State, m.Status = v.state()
	m.Stopping = v.outOfReach() == "" && slices.ContainsFunc(v.tasks, task.endsPower)
	// vCenter gives 1970 for a VM that is older than this property.
	if created := value[time.Time](v.object, "config.createDate"); created.Unix() > 0 {
		m.CreatedAt = created
	}
	if address := v.text("guest.ipAddress"); address != "" {
		m.Addresses = []string{address}
	}
	if m.DisksKnown = v.disksKnown(); m.DisksKnown {
		for _, disk := range v.disks {
			if !disk.boot {
				m.Disks = append(m.Disks, disk.id)
			}
		}
	}
	return m
}

// outOfReach says why vCenter's power state is only the last one that it saw, while
// the guest may run on. It is empty if vCenter hears from the VM and its host.
func (v *vm) outOfReach() (why string) {
	switch connection := v.text("runtime.connectionState"); {
	case v.unread != nil:
		return "partly unreadable: " + v.unread.Error()
	case connection != "connected":
		why = cmp.Or(connection, "no connection state")
	case v.id == "":
		return "no BIOS uuid"
	case v.hostState != "connected":
		why = "host " + cmp.Or(v.hostState, "not readable by this user")
	}
	if why != "" && v.hostInHA != "" {
		// HA tells a dead host from an isolated one, but that is its belief and no proof.
		why += " (vSphere HA calls its host " + v.hostInHA + ")"
	}
	return why
}

func (v *vm) state() (providers.State, string) {
	if why := v.outOfReach(); why != "" {
		return providers.Unknown, why
	}
	power := v.text("runtime.powerState")
	for _, t := range v.tasks {
		// Many tasks can start a VM: a power-on, DRS, a snapshot's revert.
		if power == "poweredOff" && !t.changesDisks() || t.endsPower() {
			return providers.Unknown, power + ", task " + t.kind + " under way"
		}
	}
	switch power {
	case "poweredOn":
		return providers.Running, power
	case "poweredOff":
		return providers.Stopped, power
	}
	return providers.Unknown, cmp.Or(power, "no power state")
}

func (v *vm) disksKnown() bool {
	return len(value[types.ArrayOfVirtualDevice](v.object, "config.hardware.device").VirtualDevice) > 0 &&
		v.text("runtime.connectionState") == "connected" && v.hostState == "connected"
}

func (v *vm) customAttributes() map[string]string {
	var attributes map[string]string
	fields := value[types.ArrayOfCustomFieldDef](v.object, "availableField").CustomFieldDef
	for _, custom := range value[types.ArrayOfCustomFieldValue](v.object, "customValue").CustomFieldValue {
		text, ok := custom.(*types.CustomFieldStringValue)
		if !ok {
			continue
		}
		if i := slices.IndexFunc(fields, func(f types.CustomFieldDef) bool { return f.Key == text.Key }); i >= 0 {
			if attributes == nil {
				attributes = map[string]string{}
			}
			attributes[fields[i].Name] = text.Value
		}
	}
	return attributes
}

func isDeleted(err error) bool { return fault.Is(err, &types.ManagedObjectNotFound{}) }
