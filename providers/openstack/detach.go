package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/unmoor/unmoor/providers"
)

const (
	// A detach from a shelved server can delete the volume, and needs version 2.20. So
	// every other detach is sent at one below that, in case the server is shelved meanwhile.
	refusesShelved = "2.19"
	allowsShelved  = "2.20"

	// noVolume is an id that no volume has.
	noVolume = "00000000-0000-0000-0000-000000000000"
)

// accepted is how Nova answers a write. It gives no operation to wait for.
func accepted(body any) gophercloud.RequestOpts {
	return gophercloud.RequestOpts{JSONBody: body, OkCodes: []int{http.StatusAccepted}}
}

func attachmentPath(machine providers.MachineID, disk providers.DiskID) string {
	return fmt.Sprintf("servers/%s/os-volume_attachments/%s", machine, disk)
}

func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	id, disk := request.Machine.ID, request.Disk.ID
	if err := errors.Join(checkID(id), checkID(disk)); err != nil {
		return notDone("%w", err)
	}
	switch {
	case request.Force:
		return notDone("only an administrator can force a detach")
	case slices.ContainsFunc(request.Disk.Holders, func(h providers.Holder) bool { return h.Machine == id && h.Boot }):
		return notDone("volume %s is the boot volume of server %s", disk, id)
	}
	r, err := c.reader(ctx)
	if err != nil {
		return notDone("%w", err)
	}
	if request.Machine.State == providers.Gone {
		return r.deleteAttachment(ctx, request)
	}
	machine, now, err := r.machine(ctx, id, false)
	switch {
	case err != nil:
		return notDone("%w", err)
	case machine.State != providers.Stopped:
		return notDone("server %s is now %s", id, machine.Status)
	}
	version := refusesShelved
	if now.shelved() {
		version = allowsShelved
	}
	// Nova itself refuses the boot volume, and one that is not on this server.
	return r.compute.at(version).write(ctx, request.NotAfter, http.MethodDelete, attachmentPath(id, disk), accepted(nil))
}

// deleteAttachment frees a volume that Cinder still has on a deleted server, as it
// does if it failed during the deletion. Nova no longer knows of that attachment.
func (r *reader) deleteAttachment(ctx context.Context, request providers.Detach) error {
	id, disk := request.Machine.ID, request.Disk.ID
	var all []attachment
	var listErr error
	var listing sync.WaitGroup
	listing.Go(func() { all, listErr = r.attachments(ctx, disk) })
	machine, _, err := r.machine(ctx, id, false)
	listing.Wait()
	i := slices.IndexFunc(all, func(a attachment) bool { return a.Server == id })
	switch err = errors.Join(err, listErr); {
	case err != nil:
		return notDone("%w", err)
	case machine.State != providers.Gone:
		return notDone("server %s is now %s", id, machine.Status)
	case i < 0 || checkID(all[i].ID) != nil:
		return notDone("volume %s has no attachment to server %s", disk, id)
	}
	return r.volume.write(ctx, request.NotAfter, http.MethodDelete, "attachments/"+all[i].ID, gophercloud.RequestOpts{OkCodes: []int{http.StatusOK}})
}

// CheckDetach asks Nova to detach a volume that does not exist. Nova applies its policy
// before it looks for the volume, so a 404 for that volume means that the call is allowed.
func (c *client) CheckDetach(ctx context.Context, request providers.Detach) error {
	id := request.Machine.ID
	if err := checkID(id); err != nil {
		return err
	}
	s, err := c.logins.session(ctx)
	if err != nil {
		return err
	}
	// Without these, no deleted server is ever proven gone.
	if _, err := s.actions(ctx, id); err != nil {
		return err
	}
	switch err := s.compute.at(allowsShelved).request(ctx, http.MethodDelete, attachmentPath(id, noVolume), accepted(nil)); {
	case missingVolume(err, noVolume):
		return nil
	case err == nil:
		return errForeign
	default:
		return fmt.Errorf("try a detach from server %s: %w", id, err)
	}
}
