package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/unmoor/unmoor/providers"
)

// The power states in which the hypervisor runs no guest.
const (
	noState  = 0
	shutDown = 4
)

// server is a row of Nova's database, which only the server's own host keeps true.
type server struct {
	ID, Name, Status string
	Task             string `json:"OS-EXT-STS:task_state"`
	Power            *int   `json:"OS-EXT-STS:power_state"`
	Zone             string `json:"OS-EXT-AZ:availability_zone"`
	// HostStatus is empty unless the operator's policy shows it.
	HostStatus string `json:"host_status"`
	Locked     bool
	LaunchedAt gophercloud.JSONRFC3339MilliNoZ `json:"OS-SRV-USG:launched_at"`
	// Image is an object, or "" for a server that boots from a volume.
	Image     json.RawMessage
	Addresses map[string][]struct{ Addr string }
	Metadata  map[string]string
	// Volumes includes the boot volume, and those still being attached.
	Volumes *[]serverVolume `json:"os-extended-volumes:volumes_attached"`
}

type serverVolume struct {
	ID                  providers.DiskID
	DeleteOnTermination *bool `json:"delete_on_termination"`
}

func (s server) id() string { return s.ID }

func (s *session) server(ctx context.Context, id providers.MachineID) (server, error) {
	var reply struct{ Server server }
	err := s.compute.get(ctx, "servers/"+string(id), &reply)
	if err == nil && reply.Server.ID != string(id) {
		err = errForeign
	}
	if err != nil {
		return server{}, fmt.Errorf("read server %s: %w", id, err)
	}
	return reply.Server, nil
}

func (s server) shelved() bool { return s.Status == "SHELVED" || s.Status == "SHELVED_OFFLOADED" }

func (s server) powerIs(states ...int) bool {
	return s.Power != nil && slices.Contains(states, *s.Power)
}

// off needs more than the status, which stays SHUTOFF until a start has finished.
func (s server) off() bool {
	switch s.Status {
	case "SHUTOFF", "SOFT_DELETED", "SHELVED":
		return s.Task == "" && s.powerIs(shutDown)
	case "SHELVED_OFFLOADED":
		return s.Task == "" && s.powerIs(shutDown, noState)
	}
	return false
}

// stopping includes a guest that has shut itself down, which Nova is about to mark SHUTOFF.
func (s server) stopping() bool {
	return slices.Contains([]string{"powering-off", "deleting", "soft-deleting"}, s.Task) || strings.HasPrefix(s.Task, "shelving") ||
		s.Status == "ACTIVE" && s.powerIs(shutDown)
}

func (s server) hostLost() bool { return s.HostStatus == "UNKNOWN" || s.HostStatus == "DOWN" }

func (s server) words() string {
	words := cmp.Or(s.Status, "without a status")
	switch {
	case s.Task != "":
		words += " with the task " + s.Task
	case s.Status == "SHUTOFF" && !s.off(), s.Status == "ACTIVE" && s.stopping():
		words += " with a power state that disagrees"
	}
	if s.hostLost() {
		words += ", on a compute host that does not answer"
	}
	return words
}

const hungRemedy = "If this lasts, the server's compute host may be down: Nova then accepts a stop or a deletion, and carries it out only when the host is back. " +
	"Ask the cloud's operator to power the host off and evacuate it. Do not delete the server: that frees its volumes while it may still write."

// machine judges a server by its own record.
func (s server) machine() providers.Machine {
	machine := providers.Machine{
		ID: providers.MachineID(s.ID), State: providers.Unknown, Status: s.words(),
		Name: s.Name, Zone: s.Zone, Tags: s.Metadata,
	}
	for _, network := range slices.Sorted(maps.Keys(s.Addresses)) {
		for _, address := range s.Addresses[network] {
			machine.Addresses = append(machine.Addresses, address.Addr)
		}
	}
	switch {
	case s.off():
		machine.State = providers.Stopped
	case s.stopping():
		machine.Stopping, machine.Remedy = true, hungRemedy
	case s.Status == "ACTIVE":
		machine.State = providers.Running
	}
	return machine
}

// judge adds what needs the server's volumes.
func (s *session) judge(ctx context.Context, now server, withDisks bool) (providers.Machine, error) {
	machine := now.machine()
	shelved := machine.State == providers.Stopped && now.shelved()
	if !shelved && !withDisks {
		return machine, nil
	}
	volumes, err := s.dataVolumes(ctx, now)
	if err != nil {
		return providers.Machine{}, err
	}
	for _, volume := range volumes {
		if withDisks {
			machine.Disks = append(machine.Disks, volume.ID)
		}
		// A repair releases all of a node's volumes to the driver, so one such volume holds it all.
		if shelved && (volume.DeleteOnTermination == nil || *volume.DeleteOnTermination) {
			machine.State = providers.Unknown
			machine.Status = fmt.Sprintf("%s with volume %s marked delete_on_termination", now.Status, volume.ID)
			machine.Remedy = fmt.Sprintf("Do not detach that volume: Nova would delete it. Unshelve the server, or clear the mark with "+
				"`openstack --os-compute-api-version 2.85 server volume set --preserve-on-termination %s %s`; the volumes are then freed.", now.ID, volume.ID)
		}
	}
	machine.DisksKnown = withDisks
	return machine, nil
}

// firstDevice is what Nova calls a root disk, on any bus.
var firstDevice = regexp.MustCompile(`^(/dev/)?(v|s|h|xv)da1?$`)

// dataVolumes leaves out the boot volume, if only one can be it. Nova names it only to administrators.
func (s *session) dataVolumes(ctx context.Context, now server) ([]serverVolume, error) {
	if now.Volumes == nil {
		return nil, fmt.Errorf("server %s does not list its volumes: check that the compute endpoint is that of API 2.1", now.ID)
	}
	if string(now.Image) != `""` {
		return *now.Volumes, nil
	}
	var reply struct {
		VolumeAttachments []struct {
			VolumeID providers.DiskID
			Device   string
		}
	}
	if err := s.compute.get(ctx, "servers/"+now.ID+"/os-volume_attachments", &reply); err != nil {
		return nil, fmt.Errorf("list the volumes of server %s: %w", now.ID, err)
	}
	var roots []providers.DiskID
	for _, attachment := range reply.VolumeAttachments {
		if firstDevice.MatchString(attachment.Device) {
			roots = append(roots, attachment.VolumeID)
		}
	}
	return slices.DeleteFunc(slices.Clone(*now.Volumes), func(volume serverVolume) bool { return len(roots) == 1 && volume.ID == roots[0] }), nil
}
