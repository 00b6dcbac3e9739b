package gcp

import (
	"context"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
)

// Asking for these alone matters: a GKE node's metadata runs to tens of kilobytes.
const (
	instanceFields = "id,selfLink,status,labels,creationTimestamp,lastStartTimestamp,machineType,metadata/items/key," +
		"disks(type,source,deviceName,boot),networkInterfaces(networkIP,ipv6Address,accessConfigs/natIP)"
	diskFields = "selfLink,status,users,accessMode,description,labels"
	listFields = "kind,nextPageToken,unreachables,items/*/warning/code,items/*/"

	unreachableWarning = "UNREACHABLE"
)

// listOptions leaves out what is empty, which the API may not take for absent.
func listOptions(filter, token string) []googleapi.CallOption {
	var options []googleapi.CallOption
	if filter != "" {
		options = append(options, googleapi.QueryParameter("filter", filter))
	}
	if token != "" {
		options = append(options, googleapi.QueryParameter("pageToken", token))
	}
	return options
}

func (c *client) instances() collection[compute.Instance] {
	return collection[compute.Instance]{
		name:     "instances",
		identify: func(instance *compute.Instance) (resource, error) { return parseMachine(linkPath(instance.SelfLink)) },
		get: func(ctx context.Context, r resource) (*compute.Instance, error) {
			return c.api.getInstance(ctx, r.project, r.location, r.name, instanceFields)
		},
		page: c.instancePage,
	}
}

func (c *client) instancePage(ctx context.Context, project, filter, token string) (*page[compute.Instance], error) {
	reply, err := c.api.listInstances(ctx, project, listOptions(filter, token))
	if err != nil {
		return nil, err
	}
	if reply == nil || reply.Kind != "compute#instanceAggregatedList" {
		return nil, errUnexpectedReply
	}
	result := &page[compute.Instance]{unreachable: reply.Unreachables, next: reply.NextPageToken}
	for scope, part := range reply.Items {
		result.items = append(result.items, part.Instances...)
		if part.Warning != nil && part.Warning.Code == unreachableWarning {
			result.unreachable = append(result.unreachable, scope)
		}
	}
	return result, nil
}

func (c *client) disks() collection[compute.Disk] {
	return collection[compute.Disk]{
		name:     "disks",
		identify: func(disk *compute.Disk) (resource, error) { return parseDisk(linkPath(disk.SelfLink)) },
		get:      c.api.getDisk,
		page:     c.diskPage,
	}
}

func (c *client) diskPage(ctx context.Context, project, filter, token string) (*page[compute.Disk], error) {
	reply, err := c.api.listDisks(ctx, project, listOptions(filter, token))
	if err != nil {
		return nil, err
	}
	if reply == nil || reply.Kind != "compute#diskAggregatedList" {
		return nil, errUnexpectedReply
	}
	result := &page[compute.Disk]{unreachable: reply.Unreachables, next: reply.NextPageToken}
	for scope, part := range reply.Items {
		result.items = append(result.items, part.Disks...)
		if part.Warning != nil && part.Warning.Code == unreachableWarning {
			result.unreachable = append(result.unreachable, scope)
		}
	}
	return result, nil
}
