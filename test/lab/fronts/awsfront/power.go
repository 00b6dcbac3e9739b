package awsfront

import (
	"encoding/xml"
	"net/url"
	"slices"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// The front's instance types, without and with an instance store.
const (
	plainType = "m7i.large"
	storeType = "m6id.large"
)

type stateChange struct {
	ID       string `xml:"instanceId"`
	Current  string `xml:"currentState>name"`
	Previous string `xml:"previousState>name"`
}

type stopReply struct {
	XMLName   xml.Name         `xml:"http://ec2.amazonaws.com/doc/2016-11-15/ StopInstancesResponse"`
	Instances set[stateChange] `xml:"instancesSet"`
}

type startReply struct {
	XMLName   xml.Name         `xml:"http://ec2.amazonaws.com/doc/2016-11-15/ StartInstancesResponse"`
	Instances set[stateChange] `xml:"instancesSet"`
}

// stopInstances plays a guest that hangs: unless told to skip the guest's
// shutdown, the instance stays in stopping.
func (v view) stopInstances(form url.Values) any {
	var reply stopReply
	for _, id := range numbered(form, "InstanceId") {
		machine, ok := v.machine(id)
		switch {
		case !ok:
			return noInstance(id)
		case machine.Power == cloud.Terminated:
			return badRequest("IncorrectInstanceState", "This instance '%s' is not in a state from which it can be stopped.", id)
		case machine.StopProtected:
			return badRequest("OperationNotPermitted", "The instance '%s' may not be stopped. Modify its 'disableApiStop' instance attribute and try again.", id)
		case machine.Spot && v.SpotInterruption == "":
			return badRequest("UnsupportedOperation", "You can't stop the Spot Instance '%s' because it is associated with a one-time Spot Instance request.", id)
		case machine.Power == cloud.Stopped || machine.Power == cloud.Suspended:
		case form.Get("Hibernate") == "true":
			v.model.SetPower(machine.Num, cloud.Suspended)
		case form.Get("SkipOsShutdown") != "true":
			v.model.SetPower(machine.Num, cloud.Stopping)
		default:
			if _, err := v.model.PowerOff(machine.Num, cloud.API); err != nil {
				return badRequest("IncorrectInstanceState", "%v", err)
			}
		}
		reply.Instances.Items = append(reply.Instances.Items, stateChange{id, "stopping", stateNames[machine.Power]})
	}
	return reply
}

func (v view) startInstances(form url.Values) any {
	var reply startReply
	for _, id := range numbered(form, "InstanceId") {
		machine, ok := v.machine(id)
		switch {
		case !ok:
			return noInstance(id)
		case machine.Power == cloud.Running || machine.Power == cloud.Starting:
		case machine.Power == cloud.Suspended:
			v.model.SetPower(machine.Num, cloud.Running)
		default:
			if _, err := v.model.PowerOn(machine.Num, cloud.API); err != nil {
				return badRequest("IncorrectInstanceState", "The instance '%s' is not in a state from which it can be started.", id)
			}
		}
		reply.Instances.Items = append(reply.Instances.Items, stateChange{id, "pending", stateNames[machine.Power]})
	}
	return reply
}

type attributeReply struct {
	XMLName   xml.Name `xml:"http://ec2.amazonaws.com/doc/2016-11-15/ DescribeInstanceAttributeResponse"`
	ID        string   `xml:"instanceId"`
	Protected bool     `xml:"disableApiStop>value"`
}

func (v view) describeInstanceAttribute(form url.Values) any {
	id := form.Get("InstanceId")
	if form.Get("Attribute") != "disableApiStop" {
		return badRequest("InvalidParameterValue", "Value for parameter attribute is invalid")
	}
	machine, ok := v.machine(id)
	if !ok {
		return noInstance(id)
	}
	return attributeReply{ID: id, Protected: machine.StopProtected}
}

type typeList struct {
	XMLName xml.Name          `xml:"http://ec2.amazonaws.com/doc/2016-11-15/ DescribeInstanceTypesResponse"`
	Types   set[instanceType] `xml:"instanceTypeSet"`
}

type instanceType struct {
	Name  string `xml:"instanceType"`
	Store bool   `xml:"instanceStorageSupported"`
}

func (view) describeInstanceTypes(form url.Values) any {
	var list typeList
	for _, name := range numbered(form, "InstanceType") {
		if !slices.Contains([]string{plainType, storeType}, name) {
			return badRequest("InvalidInstanceType", "The following supplied instance types do not exist: [%s]", name)
		}
		list.Types.Items = append(list.Types.Items, instanceType{name, name == storeType})
	}
	return list
}
