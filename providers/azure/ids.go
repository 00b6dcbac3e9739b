package azure

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/unmoor/unmoor/providers"
)

// Azure ignores case in ids and does not preserve it, so every id is kept in lower case.
const (
	groupPattern = `/subscriptions/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/resourcegroups/([-\pL\pN_.()]{0,89}[-\pL\pN_()])`
	namePattern  = `[\pL\pN_][-\pL\pN_.]{0,79}`
	compute      = "/providers/microsoft.compute/"
)

var (
	groupPath    = regexp.MustCompile(`^` + groupPattern + `$`)
	diskPath     = regexp.MustCompile(`^` + groupPattern + regexp.QuoteMeta(compute) + `disks/(` + namePattern + `)$`)
	singleVMPath = regexp.MustCompile(`^` + groupPattern + regexp.QuoteMeta(compute) + `virtualmachines/(` + namePattern + `)$`)
	// A disk's managedBy spells an instance <set>_<number>, and everything else <number>.
	instancePath = regexp.MustCompile(`^` + groupPattern + regexp.QuoteMeta(compute) +
		`virtualmachinescalesets/(` + namePattern + `)/virtualmachines/(?:(` + namePattern + `)_)?(0|[1-9][0-9]{0,18})$`)
	nodeName = regexp.MustCompile(`^[a-z0-9][-a-z0-9.]{0,252}$`)
)

// group is a resource group.
type group struct{ subscription, name string }

func (g group) path() string {
	return "/subscriptions/" + g.subscription + "/resourcegroups/" + g.name
}

func parseGroup(subscription, name string) (group, error) {
	parts := groupPath.FindStringSubmatch(strings.ToLower(group{subscription, name}.path()))
	if parts == nil {
		return group{}, errors.New("AZURE_SUBSCRIPTION_ID (subscriptionId) must be a UUID, and AZURE_RESOURCE_GROUP (resourceGroup) the name of a resource group in it")
	}
	return group{parts[1], parts[2]}, nil
}

// fleet is the VMs that one list has: the instances of a uniform scale set or,
// with no set, the group's other VMs.
type fleet struct {
	group
	set string
}

func (f fleet) path() string {
	if f.set == "" {
		return f.group.path() + compute + "virtualmachines"
	}
	return f.group.path() + compute + "virtualmachinescalesets/" + f.set + "/virtualmachines"
}

// vmRef is a place for a VM: a name or an instance number, which a later VM may take over.
type vmRef struct {
	fleet fleet
	name  string
}

func (r vmRef) path() string            { return r.fleet.path() + "/" + r.name }
func (r vmRef) id() providers.MachineID { return providers.MachineID(r.path()) }

func parseVM(id string) (vmRef, error) {
	if parts := singleVMPath.FindStringSubmatch(strings.ToLower(id)); parts != nil {
		return vmRef{fleet{group: group{parts[1], parts[2]}}, parts[3]}, nil
	}
	if parts := instancePath.FindStringSubmatch(strings.ToLower(id)); parts != nil && (parts[4] == "" || parts[4] == parts[3]) {
		return vmRef{fleet{group{parts[1], parts[2]}, parts[3]}, parts[5]}, nil
	}
	return vmRef{}, fmt.Errorf("%.300q is not the resource id of a virtual machine or of a scale set's instance", id)
}

type diskRef struct {
	group group
	name  string
}

func disksOf(g group) string           { return g.path() + compute + "disks" }
func (r diskRef) path() string         { return disksOf(r.group) + "/" + r.name }
func (r diskRef) id() providers.DiskID { return providers.DiskID(r.path()) }

func parseDisk(id string) (diskRef, error) {
	parts := diskPath.FindStringSubmatch(strings.ToLower(id))
	if parts == nil {
		return diskRef{}, fmt.Errorf("%.300q is not of the form /subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Compute/disks/NAME", id)
	}
	return diskRef{group{parts[1], parts[2]}, parts[3]}, nil
}

func (provider) ParseProviderID(providerID string) (providers.MachineID, error) {
	// The cloud controller gives the same scheme to nodes that are no Azure VMs.
	id, ours := strings.CutPrefix(providerID, "azure://")
	if !ours || !strings.Contains(strings.ToLower(id), compute) {
		return "", providers.ErrNotMine
	}
	ref, err := parseVM(id)
	if err != nil {
		return "", err
	}
	return ref.id(), nil
}

// ParseNodeID gets only the Node's name, which is its VM's computer name.
func (provider) ParseNodeID(nodeID string) (providers.MachineID, error) {
	name := strings.ToLower(nodeID)
	if !nodeName.MatchString(name) {
		return "", fmt.Errorf("%.300q is not a node's name", nodeID)
	}
	return providers.MachineNamed(name), nil
}

func (provider) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	ref, err := parseDisk(handle)
	if err != nil {
		return "", err
	}
	return ref.id(), nil
}

// DetachCommand sends unmoor's own request, since `az vmss disk detach` goes by
// LUN and writes the whole instance.
func (provider) DetachCommand(disk providers.DiskID, machine providers.MachineID) []string {
	if name, named := machine.Name(); named {
		machine = providers.MachineID("<resource id of " + name + ">")
	}
	return []string{
		"az", "rest", "--method", "post", "--url", string(machine) + "/" + detachAction + "?api-version=" + vmAPIVersion,
		"--body", string(detachBody(string(disk))),
	}
}
