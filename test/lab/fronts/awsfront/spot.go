package awsfront

import (
	"encoding/xml"
	"fmt"
	"net/url"
)

type spotRequestList struct {
	XMLName  xml.Name         `xml:"http://ec2.amazonaws.com/doc/2016-11-15/ DescribeSpotInstanceRequestsResponse"`
	Requests set[spotRequest] `xml:"spotInstanceRequestSet"`
}

type spotRequest struct {
	ID           string `xml:"spotInstanceRequestId"`
	InstanceID   string `xml:"instanceId"`
	Type         string `xml:"type"`
	Interruption string `xml:"instanceInterruptionBehavior"`
}

func spotRequestID(num int64) string { return fmt.Sprintf("sir-%08x", num) }

func (v view) describeSpotRequests(form url.Values) any {
	l, refused := v.parseListing(form, "SpotInstanceRequestId", 1000, "spot-instance-request-id")
	if refused != nil {
		return refused
	}
	matches := l.matcher("spot-instance-request-id")
	var list spotRequestList
	for _, machine := range v.model.Machines() {
		if id := spotRequestID(machine.Num); machine.Spot && matches(id, nil) {
			request := spotRequest{id, instanceID(machine.Num), "one-time", "terminate"}
			if v.SpotInterruption != "" {
				request.Type, request.Interruption = "persistent", v.SpotInterruption
			}
			list.Requests.Items = append(list.Requests.Items, request)
		}
	}
	return list
}
