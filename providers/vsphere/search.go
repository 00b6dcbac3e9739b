package vsphere

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/vmware/govmomi/vim25/methods"
	"github.com/vmware/govmomi/vim25/types"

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
func (s *session) find(ctx context.Context, ids []providers.MachineID) (matches, error) {
	few := len(ids) <= fewMachines
	if !few || slices.ContainsFunc(ids, isName) {
		return s.findInList(ctx, ids, few)
	}
	found := matches{}
	for _, id := range ids {
		for _, uuid := range []string{string(id), swapBytes(string(id))} {
			hits, err := methods.FindAllByUuid(ctx, s.vim, &types.FindAllByUuid{This: *s.content.SearchIndex, Uuid: uuid, VmSearch: true})
			if err != nil {
				return nil, err
			}
			found.add(id, hits.Returnval...)
		}
		if len(found[id]) == 0 {
			// Nothing promises that the search finds a VM whose files are out of reach.
			return s.findInList(ctx, ids, few)
		}
	}
	return found, nil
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

func (s *session) listVMs(ctx context.Context, paths []string, inOneCall bool) ([]object, error) {
	view, err := methods.CreateContainerView(ctx, s.vim, &types.CreateContainerView{
		This: *s.content.ViewManager, Container: s.content.RootFolder, Type: []string{"VirtualMachine"}, Recursive: true,
	})
	if err != nil {
		return nil, err
	}
	// A view that this misses ends with the login.
	defer func() { _, _ = methods.DestroyView(ctx, s.vim, &types.DestroyView{This: view.Returnval}) }()
	spec := types.PropertyFilterSpec{
		ObjectSet: []types.ObjectSpec{{
			Obj: view.Returnval, Skip: types.NewBool(true), SelectSet: []types.BaseSelectionSpec{follow("ContainerView", "view")},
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
