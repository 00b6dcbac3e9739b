package gcpfront

import (
	"fmt"
	"net/http"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

func (f *Front) stopInstance(r *http.Request) (object, *refusal) {
	machine, refused := f.machineAt(r)
	if refused != nil {
		return nil, refused
	}
	if machine.LocalDisks && r.FormValue("discardLocalSsd") == "" {
		return nil, &refusal{http.StatusBadRequest, "badRequest", "VM has a Local SSD attached but an undefined value for `discard-local-ssd`."}
	}
	return f.accept(f.model.PowerOff(machine.Num, cloud.API))
}

func (f *Front) startInstance(r *http.Request) (object, *refusal) {
	machine, refused := f.machineAt(r)
	if refused != nil {
		return nil, refused
	}
	return f.accept(f.model.PowerOn(machine.Num, cloud.API))
}

func (f *Front) accept(operation cloud.PowerOperation, err error) (object, *refusal) {
	if err != nil {
		return nil, &refusal{http.StatusBadRequest, "resourceNotReady", "The resource is not ready"}
	}
	// The first reply never has the outcome, however fast the operation is.
	operation.Done = false
	return f.renderPower(operation), nil
}

func (f *Front) renderPower(operation cloud.PowerOperation) object {
	kind := "stop"
	if operation.On {
		kind = "start"
	}
	machine, _ := f.model.Machine(operation.Machine)
	return f.operationOn(machine, fmt.Sprintf("operation-power-%d", operation.ID), kind, operation.Started, operation.Done)
}
