package awsfront

import (
	"cmp"
	"encoding/xml"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

var stateNames = map[cloud.Power]string{
	cloud.Starting:   "pending",
	cloud.Running:    "running",
	cloud.Stopping:   "stopping",
	cloud.Stopped:    "stopped",
	cloud.Suspended:  "stopped",
	cloud.Terminated: "terminated",
}

type instanceList struct {
	XMLName      xml.Name         `xml:"http://ec2.amazonaws.com/doc/2016-11-15/ DescribeInstancesResponse"`
	Reservations set[reservation] `xml:"reservationSet"`
	NextToken    string           `xml:"nextToken,omitempty"`
}

type reservation struct {
	Instance instance `xml:"instancesSet>item"`
}

type instance struct {
	ID          string       `xml:"instanceId"`
	State       string       `xml:"instanceState>name"`
	Type        string       `xml:"instanceType"`
	Launched    time.Time    `xml:"launchTime"`
	Lifecycle   string       `xml:"instanceLifecycle,omitempty"`
	SpotRequest string       `xml:"spotInstanceRequestId,omitempty"`
	Managed     bool         `xml:"operator>managed"`
	RootType    string       `xml:"rootDeviceType"`
	Reason      *stateReason `xml:"stateReason"`
	Hibernation bool         `xml:"hibernationOptions>configured"`
	DNSName     string       `xml:"privateDnsName"`
	Address     string       `xml:"privateIpAddress,omitempty"`
	Zone        string       `xml:"placement>availabilityZone"`
	RootDevice  string       `xml:"rootDeviceName"`
	Mappings    set[mapping] `xml:"blockDeviceMapping"`
	Tags        set[tag]     `xml:"tagSet"`
}

type stateReason struct {
	Code string `xml:"code"`
}

type mapping struct {
	Device   string `xml:"deviceName"`
	VolumeID string `xml:"ebs>volumeId"`
	Status   string `xml:"ebs>status"`
}

func (v view) describeInstances(form url.Values) any {
	l, refused := v.parseListing(form, "InstanceId", 1000, "instance-id", "tag-key")
	if refused != nil {
		return refused
	}
	if v.FailingZone != "" && len(l.ids) == 0 {
		return unavailable()
	}
	for _, id := range l.ids {
		machine, ok := v.machine(id)
		if !ok {
			return noInstance(id)
		}
		if zone(machine.Zone) == v.FailingZone {
			return unavailable()
		}
	}
	matches := l.matcher("instance-id")
	machines, next := page(l, slices.DeleteFunc(v.model.Machines(), func(machine cloud.Machine) bool {
		return machine.Power == cloud.Terminated && machine.Unlisted || !matches(instanceID(machine.Num), machine.Tags)
	}))
	list := instanceList{NextToken: next}
	mappings := v.mappings(machines)
	for _, machine := range machines {
		list.Reservations.Items = append(list.Reservations.Items, reservation{v.instance(machine, mappings[instanceID(machine.Num)])})
	}
	return list
}

func (v view) mappings(machines []cloud.Machine) map[string][]mapping {
	wanted := map[int64]bool{}
	for _, machine := range machines {
		wanted[machine.Num] = true
	}
	changing := map[int64]bool{}
	for _, op := range v.pending {
		changing[op.Disk] = true
	}
	byInstance := map[string][]mapping{}
	for _, disk := range v.model.Disks() {
		if changing[disk.Num] || slices.ContainsFunc(disk.Holders, func(holder int64) bool { return wanted[holder] }) {
			for _, a := range v.attachments(disk) {
				byInstance[a.InstanceID] = append(byInstance[a.InstanceID], mapping{a.Device, a.VolumeID, a.Status})
			}
		}
	}
	return byInstance
}

func (v view) instance(machine cloud.Machine, mappings []mapping) instance {
	tags := map[string]string{}
	maps.Copy(tags, machine.Tags)
	if machine.InGroup {
		tags["aws:autoscaling:groupName"] = "nodes"
	}
	one := instance{
		Type:        plainType,
		Launched:    machine.Started.UTC().Truncate(time.Second),
		Managed:     v.Managed,
		Hibernation: v.Hibernation,
		RootType:    "ebs",
		ID:          instanceID(machine.Num),
		State:       cmp.Or(machine.VendorState, stateNames[machine.Power]),
		Zone:        zone(machine.Zone),
		RootDevice:  v.rootDevice(),
		Tags:        tagSet(tags),
	}
	if machine.Power != cloud.Terminated {
		one.DNSName, one.Address, one.Mappings.Items = machine.Name, machine.Address, mappings
	}
	if machine.LocalDisks {
		one.Type = storeType
	}
	if machine.Spot {
		one.Lifecycle, one.SpotRequest = "spot", spotRequestID(machine.Num)
	}
	switch {
	case machine.Spot && (machine.Power == cloud.Stopped || machine.Power == cloud.Suspended) && !v.stoppedByAPI(machine):
		one.Reason = &stateReason{"Server.SpotInstanceShutdown"}
	case machine.Power == cloud.Suspended:
		one.Hibernation, one.Reason = true, &stateReason{"Client.UserInitiatedHibernate"}
	case !machine.Power.Alive():
		one.Reason = &stateReason{"Client.UserInitiatedShutdown"}
	}
	return one
}

func noInstance(id string) *refusal {
	return badRequest("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
}

func (v view) stoppedByAPI(machine cloud.Machine) bool {
	return slices.ContainsFunc(v.model.PowerOperations(), func(op cloud.PowerOperation) bool {
		return op.Machine == machine.Num && !op.On && !op.Started.Before(machine.Started)
	})
}
