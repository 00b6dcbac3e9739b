package azure

import (
	"fmt"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// byName gives the VMs that have been read, by computer name.
func (r *vmReader) byName() map[string][]vmRef {
	named := map[string][]vmRef{}
	for ref, answer := range r.answers {
		if answer.vm != nil {
			named[answer.vm.computerName()] = append(named[answer.vm.computerName()], ref)
		}
	}
	return named
}

// search gives every VM of the groups, by computer name. A VM's id does not
// tell that name, and Azure has no filter for it.
func (r *vmReader) search(groups []group) (map[string][]vmRef, error) {
	var (
		mu    sync.Mutex
		named = map[string][]vmRef{}
		lists errgroup.Group
	)
	add := func(f fleet) error {
		listed, err := r.listFleet(f)
		mu.Lock()
		defer mu.Unlock()
		for ref, found := range listed {
			named[found.computerName()] = append(named[found.computerName()], ref)
		}
		return err
	}
	for _, g := range groups {
		// A deleted group has no VMs, but if the configured one is missing, the setting is wrong.
		judge := func(err error) error {
			if err == nil || groupMissing(err) && g != r.home {
				return nil
			}
			return fmt.Errorf("look for a node's virtual machine by name: %w", err)
		}
		lists.Go(func() error { return judge(add(fleet{group: g})) })
		lists.Go(func() error {
			sets, err := list[scaleSet](r.ctx, r.api, linkTo(g.path()+compute+"virtualmachinescalesets", vmAPIVersion, nil))
			for _, set := range sets {
				// A flexible set's members are ordinary VMs.
				if !strings.EqualFold(set.Properties.OrchestrationMode, "Flexible") {
					lists.Go(func() error { return judge(add(fleet{g, strings.ToLower(set.Name)})) })
				}
			}
			return judge(err)
		})
	}
	err := lists.Wait()
	return named, err
}

type scaleSet struct {
	Name       string
	Properties struct{ OrchestrationMode string }
}
