package vsphere

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/unmoor/unmoor/providers"
)

var (
	uuidForm = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)
	// A damaged uuid must not pass for a name, which would then be "not found".
	damagedUUIDForm = regexp.MustCompile(`^([[:xdigit:]]{32}$|[[:xdigit:]]{8}-[[:xdigit:]]{4}(-|$))`)
	nodeNameForm    = regexp.MustCompile(`^[[:alnum:]]([[:alnum:].-]{0,251}[[:alnum:]])?$`)
	diskPathForm    = regexp.MustCompile(`^\[([^\]\pC]{1,255})\] *([^\pC ][^\pC]{0,999}\.vmdk)$`)
)

const unsetUUID = "00000000-0000-0000-0000-000000000000"

func (provider) ParseProviderID(providerID string) (providers.MachineID, error) {
	uuid, ok := strings.CutPrefix(strings.TrimSpace(providerID), "vsphere://")
	if !ok {
		return "", providers.ErrNotMine
	}
	if id := machineID(uuid); id != "" {
		return id, nil
	}
	return "", fmt.Errorf("providerID %.80q is not vsphere://<BIOS uuid>", providerID)
}

func (provider) ParseNodeID(nodeID string) (providers.MachineID, error) {
	if id := machineID(nodeID); id != "" {
		return id, nil
	}
	name := strings.TrimSpace(nodeID)
	if !nodeNameForm.MatchString(name) || damagedUUIDForm.MatchString(strings.ToLower(name)) {
		return "", fmt.Errorf("vSphere node id %.80q is neither a BIOS uuid nor a node's name", nodeID)
	}
	return providers.MachineNamed(name), nil
}

func (provider) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	handle = strings.TrimSpace(handle)
	switch {
	case strings.HasPrefix(handle, "file:"):
		return "", providers.ErrNotMine
	case uuidForm.MatchString(handle):
		return diskID(handle), nil
	}
	if path := pathID(handle); path != "" {
		return path, nil
	}
	return "", fmt.Errorf("vSphere volume handle %.80q is neither a disk's uuid nor \"[datastore] path.vmdk\"", handle)
}

// machineID gives a BIOS uuid and its byte-swapped form one spelling, or
// returns "" for anything else. Where it can tell, it picks vSphere's own, so
// that a person can search for it.
func machineID(uuid string) providers.MachineID {
	uuid = strings.ToLower(strings.TrimSpace(uuid))
	if !uuidForm.MatchString(uuid) || uuid == unsetUUID {
		return ""
	}
	swapped := swapBytes(uuid)
	switch {
	case hasVMwarePrefix(uuid) == hasVMwarePrefix(swapped):
		uuid = min(uuid, swapped)
	case hasVMwarePrefix(swapped):
		uuid = swapped
	}
	return providers.MachineID(uuid)
}

// vCenter starts the uuids that it makes with 42, and ESXi with "VM".
func hasVMwarePrefix(uuid string) bool {
	return strings.HasPrefix(uuid, "42") || strings.HasPrefix(uuid, "564d")
}

// swapBytes reverses the first three groups, as a guest's SMBIOS table does.
func swapBytes(u string) string {
	return u[6:8] + u[4:6] + u[2:4] + u[0:2] + "-" + u[11:13] + u[9:11] + "-" + u[16:18] + u[14:16] + u[18:]
}

func diskID(uuid string) providers.DiskID { return providers.DiskID(strings.ToLower(uuid)) }

// pathID spells an in-tree volume's path as vSphere does, without the datastore
// cluster or folder that Kubernetes allows before the datastore's name. It
// returns "" for anything else.
func pathID(path string) providers.DiskID {
	parts := diskPathForm.FindStringSubmatch(path)
	if parts == nil {
		return ""
	}
	datastore := parts[1][strings.LastIndex(parts[1], "/")+1:]
	if datastore == "" {
		return ""
	}
	return providers.DiskID("[" + datastore + "] " + parts[2])
}

func isPath(id providers.DiskID) bool { return strings.HasPrefix(string(id), "[") }
