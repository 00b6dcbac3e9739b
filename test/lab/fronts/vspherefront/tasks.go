package vspherefront

import (
	"errors"
	"fmt"

	cnstypes "github.com/vmware/govmomi/cns/types"
	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/vpx"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

const detachDisk = "VirtualMachine.detachDisk"

func taskKey(op cloud.Operation) string { return fmt.Sprintf("task-%d", op.ID) }

// trackedTask is the task of an operation that has yet to be seen finished.
type trackedTask struct {
	*mo.Task
	operation int64
}

// RunningTask returns a task that never ends. Call it only from Quirks.EditVM.
func (f *Front) RunningTask(descriptionID string) types.ManagedObjectReference {
	return f.task("task-"+descriptionID, descriptionID).Self
}

func (f *Front) task(key, descriptionID string) *mo.Task {
	ref := reference{Type: "Task", Value: key}
	if task, ok := f.sim.Map.Get(ref).(*mo.Task); ok {
		return task
	}
	task := &mo.Task{Info: types.TaskInfo{
		Key: key, Task: ref, DescriptionId: descriptionID, State: types.TaskInfoStateRunning, Reason: &types.TaskReasonUser{UserName: Username},
	}}
	task.Self = ref
	f.sim.Map.Put(task)
	return task
}

func (f *Front) track(op cloud.Operation) reference {
	kind := "com.vmware.cns.tasks.detachvolume"
	if op.Attach {
		kind = "com.vmware.cns.tasks.attachvolume"
	}
	task := f.task(taskKey(op), kind)
	f.tasks[task.Self.Value] = &trackedTask{task, op.ID}
	return task.Self
}

// followOperations returns each machine's unfinished tasks, the driver's too.
func (f *Front) followOperations() map[int64][]reference {
	for _, op := range f.model.Pending() {
		f.track(op)
	}
	manager := f.sim.Map.Get(*vpx.ServiceContent.TaskManager).(*simulator.TaskManager)
	manager.RecentTask = nil
	tasksOf := map[int64][]reference{}
	for key, task := range f.tasks {
		op, _ := f.model.Operation(task.operation)
		if op.Done {
			f.finish(task.Task, volumeID(op.Disk), op.Err)
			delete(f.tasks, key)
			continue
		}
		tasksOf[op.Machine] = append(tasksOf[op.Machine], task.Self)
		manager.RecentTask = append(manager.RecentTask, task.Self)
	}
	return tasksOf
}

// finish ends a task of CNS in success, with any fault in the volume's result.
func (f *Front) finish(task *mo.Task, volume string, err error) {
	result := &cnstypes.CnsVolumeOperationResult{VolumeId: cnstypes.CnsVolumeId{Id: volume}}
	if err != nil {
		result.Fault = &types.LocalizedMethodFault{Fault: f.quirks.LateFault, LocalizedMessage: err.Error()}
		if !errors.Is(err, cloud.ErrLate) {
			result.Fault.Fault = refusal(err)
		}
	}
	task.Info.State = types.TaskInfoStateSuccess
	if task.Info.DescriptionId == detachDisk {
		if task.Info.Error = result.Fault; err != nil {
			task.Info.State = types.TaskInfoStateError
		}
		return
	}
	task.Info.Result = cnstypes.CnsVolumeOperationBatchResult{VolumeResults: []cnstypes.BaseCnsVolumeOperationResult{result}}
}

func refusal(err error) types.BaseMethodFault {
	if errors.Is(err, cloud.ErrNoDisk) {
		return &types.NotFound{}
	}
	return &types.InvalidArgument{InvalidProperty: "volumeId"}
}
