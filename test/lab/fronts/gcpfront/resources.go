package gcpfront

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

const linkRoot = "https://www.googleapis.com" + apiRoot

var statuses = map[cloud.Power]string{
	cloud.Running:   "RUNNING",
	cloud.Starting:  "STAGING",
	cloud.Stopping:  "STOPPING",
	cloud.Stopped:   "TERMINATED",
	cloud.Suspended: "SUSPENDED",
}

func zoneOf(zone string) string { return cmp.Or(zone, DefaultZone) }

func machineScope(machine cloud.Machine) string { return "zones/" + zoneOf(machine.Zone) }

func diskScope(disk cloud.Disk) string {
	zone := zoneOf(disk.Zone)
	if !disk.Regional {
		return "zones/" + zone
	}
	if cut := strings.LastIndex(zone, "-"); cut > 0 {
		zone = zone[:cut]
	}
	return "regions/" + zone
}

func machinePath(machine cloud.Machine) string {
	return "projects/" + Project + "/" + machineScope(machine) + "/instances/" + machine.Name
}

func diskPath(disk cloud.Disk) string {
	return "projects/" + Project + "/" + diskScope(disk) + "/disks/" + disk.Name
}

// InstanceID is a machine's numeric id. Like many real ones, it overflows an int64.
func InstanceID(machine cloud.Machine) string {
	return strconv.FormatUint(1<<63+uint64(machine.Num), 10)
}

// machines returns what the project shows: of those that share a name, the newest.
func (f *Front) machines() []cloud.Machine {
	if f.model.WrongAccount() {
		return nil
	}
	all := f.model.Machines()
	newest := make(map[[2]string]int64, len(all))
	for _, machine := range all {
		newest[[2]string{zoneOf(machine.Zone), machine.Name}] = machine.Num
	}
	var shown []cloud.Machine
	for _, machine := range all {
		if machine.Power != cloud.Terminated && newest[[2]string{zoneOf(machine.Zone), machine.Name}] == machine.Num {
			shown = append(shown, machine)
		}
	}
	return shown
}

func (f *Front) disks() []cloud.Disk {
	if f.model.WrongAccount() {
		return nil
	}
	return f.model.Disks()
}

func (f *Front) disksByHolder() map[int64][]cloud.Disk {
	held := map[int64][]cloud.Disk{}
	for _, disk := range f.disks() {
		for _, holder := range disk.Holders {
			held[holder] = append(held[holder], disk)
		}
	}
	return held
}

// machineAt finds the instance that a request names, by name or numeric id.
func (f *Front) machineAt(r *http.Request) (cloud.Machine, *refusal) {
	zone, name := r.PathValue("zone"), r.PathValue("name")
	for _, machine := range f.machines() {
		if zoneOf(machine.Zone) == zone && (machine.Name == name || InstanceID(machine) == name) {
			return machine, nil
		}
	}
	return cloud.Machine{}, notFound("projects/" + r.PathValue("project") + "/zones/" + zone + "/instances/" + name)
}

func (f *Front) getInstance(r *http.Request) (object, *refusal) {
	machine, refused := f.machineAt(r)
	if refused != nil {
		return nil, refused
	}
	return renderInstance(machine, f.disksByHolder()[machine.Num]), nil
}

func (f *Front) getDisk(r *http.Request) (object, *refusal) {
	scope := "zones/" + r.PathValue("zone")
	if region := r.PathValue("region"); region != "" {
		scope = "regions/" + region
	}
	for _, disk := range f.disks() {
		if disk.Name == r.PathValue("name") && diskScope(disk) == scope {
			return f.renderDisk(disk), nil
		}
	}
	return nil, notFound(requested(r))
}

func renderInstance(machine cloud.Machine, disks []cloud.Disk) object {
	var attached []object
	if machine.LocalDisks {
		attached = append(attached, object{"type": "SCRATCH", "deviceName": "local-ssd-0", "boot": false})
	}
	metadata := []object{{"key": "kube-env", "value": "KUBELET_ARGS: --v=2"}}
	if machine.InGroup {
		metadata = append(metadata, object{"key": "created-by", "value": "projects/" + ProjectNumber + "/" + machineScope(machine) + "/instanceGroupManagers/pool"})
	}
	for _, disk := range disks {
		attached = append(attached, object{
			"type": "PERSISTENT", "source": linkRoot + diskPath(disk), "deviceName": deviceName(disk), "boot": disk.BootOf == machine.Num,
		})
	}
	return object{
		"kind":               "compute#instance",
		"id":                 InstanceID(machine),
		"name":               machine.Name,
		"selfLink":           linkRoot + machinePath(machine),
		"status":             cmp.Or(machine.VendorState, statuses[machine.Power]),
		"labels":             machine.Tags,
		"creationTimestamp":  timestamp(machine.Created),
		"lastStartTimestamp": timestamp(machine.Started),
		"machineType":        linkRoot + "projects/" + Project + "/" + machineScope(machine) + "/machineTypes/" + cmp.Or(machine.Tags[MachineTypeLabel], "n2-standard-4"),
		"metadata":           object{"items": metadata},
		"disks":              attached,
		"networkInterfaces":  []object{{"name": "nic0", "networkIP": machine.Address}},
	}
}

// MachineTypeLabel, among a machine's tags, sets its machine type.
const MachineTypeLabel = "machine-type"

// timestamp is in Pacific time, as Compute Engine's are.
func timestamp(at time.Time) string {
	return at.In(time.FixedZone("", -8*60*60)).Format("2006-01-02T15:04:05.000-07:00")
}

// deviceName follows the CSI driver for its own disks, and the API's default for others.
func deviceName(disk cloud.Disk) string {
	switch {
	case !disk.MadeByDriver:
		return fmt.Sprintf("persistent-disk-%d", disk.Num)
	case disk.Regional:
		return disk.Name + "_regional"
	default:
		return disk.Name
	}
}

func (f *Front) renderDisk(disk cloud.Disk) object {
	reply := object{"kind": "compute#disk", "name": disk.Name, "selfLink": linkRoot + diskPath(disk), "status": "READY"}
	var users []string
	for _, holder := range disk.Holders {
		machine, _ := f.model.Machine(holder)
		users = append(users, linkRoot+machinePath(machine))
	}
	if len(users) > 0 {
		reply["users"] = users
	}
	if disk.Shareable {
		reply["accessMode"] = "READ_WRITE_MANY"
	}
	if disk.MadeByDriver {
		reply["description"] = fmt.Sprintf(`{"kubernetes.io/created-for/pv/name":%q,"storage.gke.io/created-by":"pd.csi.storage.gke.io"}`, disk.Name)
	}
	if strings.HasPrefix(disk.Name, MultiZonePrefix) {
		reply["labels"] = object{"goog-gke-multi-zone": "true"}
	}
	return reply
}

// MultiZonePrefix starts the name of each disk that is a copy of a multi-zone volume.
const MultiZonePrefix = "multi-zone-"
