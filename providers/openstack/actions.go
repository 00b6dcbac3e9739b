package openstack

import (
	"context"
	"fmt"
	"net/url"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/unmoor/unmoor/providers"
)

// action is a request in a server's history, which outlasts the server until the
// operator archives it.
type action struct {
	Action    string
	RequestID string                          `json:"request_id"`
	Server    providers.MachineID             `json:"instance_uuid"`
	StartTime gophercloud.JSONRFC3339MilliNoZ `json:"start_time"`
	UpdatedAt gophercloud.JSONRFC3339MilliNoZ `json:"updated_at"`
	// Events are what each service did about the request. A list leaves them out.
	Events []event
}

// event has no Result until it has ended.
type event struct{ Event, Result string }

func actionsPath(id providers.MachineID) string {
	return "servers/" + string(id) + "/os-instance-actions"
}

// actions returns a server's latest actions, newest first.
func (s *session) actions(ctx context.Context, id providers.MachineID) ([]action, error) {
	var reply struct{ InstanceActions *[]action }
	err := s.compute.get(ctx, fmt.Sprintf("%s?limit=%d", actionsPath(id), pageSize), &reply)
	if err == nil && reply.InstanceActions == nil {
		err = errForeign
	}
	if err != nil {
		return nil, fmt.Errorf("list the actions of server %s: %w", id, err)
	}
	return *reply.InstanceActions, nil
}

func (s *session) action(ctx context.Context, id providers.MachineID, requestID string) (action, error) {
	var reply struct{ InstanceAction action }
	err := s.compute.get(ctx, actionsPath(id)+"/"+url.PathEscape(requestID), &reply)
	if err == nil && (reply.InstanceAction.Server != id || reply.InstanceAction.RequestID != requestID) {
		err = errForeign
	}
	if err != nil {
		return action{}, fmt.Errorf("read an action of server %s: %w", id, err)
	}
	return reply.InstanceAction, nil
}
