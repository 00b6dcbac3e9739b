package hetznerfront

import (
	"errors"
	"net/http"
	"slices"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/jsonfront"
)

// detach takes the volume from whichever server has it, running or not.
func (f *Front) detach(r *http.Request) (int, any) {
	disk, ok := f.account.Disk(jsonfront.PathID(r))
	if !ok || isLocal(disk) {
		return fail(http.StatusNotFound)
	}
	op, err := f.account.Model.Detach(disk.Num, 0, false, cloud.API)
	if errors.Is(err, cloud.ErrLocked) {
		return fail(http.StatusLocked)
	}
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
	if r.URL.Query().Get("sort") == "id:desc" {
		slices.Reverse(ops)
	}
	return page(r, "actions", ops, action)
}

func action(op cloud.Operation) schema.Action {
	out := schema.Action{
		ID: op.ID, Command: "detach_volume", Status: "running", Started: op.Started,
		Resources: []schema.ActionResourceReference{{ID: op.Disk, Type: "volume"}, {ID: op.On, Type: "server"}},
	}
	if op.Attach {
		out.Command = "attach_volume"
	}
	switch {
	case op.Err != nil:
		out.Status, out.Error = "error", &schema.ActionError{Code: "action_failed", Message: op.Err.Error()}
	case op.Done:
		out.Status, out.Progress = "success", 100
	}
	return out
}
