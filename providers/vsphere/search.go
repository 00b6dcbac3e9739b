package vsphere

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"
	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/providers"
)

// fewMachines is the largest query that is worth two searches for each machine.
const fewMachines = 3

// Unlike config.uuid, the summary's copy can outlast access to the VM's files.
const uuidPath = "summary.config.uuid"

// matches holds the VMs that each id could mean.
type matches map[providers.MachineID][]reference

func (m matches) add(id providers.MachineID, refs ...reference) {
	for _, ref := range refs {
		if !slices.Contains(m[id], ref) {
			m[id] = append(m[id], ref)
		}
	}
}

func (m matches) all() []reference { return slices.Concat(slices.Collect(maps.Values(m))...) }

// find looks for VMs in every datacenter.
func (s *session) find(ctx context.Context, ids []providers.MachineID) (found matches, err error) {
	few := len(ids) <= fewMachines
	searchable := func(id providers.MachineID) bool {
		last, known := s.lastFound.get(id)
		return !isName(id) && (!known || len(last) > 0)
	}
	all := func(test func(providers.MachineID) bool) bool {
		return !slices.ContainsFunc(ids, func(id providers.MachineID) bool { return !test(id) })
	}
	if few && all(searchable) {
		if found, err = s.search(ctx, ids); err != nil {
			return nil, err
		}
		s.remember(ids, found)
	}
	// Nothing promises that the search finds a VM whose files are out of reach.
	if !all(func(id providers.MachineID) bool { return len(found[id]) > 0 }) {
		if found, err = s.findInList(ctx, ids, few); err != nil {
			return nil, err
		}
		s.remember(ids, found)
	}
	return found, nil
}

func (s *session) remember(ids []providers.MachineID, found matches) {
	for _, id := range ids {
		s.lastFound.put(id, found[id])
	}
}

// search asks for both spellings of each uuid, all at once.
func (s *session) search(ctx context.Context, ids []providers.MachineID) (matches, error) {
	var (
		found    = matches{}
		mu       sync.Mutex
		searches errgroup.Group
	)
	for _, id := range ids {
		for _, uuid := range []string{string(id), swapBytes(string(id))} {
			searches.Go(func() error {
				hits, err := methods.FindAllByUuid(ctx, s.vim, &types.FindAllByUuid{This: *s.content.SearchIndex, Uuid: uuid, VmSearch: true})
				if err == nil {
					mu.Lock()
					defer mu.Unlock()
					found.add(id, hits.Returnval...)
				}
				return err
			})
		}
	}
	err := searches.Wait()
	return found, err
}

func (s *session) findInList(ctx context.Context, ids []providers.MachineID, few bool) (matches, error) {
	paths := []string{uuidPath}
	if slices.ContainsFunc(ids, isName) {
		paths = append(paths, "name", "guest.hostName")
	}
	vms, err := s.listVMs(ctx, paths, few)
	if err != nil {
		return nil, err
	}
	byID, byName, idOf := matches{}, matches{}, map[reference]providers.MachineID{}
	for _, vm := range vms {
		if vm.unread != nil && !isDeleted(vm.unread) {
			return nil, fmt.Errorf("listing VM %s: %w", vm.ref.Value, vm.unread)
		}
		if id := machineID(vm.text(uuidPath)); id != "" {
			idOf[vm.ref] = id
			byID.add(id, vm.ref)
		}
		// A node is named after its guest, which the VM's name need not follow.
		for _, name := range []string{vm.text("name"), vm.text("guest.hostName")} {
			if name != "" {
				byName.add(nameKey(name), vm.ref)
				if short, _, qualified := strings.Cut(name, "."); qualified {
					byName.add(nameKey(short), vm.ref)
				}
			}
		}
	}
	found := matches{}
	for _, id := range ids {
		name, named := id.Name()
		if !named {
			found.add(id, byID[id]...)
			continue
		}
		// The name stands for a uuid from here on, so that must be unique too.
		for _, ref := range byName[nameKey(name)] {
			found.add(id, ref)
			found.add(id, byID[idOf[ref]]...)
		}
	}
	return found, nil
}

// viewOfAllVMs is made once. vCenter keeps it up to date, and ends it with the login.
func (s *session) viewOfAllVMs(ctx context.Context) (reference, error) {
	if known := s.allVMs.Load(); known != nil {
		return *known, nil
	}
	view, err := methods.CreateContainerView(ctx, s.vim, &types.CreateContainerView{
		This: *s.content.ViewManager, Container: s.content.RootFolder, Type: []string{"VirtualMachine"}, Recursive: true,
	})
	if err != nil {
		return reference{}, err
	}
	s.allVMs.Store(&view.Returnval)
	return view.Returnval, nil
}

func (s *session) listVMs(ctx context.Context, paths []string, inOneCall bool) ([]object, error) {
	view, err := s.viewOfAllVMs(ctx)
	if err != nil {
		return nil, err
	}
	spec := types.PropertyFilterSpec{
		ObjectSet: []types.ObjectSpec{{
			Obj: view, Skip: types.NewBool(true), SelectSet: []types.BaseSelectionSpec{follow("ContainerView", "view")},
		}},
		PropSet: []types.PropertySpec{{Type: "VirtualMachine", PathSet: paths}},
	}
	if inOneCall {
		return s.retrieveAtOnce(ctx, spec)
	}
	return s.retrieve(ctx, s.vim, spec)
}

func nameKey(name string) providers.MachineID { return providers.MachineNamed(strings.ToLower(name)) }

func isName(id providers.MachineID) bool {
	_, named := id.Name()
	return named
}
