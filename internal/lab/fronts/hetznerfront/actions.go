package hetznerfront

import (
	"net/http"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/lab/fronts/jsonfront"
)

// detach takes the volume from whichever server has it, running or not.
func (f *Front) detach(r *http.Request) (int, any) {
	disk, ok := f.account.Disk(jsonfront.PathID(r))
	if !ok || isLocal(disk) {
		return fail(http.StatusNotFound)
	}
	if f.account.Busy(disk.Num) {
		return fail(http.StatusLocked)
	}
	op, err := f.account.Model.Detach(disk.Num, 0, false, cloud.API)
	if err != nil {
		return fail(http.StatusUnprocessableEntity)
	}
	return http.StatusCreated, schema.VolumeActionDetachVolumeResponse{Action: action(op)}
}

func (f *Front) getAction(r *http.Request) (int, any) {
	op, ok := f.account.Model.Operation(jsonfront.PathID(r))
	if !ok || f.account.Model.WrongAccount() {
		return fail(http.StatusNotFound)
	}
	return http.StatusOK, schema.ActionGetResponse{Action: action(op)}
}

func (f *Front) listActions(r *http.Request) (int, any) {
	statuses := r.URL.Query()["status"]
	ops := slices.DeleteFunc(f.account.Operations(), func(op cloud.Operation) bool {
		return len(statuses) > 0 && !slices.Contains(statuses, action(op).Status)
	})
	return page(r, "actions", ops, action)
}

func action(op cloud.Operation) schema.Action {
	out := schema.Action{
		ID: op.ID, Command: "detach_volume", Status: "running", Started: op.Started,
		Resources: []schema.ActionResourceReference{{ID: op.Disk, Type: "volume"}},
	}
	if op.Attach {
		out.Command = "attach_volume"
	}
	if op.Machine != 0 {
		out.Resources = append(out.Resources, schema.ActionResourceReference{ID: op.Machine, Type: "server"})
	}
	switch {
	case op.Err != nil:
		out.Status, out.Error = "error", &schema.ActionError{Code: "action_failed", Message: op.Err.Error()}
	case op.Done:
		out.Status, out.Progress = "success", 100
	}
	return out
}
