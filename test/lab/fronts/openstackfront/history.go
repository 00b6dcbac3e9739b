package openstackfront

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// Action is a request in a server's history.
type Action struct {
	Name string
	// Event is what the host did about it, if anything. Its Result is empty until it ends.
	Event, Result string
	// At is when it ended, a minute after it was asked for.
	At time.Time
}

// Done is an action that its host has carried out.
func Done(name, event string) Action { return Action{Name: name, Event: event, Result: "Success"} }

// historyOf is oldest first. A deletion without the host leaves no action.
func (f *Front) historyOf(r row) []Action {
	if r.history != nil {
		return r.history
	}
	all := []Action{{Name: "create", Event: "compute__do_build_and_run_instance", Result: "Success", At: r.Created}}
	if !r.Started.Equal(r.Created) {
		all = append(all, Done("stop", "compute_stop_instance"), Action{Name: "start", Event: "compute_start_instance", Result: "Success", At: r.Started})
	}
	for _, op := range f.model.Operations() {
		if op.Attach && op.Machine == r.Num {
			all = append(all, Action{Name: "attach_volume", Event: "compute_attach_volume", Result: "Success", At: op.Started})
		}
	}
	switch {
	case r.offloaded():
		all = append(all, Done("shelve", "compute_shelve_instance"), Done("shelveOffload", "compute_shelve_offload_instance"))
	case r.task == "powering-on":
		all = append(all, Done("stop", "compute_stop_instance"), Action{Name: "start"})
	case r.Power == cloud.Suspended:
		all = append(all, Done("suspend", "compute_suspend_instance"))
	case r.task == "powering-off":
		all = append(all, Action{Name: "stop"})
	case r.Power == cloud.Stopped:
		all = append(all, Done("stop", "compute_stop_instance"))
	case r.Power == cloud.Terminated:
		all = append(all, Done("delete", "compute_terminate_instance"))
	}
	if r.StopProtected {
		all = append(all, Done("lock", "api_lock"))
	}
	return all
}

// onHistory finds a deleted server too, until the operator archives it, which the model calls Unlisted.
func (f *Front) onHistory(answer func(call, []Action) (int, any)) handler {
	return func(c call) (int, any) {
		machine, exists := f.model.Machine(number(serverPrefix, c.PathValue("id")))
		switch r := f.rowOf(machine); {
		case r.cellDown:
			return cellIsDown()
		case !exists || f.model.WrongAccount() || machine.Unlisted, (r.dropped || r.Power == cloud.Terminated) && c.minor() < 21:
			return noServer(c)
		default:
			return answer(c, f.historyOf(r))
		}
	}
}

func requestID(i int) string { return fmt.Sprintf("req-00000000-0000-4000-8000-%012d", i) }

func renderAction(c call, i int, a Action) object {
	if a.At.IsZero() {
		a.At = time.Now()
	}
	action := object{"action": a.Name, "instance_uuid": c.PathValue("id"), "request_id": requestID(i), "start_time": a.At.Add(-time.Minute).UTC().Format(timeLayout)}
	if c.minor() >= 58 {
		action["updated_at"] = a.At.UTC().Format(timeLayout)
	}
	return action
}

func listActions(c call, history []Action) (int, any) {
	all := []object{}
	for i, a := range slices.Backward(history) {
		all = append(all, renderAction(c, i, a))
	}
	return http.StatusOK, object{"instanceActions": all}
}

func getAction(c call, history []Action) (int, any) {
	for i, a := range history {
		if requestID(i) != c.PathValue("request") {
			continue
		}
		action, events := renderAction(c, i, a), []object{}
		if a.Result != "" {
			events = append(events, object{"event": a.Event, "result": a.Result})
		} else if a.Event != "" {
			events = append(events, object{"event": a.Event, "result": nil})
		}
		if c.minor() >= 51 {
			action["events"] = events
		}
		return http.StatusOK, object{"instanceAction": action}
	}
	return fail(http.StatusNotFound, "Action %s not found", c.PathValue("request"))
}
