package hetznerfront

import (
	"errors"
	"net/http"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/jsonfront"
)

// The model counts volume and power operations apart, but actions share their ids.
const firstPowerAction = 1 << 32

func (f *Front) power(start func(int64, cloud.Caller) (cloud.PowerOperation, error)) jsonfront.Handler {
	return func(r *http.Request) (int, any) {
		machine, ok := f.account.Machine(jsonfront.PathID(r))
		if !ok {
			return fail(http.StatusNotFound)
		}
		op, err := start(machine.Num, cloud.API)
		switch {
		case errors.Is(err, cloud.ErrLocked):
			return fail(http.StatusLocked)
		case errors.Is(err, cloud.ErrWrongPower):
			// The reference names no error for starting a server that runs.
			op = cloud.PowerOperation{On: true, Machine: machine.Num, Done: true}
		case err != nil:
			return fail(http.StatusNotFound)
		}
		return http.StatusCreated, schema.ActionGetResponse{Action: powerAction(op)}
	}
}

func (f *Front) listServerActions(r *http.Request) (int, any) {
	machine, ok := f.account.Machine(jsonfront.PathID(r))
	if !ok {
		return fail(http.StatusNotFound)
	}
	ops := slices.DeleteFunc(f.account.PowerOperations(), func(op cloud.PowerOperation) bool { return op.Machine != machine.Num })
	askedFor := slices.ContainsFunc(ops, func(op cloud.PowerOperation) bool { return op.On && !op.Started.Before(machine.Started) })
	if machine.Started.After(machine.Created) && !askedFor {
		// Somebody started it from the console.
		ops = append(ops, cloud.PowerOperation{
			ID: firstPowerAction, On: true, Machine: machine.Num, Started: machine.Started, Done: machine.Power != cloud.Starting,
		})
	}
	if r.URL.Query().Get("sort") == "id:desc" {
		slices.Reverse(ops)
	}
	return page(r, "actions", ops, powerAction)
}

func powerAction(op cloud.PowerOperation) schema.Action {
	out := schema.Action{
		ID: firstPowerAction + op.ID, Command: "stop_server", Status: "running", Started: op.Started,
		Resources: []schema.ActionResourceReference{{ID: op.Machine, Type: "server"}},
	}
	if op.On {
		out.Command = "start_server"
	}
	if op.Done {
		out.Status, out.Progress = "success", 100
	}
	return out
}
