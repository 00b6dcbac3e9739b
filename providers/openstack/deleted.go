package openstack

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"github.com/unmoor/unmoor/providers"
)

// Nova deletes a server whose host does not answer from its database alone. The server
// then gives 404 and its volumes turn free, while the guest may go on writing to them.
// So a 404 is never NotFound. It is Gone if the server's actions show that its host
// ended the guest, and that nothing has started it since. Otherwise it is Unknown.

const (
	destroyed = "compute_terminate_instance"
	// mostEndings bounds the actions that are opened for one server.
	mostEndings = 4
)

var (
	// endings are the actions in which a host may end the guest, and poweredOff the
	// events, beside destroyed, that succeed only once it has.
	endings    = []string{"delete", "stop", "shelve", "shelveOffload"}
	poweredOff = []string{"compute_stop_instance", "compute_soft_delete_instance", "compute_shelve_instance", "compute_shelve_offload_instance"}
	// harmless actions start no guest. Any other, new ones included, may have.
	harmless = []string{"attach_volume", "detach_volume", "extend_volume", "attach_interface", "detach_interface", "lock", "unlock", "createImage", "createBackup"}
)

const (
	unprovenRemedy = "Ask the cloud's operator whether the server's compute host is powered off, or has destroyed the guest; then force-delete the node's pods. " +
		"Cinder shows the volumes as free either way, so do not use them until then."
	unseenRemedy = "Check that the credentials are for the server's project and region, and may read its actions. If they are, the server was deleted. " + unprovenRemedy
)

func gone(id providers.MachineID) providers.Machine {
	return providers.Machine{ID: id, State: providers.Gone, Status: "deleted, with its host's word that the guest has ended"}
}

// deleted judges a server that Nova does not find.
func (r *reader) deleted(ctx context.Context, id providers.MachineID) (providers.Machine, error) {
	machine := providers.Machine{ID: id, State: providers.Unknown}
	ending, underWay, err := r.ending(ctx, id)
	switch {
	case notFound(err), statusOf(err) == http.StatusForbidden:
		machine.Status, machine.Remedy = "not found, with no record of how it was deleted", unseenRemedy
	case err != nil:
		return providers.Machine{}, err
	case ending != "":
		r.ends.note(id, ending)
		return gone(id), nil
	default:
		machine.Status, machine.Remedy = "deleted, with no word from its host that the guest has ended", unprovenRemedy
		machine.Stopping = underWay
	}
	return machine, nil
}

// ending returns the request in which the host ended the guest for good, if any. A host
// reports a deletion just after the server has vanished, and until then it is underWay.
func (s *session) ending(ctx context.Context, id providers.MachineID) (requestID string, underWay bool, err error) {
	actions, err := s.actions(ctx, id)
	if err != nil {
		return "", false, err
	}
	actions = slices.DeleteFunc(actions, func(a action) bool { return slices.Contains(harmless, a.Action) })
	for i, listed := range actions {
		if i == mostEndings || !slices.Contains(endings, listed.Action) {
			break
		}
		opened, err := s.action(ctx, id, listed.RequestID)
		if err != nil {
			return "", false, err
		}
		for _, e := range opened.Events {
			// A host that gets to an earlier deletion late finds the server missing,
			// and reports success whether or not it has destroyed the guest.
			last := e.Event == destroyed && i == 0
			if e.Result == "Success" && (last || slices.Contains(poweredOff, e.Event)) {
				return listed.RequestID, false, nil
			}
			underWay = underWay || last && e.Result == ""
		}
	}
	return "", underWay, nil
}

// stillGone asks for the action that ended a server before. That makes a proof one
// round trip and not three, and the answer is still the cloud's, to these credentials.
func (r *reader) stillGone(ctx context.Context, id providers.MachineID) (bool, error) {
	requestID := r.ends.of(id)
	if requestID == "" {
		return false, nil
	}
	_, err := r.action(ctx, id, requestID)
	if notFound(err) {
		r.ends.note(id, "")
		return false, nil
	}
	return err == nil, err
}

// ends are the requests that ended deleted servers. A deletion cannot be undone,
// and Nova never uses an id again.
type ends struct {
	mu       sync.Mutex
	requests map[providers.MachineID]string
}

func (e *ends) of(id providers.MachineID) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.requests[id]
}

func (e *ends) note(id providers.MachineID, requestID string) {
	const most = 4096
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.requests == nil || len(e.requests) == most {
		e.requests = map[providers.MachineID]string{}
	}
	e.requests[id] = requestID
}
