package openstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/unmoor/unmoor/providers"
)

// atOnce is how many servers, and how many volumes, are read by id at one time.
// For more, a list is cheaper.
const atOnce = 20

// Read logs in again if the token is refused, since one can be revoked before its time.
func (c *client) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	if len(query.Machines)+len(query.Disks) == 0 && !query.DriverDisks {
		return providers.Inventory{}, nil
	}
	inventory, err := c.read(ctx, query)
	if statusOf(err) == http.StatusUnauthorized {
		return c.read(ctx, query)
	}
	return inventory, err
}

func (c *client) read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	r, err := c.reader(ctx)
	if err != nil {
		return providers.Inventory{}, err
	}
	var inventory providers.Inventory
	var machinesErr, disksErr error
	var both sync.WaitGroup
	both.Go(func() { inventory.Machines, machinesErr = r.machines(ctx, query) })
	both.Go(func() { inventory.Disks, disksErr = r.disks(ctx, query) })
	both.Wait()
	return inventory, errors.Join(machinesErr, disksErr)
}

// reader is a client that is logged in.
type reader struct {
	*session
	ends *ends
}

func (c *client) reader(ctx context.Context) (*reader, error) {
	s, err := c.logins.session(ctx)
	return &reader{session: s, ends: &c.ends}, err
}

func (r *reader) machines(ctx context.Context, query providers.Query) (map[providers.MachineID]providers.Machine, error) {
	found, err := listIfMany[server](ctx, r.compute, "servers", query.Machines)
	if err != nil {
		return nil, err
	}
	return each(query.Machines, func(id providers.MachineID) (providers.Machine, error) {
		if query.Power {
			return r.machineWithPower(ctx, id, query.MachineDisks)
		}
		if now, ok := found[id]; ok {
			return r.judge(ctx, now, query.MachineDisks)
		}
		machine, _, err := r.machine(ctx, id, query.MachineDisks)
		return machine, err
	})
}

// machine reads one server by its id. The record is empty if the server is deleted.
func (r *reader) machine(ctx context.Context, id providers.MachineID, withDisks bool) (providers.Machine, server, error) {
	if ended, err := r.stillGone(ctx, id); ended || err != nil {
		return gone(id), server{}, err
	}
	var machine providers.Machine
	now, err := r.server(ctx, id)
	switch {
	case notFound(err):
		machine, err = r.deleted(ctx, id)
	case err == nil:
		machine, err = r.judge(ctx, now, withDisks)
	}
	return machine, now, err
}

func (r *reader) disks(ctx context.Context, query providers.Query) (map[providers.DiskID]providers.Disk, error) {
	ids, found := slices.Clone(query.Disks), map[providers.DiskID]volume{}
	var err error
	if query.DriverDisks {
		err = list(ctx, r.volume, "volumes", func(v volume) bool {
			if found[providers.DiskID(v.ID)] = v; v.madeByDriver() {
				ids = append(ids, providers.DiskID(v.ID))
			}
			return true
		})
	} else {
		found, err = listIfMany[volume](ctx, r.volume, "volumes", ids)
	}
	if err != nil {
		return nil, err
	}
	return each(ids, func(id providers.DiskID) (providers.Disk, error) {
		if v, ok := found[id]; ok {
			return r.judgeVolume(ctx, v)
		}
		v, err := r.readVolume(ctx, id)
		switch {
		case missingVolume(err, id):
			return providers.Disk{ID: id, NotFound: true}, nil
		case err != nil:
			return providers.Disk{}, err
		}
		return r.judgeVolume(ctx, v)
	})
}

// missingVolume wants the id in the API's words, since a wrong path gives a 404 too.
func missingVolume(err error, id providers.DiskID) bool {
	reply, _ := errors.AsType[*apiError](err)
	return notFound(err) && strings.Contains(reply.message, string(id))
}

// listIfMany returns those of the ids that a list shows. Absence from it means nothing:
// Nova leaves out soft-deleted servers, and without a word those of a cell that is down.
func listIfMany[T listed, ID ~string](ctx context.Context, s service, collection string, ids []ID) (map[ID]T, error) {
	found, wanted := map[ID]T{}, map[ID]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	if len(wanted) <= atOnce {
		return found, nil
	}
	err := list(ctx, s, collection, func(item T) bool {
		if id := ID(item.id()); wanted[id] {
			found[id] = item
		}
		return len(found) < len(wanted)
	})
	// A page's marker may have been deleted, and an operator can have one cell fail
	// the whole list. Neither keeps the rest from being read by id.
	if slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusInternalServerError}, statusOf(err)) {
		return found, nil
	}
	return found, err
}

// each answers for every id that it can. Its error is that of one id, and one that
// blames the credentials if any does.
func each[ID ~string, T any](ids []ID, read func(ID) (T, error)) (map[ID]T, error) {
	var mu sync.Mutex
	answers, failures := map[ID]T{}, map[ID]error{}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		group.Go(func() error {
			var answer T
			err := checkID(id)
			if err == nil {
				answer, err = read(id)
			}
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				failures[id] = err
			} else {
				answers[id] = answer
			}
			return nil
		})
	}
	_ = group.Wait()
	failed := slices.Sorted(maps.Keys(failures))
	if len(failed) == 0 {
		return answers, nil
	}
	denied := slices.IndexFunc(failed, func(id ID) bool { return errors.Is(failures[id], providers.ErrCredentials) })
	err := failures[failed[max(denied, 0)]]
	if len(failed) > 1 {
		err = fmt.Errorf("%w; %d more could not be read", err, len(failed)-1)
	}
	return answers, err
}

// checkID keeps anything but a UUID out of a request's path.
func checkID[ID ~string](id ID) error {
	if !uuidForm.MatchString(string(id)) {
		return fmt.Errorf("the id %q is not a UUID", id)
	}
	return nil
}
