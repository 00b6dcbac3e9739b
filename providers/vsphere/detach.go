package vsphere

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/vmware/govmomi/cns"
	cnsmethods "github.com/vmware/govmomi/cns/methods"
	cnstypes "github.com/vmware/govmomi/cns/types"
	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/providers"
)

func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	if err := c.detach(ctx, request); err != nil {
		return fmt.Errorf("vsphere: detaching disk %s from VM %s: %w", request.Disk.ID, request.Machine.ID, err)
	}
	return nil
}

var taskPoll = wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Cap: time.Second, Steps: math.MaxInt}

// detach goes through CNS, as the driver does. CNS refuses a disk that it has
// lost, so that one is taken off by the VM's own call, which also keeps the disk.
func (c *client) detach(ctx context.Context, request providers.Detach) error {
	if request.Force {
		return notDone(errors.New("vSphere has no forced detach"))
	}
	if _, lost := c.lostByCNS.get(request.Disk.ID); !lost {
		err := c.detachBy(ctx, request, throughCNS)
		if !errors.Is(err, providers.ErrNotDone) || !fault.Is(err, &types.NotFound{}) {
			return err
		}
	}
	err := c.detachBy(ctx, request, throughVM)
	if errors.Is(err, providers.ErrExpired) {
		// The next proof must not be spent on the same refusal.
		c.lostByCNS.put(request.Disk.ID, true)
	} else {
		c.lostByCNS.forget(request.Disk.ID)
	}
	if err != nil {
		return fmt.Errorf("CNS has lost the disk, so the VM was asked to let go of it: %w", err)
	}
	return nil
}

// detachCall starts a detach, and returns its task.
type detachCall func(ctx context.Context, s *session, vm reference, disk providers.DiskID) (reference, error)

func throughCNS(ctx context.Context, s *session, vm reference, disk providers.DiskID) (reference, error) {
	started, err := cnsmethods.CnsDetachVolume(ctx, s.cns, &cnstypes.CnsDetachVolume{
		This:        cns.CnsVolumeManagerInstance,
		DetachSpecs: []cnstypes.CnsVolumeAttachDetachSpec{{VolumeId: cnstypes.CnsVolumeId{Id: string(disk)}, Vm: vm}},
	})
	if err != nil {
		return reference{}, err
	}
	return started.Returnval, nil
}

func throughVM(ctx context.Context, s *session, vm reference, disk providers.DiskID) (reference, error) {
	started, err := methods.DetachDisk_Task(ctx, s.vim, &types.DetachDisk_Task{This: vm, DiskId: types.ID{Id: string(disk)}})
	if err != nil {
		return reference{}, err
	}
	return started.Returnval, nil
}

func (c *client) detachBy(ctx context.Context, request providers.Detach, call detachCall) error {
	var task reference
	allow := func(target *vm) error { return mayDetach(target, request.Disk) }
	err := c.write(ctx, request.Machine, request.NotAfter, allow, func(s *session, vm reference) (err error) {
		task, err = call(ctx, s, vm, request.Disk.ID)
		return err
	})
	if err != nil {
		return err
	}
	info, err := c.awaitTask(ctx, task)
	if err != nil {
		return fmt.Errorf("waiting for %s: %w", task.Value, err)
	}
	return outcome(info)
}

// mayDetach is the last look: vSphere would pull a disk from a running VM too.
func mayDetach(target *vm, disk providers.Disk) error {
	if err := target.requireOff(); err != nil {
		return err
	}
	switch device, attached := target.disk(disk.ID); {
	case !attached || !device.firstClass:
		return errors.New("the VM has no such First Class Disk")
	case device.boot:
		return errors.New("it is the VM's boot disk")
	}
	return nil
}

// awaitTask polls, since a long poll would leave a collector behind when ctx ends.
func (c *client) awaitTask(ctx context.Context, ref reference) (types.TaskInfo, error) {
	spec := types.PropertyFilterSpec{
		ObjectSet: []types.ObjectSpec{{Obj: ref}},
		PropSet:   []types.PropertySpec{{Type: "Task", PathSet: []string{"info"}}},
	}
	var info types.TaskInfo
	err := taskPoll.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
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
		return info.State == types.TaskInfoStateSuccess || info.State == types.TaskInfoStateError, err
	})
	return info, err
}

// outcome looks inside the task, which succeeds even when its one volume failed.
func outcome(info types.TaskInfo) error {
	failure := info.Error
	if info.State == types.TaskInfoStateSuccess && info.DescriptionId == detachDiskTask {
		return nil
	}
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
	if general, ok := failure.Fault.(*cnstypes.CnsFault); ok && general.FaultCause == nil {
		// CNS says this of any failure that it has no name for, a lost host among them.
		return fmt.Errorf("%w: %q", err, general.Reason)
	}
	return notDone(err)
}
