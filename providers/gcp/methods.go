package gcp

import (
	"context"

	"google.golang.org/api/compute/v1"
	"google.golang.org/api/googleapi"
)

// methods are the calls of the SDK that unmoor makes. If client held the SDK's service
// itself, the linker would keep all of Compute Engine's API for reflection.
type methods struct {
	getInstance     func(ctx context.Context, project, zone, name string, fields googleapi.Field) (*compute.Instance, error)
	listInstances   func(ctx context.Context, project string, options []googleapi.CallOption) (*compute.InstanceAggregatedList, error)
	getDisk         func(ctx context.Context, disk resource) (*compute.Disk, error)
	listDisks       func(ctx context.Context, project string, options []googleapi.CallOption) (*compute.DiskAggregatedList, error)
	listOperations  func(ctx context.Context, at zone, options []googleapi.CallOption) (*compute.OperationList, error)
	awaitOperation  func(ctx context.Context, on resource, name string) (*compute.Operation, error)
	testPermissions func(ctx context.Context, on resource, permissions []string) (*compute.TestPermissionsResponse, error)

	// The writes name an instance by its id, so that they cannot reach a successor.
	detachDisk func(ctx context.Context, machine located[compute.Instance], device string) (*compute.Operation, error)
	stop       func(ctx context.Context, machine located[compute.Instance], discardLocalSSD bool) (*compute.Operation, error)
	start      func(ctx context.Context, machine located[compute.Instance]) (*compute.Operation, error)
}

func methodsOf(api *compute.Service) methods {
	return methods{
		getInstance: func(ctx context.Context, project, zone, name string, fields googleapi.Field) (*compute.Instance, error) {
			return api.Instances.Get(project, zone, name).Fields(fields).Context(ctx).Do()
		},
		listInstances: func(ctx context.Context, project string, options []googleapi.CallOption) (*compute.InstanceAggregatedList, error) {
			return api.Instances.AggregatedList(project).Fields(listFields + "instances(" + instanceFields + ")").Context(ctx).Do(options...)
		},
		getDisk: func(ctx context.Context, disk resource) (*compute.Disk, error) {
			if disk.regional() {
				return api.RegionDisks.Get(disk.project, disk.location, disk.name).Fields(diskFields).Context(ctx).Do()
			}
			return api.Disks.Get(disk.project, disk.location, disk.name).Fields(diskFields).Context(ctx).Do()
		},
		listDisks: func(ctx context.Context, project string, options []googleapi.CallOption) (*compute.DiskAggregatedList, error) {
			return api.Disks.AggregatedList(project).Fields(listFields + "disks(" + diskFields + ")").Context(ctx).Do(options...)
		},
		listOperations: func(ctx context.Context, at zone, options []googleapi.CallOption) (*compute.OperationList, error) {
			return api.ZoneOperations.List(at.project, at.name).Fields(operationFields).Context(ctx).Do(options...)
		},
		awaitOperation: func(ctx context.Context, on resource, name string) (*compute.Operation, error) {
			return api.ZoneOperations.Wait(on.project, on.location, name).Context(ctx).Do()
		},
		testPermissions: func(ctx context.Context, on resource, permissions []string) (*compute.TestPermissionsResponse, error) {
			question := &compute.TestPermissionsRequest{Permissions: permissions}
			return api.Instances.TestIamPermissions(on.project, on.location, on.name, question).Context(ctx).Do()
		},
		detachDisk: func(ctx context.Context, machine located[compute.Instance], device string) (*compute.Operation, error) {
			return api.Instances.DetachDisk(machine.project, machine.location, incarnationOf(machine.item), device).Context(ctx).Do()
		},
		stop: func(ctx context.Context, machine located[compute.Instance], discardLocalSSD bool) (*compute.Operation, error) {
			call := api.Instances.Stop(machine.project, machine.location, incarnationOf(machine.item)).NoGracefulShutdown(true)
			if discardLocalSSD {
				call.DiscardLocalSsd(true)
			}
			return call.Context(ctx).Do()
		},
		start: func(ctx context.Context, machine located[compute.Instance]) (*compute.Operation, error) {
			return api.Instances.Start(machine.project, machine.location, incarnationOf(machine.item)).Context(ctx).Do()
		},
	}
}
