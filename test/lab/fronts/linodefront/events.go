package linodefront

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/test/lab/cloud"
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

func (f eventFilter) admits(e event) bool {
	return (f.Action == "" || f.Action == e.Action) && e.Created >= f.Created.From &&
		!slices.ContainsFunc(f.And, func(part eventFilter) bool { return !part.admits(e) }) &&
		(len(f.Or) == 0 || slices.ContainsFunc(f.Or, func(part eventFilter) bool { return part.admits(e) }))
}

// event adds what the SDK's type reads but does not write.
type event struct {
	linodego.Event
	Created string `json:"created"`
}

func (f *Front) listEvents(r *http.Request) (int, any) {
	var filter eventFilter
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(r.Header.Get("X-Filter"), "{}")))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&filter); err != nil {
		return http.StatusBadRequest, errorBody("Cannot filter: " + err.Error())
	}
	events := slices.DeleteFunc(f.events(), func(e event) bool { return !f.user.Load().sees(e.Entity.ID.(int64)) || !filter.admits(e) })
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.Created, b.Created) })
	if filter.Order != "asc" {
		slices.Reverse(events)
	}
	return page(r, events, func(e event) event { return e })
}

// events numbers three kinds of event apart, since the model counts each from 1.
func (f *Front) events() (events []event) {
	add := func(id int64, action linodego.EventAction, kind linodego.EntityType, entity int64, at time.Time, status linodego.EventStatus) {
		events = append(events, event{
			linodego.Event{ID: int(id), Action: action, Status: status, Entity: &linodego.EventEntity{ID: entity, Type: kind}}, timestamp(at),
		})
	}
	for _, op := range f.account.Operations() {
		action := linodego.ActionVolumeDetach
		if op.Attach {
			action = linodego.ActionVolumeAttach
		}
		add(3*op.ID, action, linodego.EntityVolume, op.Disk, op.Started, eventStatus(op.Done, op.Err))
	}
	asked := map[int64]time.Time{}
	for _, op := range f.account.PowerOperations() {
		action := linodego.ActionLinodeShutdown
		if op.On {
			action, asked[op.Machine] = linodego.ActionLinodeBoot, op.Started
		}
		add(3*op.ID+1, action, linodego.EntityLinode, op.Machine, op.Started, eventStatus(op.Done, nil))
	}
	for _, machine := range f.account.Machines() {
		// A start that nobody asked the cloud for is the watchdog's.
		if machine.Started.After(machine.Created) && machine.Started.After(asked[machine.Num]) {
			add(3*machine.Num+2, linodego.ActionLassieReboot, linodego.EntityLinode, machine.Num, machine.Started, eventStatus(machine.Power != cloud.Starting, nil))
		}
	}
	return events
}

func eventStatus(done bool, err error) linodego.EventStatus {
	switch {
	case err != nil:
		return linodego.EventFailed
	case done:
		return linodego.EventFinished
	}
	return linodego.EventStarted
}
