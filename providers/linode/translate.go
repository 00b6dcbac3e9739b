package linode

import (
	"regexp"
	"strings"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/numbered"
)

// driverLabel is the driver's only mark: an optional prefix and the PV's name,
// which has 16 digits of a UUID or all of it, cut to 32 characters. Older
// drivers drop the dashes.
var driverLabel = regexp.MustCompile(`^[\w-]{0,12}pvc[0-9a-f-]{16,29}$`)

func toMachine(instance linodego.Instance) providers.Machine {
	machine := providers.Machine{
		ID:     numbered.Format[providers.MachineID](int64(instance.ID)),
		State:  providers.Unknown,
		Status: string(instance.Status),
		Name:   instance.Label,
		Zone:   instance.Region,
		Tags:   map[string]string{},
	}
	// "stopped" is not among these: it means maintenance, which ends by itself.
	switch instance.Status {
	case linodego.InstanceRunning:
		machine.State = providers.Running
	case linodego.InstanceOffline:
		machine.State = providers.Stopped
	case linodego.InstanceShuttingDown, linodego.InstanceDeleting:
		machine.Stopping = true
	}
	if instance.Created != nil {
		machine.CreatedAt = *instance.Created
	}
	for _, address := range instance.IPv4 {
		if address != nil {
			machine.Addresses = append(machine.Addresses, address.String())
		}
	}
	for _, tag := range instance.Tags {
		key, value, _ := strings.Cut(tag, "=")
		machine.Tags[key] = value
	}
	return machine
}

func toDisk(volume linodego.Volume) providers.Disk {
	disk := providers.Disk{
		ID:           numbered.Format[providers.DiskID](int64(volume.ID)),
		Name:         volume.Label,
		Zone:         volume.Region,
		Busy:         volume.Status != linodego.VolumeActive,
		MadeByDriver: driverLabel.MatchString(volume.Label),
	}
	if volume.LinodeID != nil {
		disk.Holders = []providers.Holder{{Machine: numbered.Format[providers.MachineID](int64(*volume.LinodeID))}}
	}
	return disk
}
