package linodefront

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/internal/lab/cloud"
)

// eventFilter is the part of the X-Filter language that the front knows. It
// refuses the rest, as the API refuses a field that is not filterable.
type eventFilter struct {
	And     []eventFilter        `json:"+and"`
	Or      []eventFilter        `json:"+or"`
	Action  linodego.EventAction `json:"action"`
	Created struct {
		From string `json:"+gte"`
	} `json:"created"`
	OrderBy string `json:"+order_by"`
	Order   string `json:"+order"`
}

func (f eventFilter) admits(op cloud.Operation) bool {
	return (f.Action == "" || f.Action == event(op).Action) &&
		op.Started.UTC().Format("2006-01-02T15:04:05") >= f.Created.From &&
		!slices.ContainsFunc(f.And, func(part eventFilter) bool { return !part.admits(op) }) &&
		(len(f.Or) == 0 || slices.ContainsFunc(f.Or, func(part eventFilter) bool { return part.admits(op) }))
}

func (f *Front) listEvents(r *http.Request) (int, any) {
	var filter eventFilter
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(r.Header.Get("X-Filter"), "{}")))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&filter); err != nil {
		return http.StatusBadRequest, errorBody("Cannot filter: " + err.Error())
	}
	ops := slices.DeleteFunc(f.account.Operations(), func(op cloud.Operation) bool {
		return !f.user.Load().sees(op.Disk) || !filter.admits(op)
	})
	if filter.Order != "asc" {
		slices.Reverse(ops)
	}
	return page(r, ops, event)
}

func event(op cloud.Operation) linodego.Event {
	out := linodego.Event{
		ID: int(op.ID), Action: linodego.ActionVolumeDetach, Status: linodego.EventStarted,
		Entity: &linodego.EventEntity{ID: op.Disk, Type: linodego.EntityVolume},
	}
	if op.Attach {
		out.Action = linodego.ActionVolumeAttach
	}
	switch {
	case op.Err != nil:
		out.Status = linodego.EventFailed
	case op.Done:
		out.Status = linodego.EventFinished
	}
	return out
}
