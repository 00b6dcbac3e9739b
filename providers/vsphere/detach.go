package vsphere

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/vmware/govmomi/cns"
	cnsmethods "github.com/vmware/govmomi/cns/methods"
	cnstypes "github.com/vmware/govmomi/cns/types"
	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/internal/sleep"
	"github.com/unmoor/unmoor/providers"
)

func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	if err := c.detach(ctx, request); err != nil {
		return fmt.Errorf("vsphere: detaching disk %s from VM %s: %w", request.Disk.ID, request.Machine.ID, err)
	}
	return nil
}

func (c *client) detach(ctx context.Context, request providers.Detach) error {
	if request.Force {
		return notDone(errors.New("vSphere has no forced detach"))
	}
	var (
		live   *session
		target *vm
	)
	err := c.withSession(ctx, func(s *session) (err error) {
		live = s
		target, err = s.readTarget(ctx, request.Machine)
		return err
	})
	if err == nil {
		err = mayDetach(target, request.Disk)
	}
	if err != nil {
		return notDone(err)
	}

	// This is the package's only write, and stays outside withSession's retry.
	started, err := cnsmethods.CnsDetachVolume(ctx, live.cns, &cnstypes.CnsDetachVolume{
		This:        cns.CnsVolumeManagerInstance,
		DetachSpecs: []cnstypes.CnsVolumeAttachDetachSpec{{VolumeId: cnstypes.CnsVolumeId{Id: string(request.Disk.ID)}, Vm: target.ref}},
	})
	if wasRefused(err) {
		return notDone(err)
	} else if err != nil {
		return err
	}
	info, err := c.awaitTask(ctx, started.Returnval)
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", started.Returnval.Value, err)
	}
	return outcome(info)
}

func (s *session) readTarget(ctx context.Context, machine providers.Machine) (*vm, error) {
	ids, err := wellFormed([]providers.MachineID{machine.ID})
	if err != nil {
		return nil, err
	}
	found, err := s.find(ctx, ids)
	if err != nil {
		return nil, err
	}
	hits := found[machine.ID]
	vms, err := s.readVMs(ctx, hits)
	if err != nil {
		return nil, err
	}
	switch now := resolve(machine.ID, hits, vms); {
	case now.Incarnation == "":
		return nil, fmt.Errorf("the VM cannot be identified: %s", now.Status)
	case machine.Incarnation != "" && machine.Incarnation != now.Incarnation:
		return nil, errors.New("another VM has taken its id")
	}
	return vms[hits[0]], nil
}

// mayDetach is the last look: vSphere would pull a disk from a running VM too.
func mayDetach(target *vm, disk providers.Disk) error {
	device, attached := target.disk(disk.ID)
	switch state, status := target.state(); {
	case state != providers.Stopped:
		return fmt.Errorf("the VM is not known to be off: %s", status)
	case !attached || !device.firstClass:
		return errors.New("the VM has no such First Class Disk")
	case device.boot:
		return errors.New("it is the VM's boot disk")
	}
	return nil
}

func wasRefused(err error) bool {
	var status statusError
	return errors.Is(err, providers.ErrCredentials) ||
		errors.As(err, &status) && status == http.StatusTooManyRequests ||
		isDeleted(err) || fault.Is(err, &types.NotFound{}) || fault.Is(err, &types.InvalidArgument{})
}

// awaitTask polls, since a long poll would leave a collector behind when ctx ends.
func (c *client) awaitTask(ctx context.Context, ref reference) (types.TaskInfo, error) {
	spec := types.PropertyFilterSpec{
		ObjectSet: []types.ObjectSpec{{Obj: ref}},
		PropSet:   []types.PropertySpec{{Type: "Task", PathSet: []string{"info"}}},
	}
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		var info types.TaskInfo
		err := c.withSession(ctx, func(s *session) error {
			tasks, err := s.retrieve(ctx, s.cnsTasks, spec)
			if err != nil {
				return err
			}
			if len(tasks) != 1 {
				return errors.New("vCenter does not show the task")
			}
			info = value[types.TaskInfo](tasks[0], "info")
			return tasks[0].unread
		})
		if err != nil || info.State == types.TaskInfoStateSuccess || info.State == types.TaskInfoStateError {
			return info, err
		}
		if err := sleep.For(ctx, pause); err != nil {
			return info, err
		}
	}
}

// outcome looks inside the task, which succeeds even when its one volume failed.
func outcome(info types.TaskInfo) error {
	failure := info.Error
	if failure == nil {
		batch, _ := info.Result.(cnstypes.CnsVolumeOperationBatchResult)
		if info.State != types.TaskInfoStateSuccess || len(batch.VolumeResults) != 1 {
			return fmt.Errorf("%s ended without a result", info.Key)
		}
		if failure = batch.VolumeResults[0].GetCnsVolumeOperationResult().Fault; failure == nil {
			return nil
		}
	}
	err := faultError(failure)
	var lostHost types.BaseHostCommunication
	if _, lost := fault.As(err, &lostHost); lost || fault.Is(err, &types.Timedout{}) {
		// vCenter gave up, but the host may yet do it.
		return err
	}
	return notDone(err)
}

func notDone(err error) error { return fmt.Errorf("%w: %w", providers.ErrNotDone, err) }
