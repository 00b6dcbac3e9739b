package gcp

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/unmoor/unmoor/providers"
)

const (
	// unspecified stands for a project, zone or region that an in-tree volume does not name.
	unspecified = "UNSPECIFIED"
	// multiZone stands for the zones that each hold a read-only copy of a disk.
	multiZone = "multi-zone"

	// A name starts with a letter, so it can never be taken for a numeric id.
	namePattern    = `[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?`
	projectPattern = `(?:[a-z0-9][-a-z0-9.]{0,252}:)?[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?`
)

var (
	machinePath = regexp.MustCompile(`^projects/(` + projectPattern + `)/(zones)/(` + namePattern + `)/(instances)/(` + namePattern + `)$`)
	diskPath    = regexp.MustCompile(`^projects/(` + projectPattern + `|` + unspecified + `)/(zones|regions)/(` +
		namePattern + `|` + unspecified + `)/(disks)/(` + namePattern + `)$`)
)

// resource is an instance or a disk. Its path is its id.
type resource struct {
	project    string
	scope      string // "zones" or "regions"
	location   string
	collection string // "instances" or "disks"
	name       string
}

func (r resource) String() string {
	return "projects/" + r.project + "/" + r.scope + "/" + r.location + "/" + r.collection + "/" + r.name
}

func (r resource) machineID() providers.MachineID { return providers.MachineID(r.String()) }
func (r resource) diskID() providers.DiskID       { return providers.DiskID(r.String()) }
func (r resource) regional() bool                 { return r.scope == "regions" }

// located reports whether the resource names one zone or region.
func (r resource) located() bool { return r.location != unspecified && r.location != multiZone }

func (r resource) region() string {
	if cut := strings.LastIndex(r.location, "-"); cut > 0 && !r.regional() {
		return r.location[:cut]
	}
	return r.location
}

func match(pattern *regexp.Regexp, path string) (resource, bool) {
	parts := pattern.FindStringSubmatch(path)
	if parts == nil {
		return resource{}, false
	}
	return resource{parts[1], parts[2], parts[3], parts[4], parts[5]}, true
}

func parseMachine(path string) (resource, error) {
	machine, ok := match(machinePath, path)
	if !ok || !machine.located() {
		return resource{}, fmt.Errorf("%.200q is not of the form projects/PROJECT/zones/ZONE/instances/NAME", path)
	}
	return machine, nil
}

func parseDisk(path string) (resource, error) {
	disk, ok := match(diskPath, path)
	if !ok || disk.regional() && disk.location == multiZone {
		return resource{}, fmt.Errorf("%.200q is not of the form projects/PROJECT/zones/ZONE/disks/NAME or projects/PROJECT/regions/REGION/disks/NAME", path)
	}
	return disk, nil
}

// linkPath drops the host and version from a link in an API reply.
func linkPath(link string) string {
	if start := strings.Index(link, "projects/"); start > 0 {
		return link[start:]
	}
	return link
}

func (provider) ParseProviderID(providerID string) (providers.MachineID, error) {
	rest, ok := strings.CutPrefix(providerID, "gce://")
	if !ok {
		return "", providers.ErrNotMine
	}
	if parts := strings.Split(rest, "/"); len(parts) == 3 {
		if machine, err := parseMachine(resource{parts[0], "zones", parts[1], "instances", parts[2]}.String()); err == nil {
			return machine.machineID(), nil
		}
	}
	return "", fmt.Errorf("%.200q is not of the form gce://PROJECT/ZONE/NAME", providerID)
}

func (provider) ParseNodeID(nodeID string) (providers.MachineID, error) {
	machine, err := parseMachine(nodeID)
	if err != nil {
		return "", err
	}
	return machine.machineID(), nil
}

func (provider) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	disk, err := parseDisk(handle)
	if err != nil {
		return "", err
	}
	return disk.diskID(), nil
}

func (provider) DetachCommand(diskID providers.DiskID, machineID providers.MachineID) []string {
	disk, isDisk := match(diskPath, string(diskID))
	machine, isMachine := match(machinePath, string(machineID))
	if !isDisk || !isMachine {
		return []string{"gcloud", "compute", "instances", "detach-disk", string(machineID), "--disk=" + string(diskID)}
	}
	command := []string{
		"gcloud", "compute", "instances", "detach-disk", machine.name,
		"--disk=" + disk.name, "--zone=" + machine.location, "--project=" + machine.project,
	}
	if disk.regional() {
		command = append(command, "--disk-scope=regional")
	}
	return command
}
