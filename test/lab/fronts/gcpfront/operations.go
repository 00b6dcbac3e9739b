package gcpfront

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

const (
	operationName = "operation-%d"
	// longestWait is far below Google's two minutes; a wait may return early there too.
	longestWait = time.Second
)

var errActAs = errors.New("the user does not have access to the instance's service account")

// detachDisk accepts any device name. One that is not attached fails the operation.
func (f *Front) detachDisk(r *http.Request) (object, *refusal) {
	machine, refused := f.machineAt(r)
	if refused != nil {
		return nil, refused
	}
	if _, denied := f.limits(); slices.Contains(denied, "iam.serviceAccounts.actAs") {
		return f.renderOperation(cloud.Operation{Machine: machine.Num, Done: true, Err: errActAs}), nil
	}
	disk := int64(0)
	for _, held := range f.disksByHolder()[machine.Num] {
		if deviceName(held) == r.FormValue("deviceName") {
			disk = held.Num
		}
	}
	operation, err := f.model.Detach(disk, machine.Num, false, cloud.API)
	if err != nil {
		return f.renderOperation(cloud.Operation{Machine: machine.Num, Done: true, Err: cloud.ErrNotAttached}), nil
	}
	// The first reply never has the outcome, however fast the operation is.
	operation.Done, operation.Err = false, nil
	return f.renderOperation(operation), nil
}

func (f *Front) waitOperation(r *http.Request) (object, *refusal) {
	var id int64
	if _, err := fmt.Sscanf(r.PathValue("name"), operationName, &id); err != nil {
		return nil, notFound(requested(r))
	}
	if _, ok := f.model.Operation(id); !ok {
		return nil, notFound(requested(r))
	}
	var operation cloud.Operation
	_ = wait.PollUntilContextTimeout(r.Context(), 10*time.Millisecond, longestWait, true, func(context.Context) (bool, error) {
		operation, _ = f.model.Operation(id)
		return operation.Done, nil
	})
	return f.renderOperation(operation), nil
}

func statusOf(done bool) string {
	if done {
		return "DONE"
	}
	return "RUNNING"
}

func (f *Front) targetOf(operation cloud.Operation) cloud.Machine {
	if disk, _ := f.model.Disk(operation.Disk); operation.Machine == 0 && len(disk.Holders) > 0 {
		operation.Machine = disk.Holders[0]
	}
	machine, _ := f.model.Machine(operation.Machine)
	return machine
}

func (f *Front) operationOn(machine cloud.Machine, name, kind string, started time.Time, done bool) object {
	if f.currentQuirks().LinksByID {
		machine.Name = InstanceID(machine)
	}
	return object{
		"kind":          "compute#operation",
		"name":          name,
		"operationType": kind,
		"targetLink":    linkRoot + machinePath(machine),
		"targetId":      InstanceID(machine),
		"insertTime":    timestamp(started),
		"status":        statusOf(done),
	}
}

// renderOperation names the instance and, like the real one, not the disk.
func (f *Front) renderOperation(operation cloud.Operation) object {
	reply := f.operationOn(f.targetOf(operation), fmt.Sprintf(operationName, operation.ID), "detachDisk", operation.Started, operation.Done)
	if operation.Attach {
		reply["operationType"] = "attachDisk"
	}
	if operation.Err != nil {
		code, status := "INVALID_USAGE", http.StatusBadRequest
		if errors.Is(operation.Err, cloud.ErrLate) {
			code, status = "INTERNAL_ERROR", http.StatusServiceUnavailable
		} else if errors.Is(operation.Err, errActAs) {
			code = "SERVICE_ACCOUNT_ACCESS_DENIED"
		}
		reply["httpErrorStatusCode"] = status
		reply["error"] = object{"errors": []object{{"code": code, "message": operation.Err.Error()}}}
	}
	return reply
}

func (f *Front) testPermissions(r *http.Request) (object, *refusal) {
	var question struct{ Permissions []string }
	if err := json.NewDecoder(r.Body).Decode(&question); err != nil {
		return nil, &refusal{http.StatusBadRequest, "parseError", "Parse Error"}
	}
	_, denied := f.limits()
	granted := slices.DeleteFunc(question.Permissions, func(permission string) bool { return slices.Contains(denied, permission) })
	return object{"permissions": granted}, nil
}
