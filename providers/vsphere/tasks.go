package vsphere

import (
	"context"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/types"
)

var taskProperties = types.PropertySpec{Type: "Task", PathSet: []string{"info.state", "info.descriptionId"}}

// task is queued or running. It names its VM, but never the disk that it moves.
type task struct{ kind string }

const (
	unreadableTask = "(unreadable)"
	detachDiskTask = "VirtualMachine.detachDisk"
)

// unfinishedTask counts a task that cannot be read as one that could be anything.
func unfinishedTask(o object) (task, bool) {
	switch state := o.text("info.state"); {
	case o.values == nil, isDeleted(o.unread), state == "success", state == "error":
		return task{}, false
	case o.unread != nil:
		return task{unreadableTask}, true
	}
	return task{o.text("info.descriptionId")}, true
}

func (t task) attaches() bool {
	return t.kind == "com.vmware.cns.tasks.attachvolume" || t.kind == "VirtualMachine.attachDisk"
}

func (t task) detaches() bool {
	return t.kind == "com.vmware.cns.tasks.detachvolume" || t.kind == detachDiskTask
}

func (t task) changesDisks() bool {
	return strings.HasPrefix(t.kind, "com.vmware.cns.") || t.attaches() || t.detaches() || t.kind == "VirtualMachine.reconfigure"
}

func (t task) endsPower() bool {
	return slices.Contains([]string{"VirtualMachine.powerOff", "VirtualMachine.shutdownGuest", "VirtualMachine.suspend"}, t.kind)
}

func (t task) startsPower() bool {
	return slices.Contains([]string{"VirtualMachine.powerOn", "VirtualMachine.reset", "Drm.ExecuteVmPowerOnLRO"}, t.kind)
}

// anyAttachUnderWay looks at the recent tasks of the whole vCenter.
func (s *session) anyAttachUnderWay(ctx context.Context) (bool, error) {
	tasks, err := s.retrieve(ctx, s.vim, types.PropertyFilterSpec{
		ObjectSet: []types.ObjectSpec{{
			Obj: *s.content.TaskManager, Skip: types.NewBool(true), SelectSet: []types.BaseSelectionSpec{follow("TaskManager", "recentTask")},
		}},
		PropSet: []types.PropertySpec{taskProperties},
	})
	return slices.ContainsFunc(tasks, func(o object) bool {
		t, unfinished := unfinishedTask(o)
		return unfinished && t.attaches()
	}), err
}
