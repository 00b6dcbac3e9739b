package azure

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/unmoor/unmoor/providers"
)

// few is the most resources that are read one by one instead of from a list.
const few = 20

var withInstanceView = url.Values{"$expand": {"instanceView"}}

// vmAnswer is what is known of one VM. With neither a VM nor an error, it does not exist.
type vmAnswer struct {
	vm  *vm
	err error
	// powered means that the power state was asked for.
	powered bool
}

// vmReader reads VMs for one call of the client. It reads no list twice.
type vmReader struct {
	*client
	ctx context.Context

	mu      sync.Mutex
	answers map[vmRef]vmAnswer
	lists   map[string]func() (map[vmRef]*vm, error)
}

func (c *client) newVMReader(ctx context.Context) *vmReader {
	return &vmReader{client: c, ctx: ctx, answers: map[vmRef]vmAnswer{}, lists: map[string]func() (map[vmRef]*vm, error){}}
}

// read answers for each VM that has no answer yet, with its power state where that is wanted.
func (r *vmReader) read(wanted map[vmRef]bool) {
	fleets, total := map[fleet][]vmRef{}, 0
	for ref, power := range wanted {
		if known, ok := r.answers[ref]; !ok || power && !known.powered {
			fleets[ref.fleet] = append(fleets[ref.fleet], ref)
			total++
		}
	}
	var reads sync.WaitGroup
	for fleet, refs := range fleets {
		// Asking for a few by id that the list lacks tells a deleted VM from a hidden one.
		confirm := sync.OnceValue(func() bool {
			listed, _ := r.listFleet(fleet)
			return countAbsent(refs, listed) <= few
		})
		for _, ref := range refs {
			reads.Go(func() {
				answer := r.readOne(ref, wanted[ref], total <= few, confirm)
				if answer.err != nil {
					answer.err = fmt.Errorf("read virtual machines: %w", answer.err)
				}
				r.mu.Lock()
				defer r.mu.Unlock()
				r.answers[ref] = answer
			})
		}
	}
	reads.Wait()
}

func countAbsent[Ref comparable, T any](refs []Ref, listed map[Ref]*T) (absent int) {
	for _, ref := range refs {
		if listed[ref] == nil {
			absent++
		}
	}
	return absent
}

func (r *vmReader) readOne(ref vmRef, power, byID bool, confirm func() bool) vmAnswer {
	if byID && r.budget.spend(ref) {
		// Somebody else may have used up the VM's allowance, which a list does not need.
		answer := r.getVM(ref)
		if reply, ok := errors.AsType[*apiError](answer.err); !ok || reply.status != http.StatusTooManyRequests && reply.status < 500 {
			return answer
		}
	}
	answer := r.fromLists(ref, power)
	switch {
	case answer.err != nil:
	case answer.vm == nil && confirm():
		if !r.budget.spend(ref) {
			return vmAnswer{err: errors.New("a list lacks a virtual machine, and it has been asked for too often to ask again now"), powered: true}
		}
		return r.getVM(ref)
	case answer.vm != nil && power && answer.vm.power() == "" && r.budget.spend(ref):
		return r.getVM(ref)
	}
	return answer
}

// getVM does not try again, since each try counts against the VM's allowance.
func (r *vmReader) getVM(ref vmRef) vmAnswer {
	var found vm
	err := r.get(r.ctx, linkTo(ref.path(), vmAPIVersion, withInstanceView), once, &found)
	switch named, _ := parseVM(found.ID); {
	case missing(err):
		r.budget.refund(ref)
		return vmAnswer{powered: true}
	case err != nil:
		return vmAnswer{err: err, powered: true}
	case named != ref || !found.whole():
		return vmAnswer{err: foreignReply(http.StatusOK), powered: true}
	}
	return vmAnswer{vm: &found, powered: true}
}

// fromLists needs two lists for a VM outside a uniform set: only the whole
// subscription's has power states, and that has little else.
func (r *vmReader) fromLists(ref vmRef, power bool) vmAnswer {
	var (
		statuses  map[vmRef]*vm
		statusErr error
		both      sync.WaitGroup
	)
	if power && ref.fleet.set == "" {
		both.Go(func() {
			statuses, statusErr = r.listVMs(linkTo("/subscriptions/"+ref.fleet.subscription+compute+"virtualmachines", vmAPIVersion, url.Values{"statusOnly": {"true"}}))
		})
	}
	listed, err := r.listFleet(ref.fleet)
	both.Wait()
	switch found, view := listed[ref], statuses[ref]; {
	case err != nil, found == nil:
		return vmAnswer{err: err, powered: true}
	case !found.whole():
		return vmAnswer{err: foreignReply(http.StatusOK), powered: true}
	case statusErr != nil && !errors.Is(statusErr, providers.ErrCredentials): // a role may cover only the group
		return vmAnswer{err: statusErr, powered: true}
	// It is not on record that this list shows a hibernation.
	case view == nil, !strings.EqualFold(view.Properties.VMID, found.Properties.VMID), found.canHibernate() && view.power() != "running":
		return vmAnswer{vm: found, powered: power || ref.fleet.set != ""}
	default:
		joined := *found
		joined.Properties.InstanceView = view.Properties.InstanceView
		return vmAnswer{vm: &joined, powered: true}
	}
}

func (r *vmReader) listFleet(f fleet) (map[vmRef]*vm, error) {
	if f.set == "" {
		return r.listVMs(linkTo(f.path(), vmAPIVersion, nil))
	}
	listed, err := r.listVMs(linkTo(f.path(), vmAPIVersion, withInstanceView))
	if missing(err) {
		return nil, nil
	}
	return listed, err
}

func (r *vmReader) listVMs(link url.URL) (map[vmRef]*vm, error) {
	r.mu.Lock()
	shared := r.lists[link.String()]
	if shared == nil {
		shared = sync.OnceValues(func() (map[vmRef]*vm, error) {
			all, err := list[vm](r.ctx, r.api, link)
			listed := map[vmRef]*vm{}
			for i := range all {
				if all[i].ID == "" {
					return nil, foreignReply(http.StatusOK)
				}
				// An id that does not parse cannot have been asked for.
				if ref, err := parseVM(all[i].ID); err == nil {
					listed[ref] = &all[i]
				}
			}
			return listed, err
		})
		r.lists[link.String()] = shared
	}
	r.mu.Unlock()
	return shared()
}
