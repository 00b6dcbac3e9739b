package azurefront

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

func refusal(err error) reply {
	if errors.Is(err, cloud.ErrLocked) {
		return refuse(http.StatusConflict, "Conflict", "Another operation on the virtual machine is in progress.")
	}
	return refuse(http.StatusBadRequest, "BadRequest", err.Error())
}

// denied reports whether the caller's role lacks the action of a request.
func (f *Front) denied(r *http.Request) bool {
	return slices.ContainsFunc(f.currentQuirks().NotActions, func(action string) bool {
		return strings.HasSuffix(strings.ToLower(action), "/"+path.Base(r.URL.Path)+"/action")
	})
}

// detach answers 200 at once, with the disk marked and an operation to poll.
func (f *Front) detach(r *http.Request, machine cloud.Machine) reply {
	var request struct {
		DataDisksToDetach []struct{ DiskID, DetachOption string }
	}
	switch err := json.NewDecoder(r.Body).Decode(&request); {
	case f.denied(r):
		return failures[cloud.Forbidden]
	case err != nil || len(request.DataDisksToDetach) != 1:
		return refusal(errors.New("the front detaches exactly one disk at a time"))
	case machine.Power == cloud.Suspended:
		return refuse(http.StatusConflict, "OperationNotAllowed", "Disks cannot be changed while the virtual machine is hibernated.")
	}
	named := request.DataDisksToDetach[0]
	disk, _ := f.diskNamed(path.Base(named.DiskID))
	if !strings.EqualFold(named.DiskID, f.VolumeHandle(disk)) {
		return refusal(cloud.ErrNoDisk)
	}
	before := f.view()
	operation, err := f.model.Detach(disk.Num, machine.Num, named.DetachOption == "ForceDetach", cloud.API)
	if err != nil {
		return refusal(err)
	}
	operation.Done, operation.Err = false, nil
	before.last[machine.Num] = operation
	return reply{http.StatusOK, before.storage(machine), fmt.Sprint("disk-", operation.ID)}
}

func (f *Front) powerOff(r *http.Request, machine cloud.Machine) reply {
	if r.URL.Query().Get("skipShutdown") != "true" {
		return refusal(errors.New("the front has no guest to shut down"))
	}
	return f.power(r, machine, f.model.PowerOff)
}

func (f *Front) powerOn(r *http.Request, machine cloud.Machine) reply {
	return f.power(r, machine, f.model.PowerOn)
}

func (f *Front) power(r *http.Request, machine cloud.Machine, begin func(int64, cloud.Caller) (cloud.PowerOperation, error)) reply {
	if f.denied(r) {
		return failures[cloud.Forbidden]
	}
	operation, err := begin(machine.Num, cloud.API)
	if err != nil {
		return refusal(err)
	}
	return reply{status: http.StatusAccepted, operation: fmt.Sprint("power-", operation.ID)}
}

// getOperation answers 200 for a failed operation too.
func (f *Front) getOperation(r *http.Request) reply {
	kind, number, _ := strings.Cut(r.PathValue("operation"), "-")
	id, _ := strconv.ParseInt(number, 10, 64)
	operation, found := f.model.Operation(id)
	if kind == "power" {
		all := f.model.PowerOperations()
		if found = id >= 1 && id <= int64(len(all)); found {
			operation = cloud.Operation{Started: all[id-1].Started, Done: all[id-1].Done}
		}
	}
	body := object{"name": r.PathValue("operation"), "startTime": stamp(operation.Started), "status": "InProgress"}
	switch {
	case !found || r.URL.Query().Get("s") != signature:
		return notFound("NotFound")
	case operation.Err != nil:
		body["status"], body["error"] = "Failed", object{"code": "InternalDiskManagementError", "message": operation.Err.Error()}
	case operation.Done:
		body["status"] = "Succeeded"
	}
	return ok(body)
}
