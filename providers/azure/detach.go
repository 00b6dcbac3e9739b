package azure

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/providers"
)

const (
	// detachAction touches only the disks that it names.
	detachAction = "attachDetachDataDisks"

	// An operation may be polled 15 times a minute.
	firstPoll   = 250 * time.Millisecond
	slowestPoll = 4 * time.Second
)

func detachBody(diskID string) []byte {
	body, _ := json.Marshal(map[string]any{"dataDisksToDetach": []any{map[string]string{"diskId": diskID}}})
	return body
}

func (c *client) Detach(ctx context.Context, request providers.Detach) error {
	if request.Force {
		return notDone("unmoor does not force a detach on Azure")
	}
	ref, holder, err := c.lastLook(ctx, request.Machine)
	if err != nil {
		return err
	}
	disk, held := holder.dataDisk(request.Disk.ID)
	switch state, words := holder.state(); {
	case state != providers.Stopped:
		return notDone("virtual machine %s is now %s", ref.id(), words)
	case holder.bootsFrom(request.Disk.ID):
		return notDone("disk %s is the OS disk of virtual machine %s", request.Disk.ID, ref.id())
	case !held:
		return notDone("virtual machine %s does not list disk %s", ref.id(), request.Disk.ID)
	case holder.busy():
		// Ours would cancel it, and the driver answers a cancelled detach by forcing it.
		return providers.ErrBusy
	}
	operation, err := c.post(ctx, ref, detachAction, nil, detachBody(disk.ManagedDisk.ID), request.NotAfter)
	if err != nil {
		return err
	}
	return c.await(ctx, *operation)
}

// await never returns ErrNotDone: a detach that fails or is cancelled leaves the
// disk marked, and the VM's next update may carry it out.
func (c *client) await(ctx context.Context, link url.URL) error {
	for pause := firstPoll; ; pause = min(2*pause, slowestPoll) {
		var operation struct {
			Status string
			Error  apiError
		}
		err := sleep.For(ctx, pause)
		if err == nil {
			err = c.get(ctx, link, threeTimes, &operation)
		}
		if err == nil && operation.Status == "" {
			err = foreignReply(http.StatusOK)
		}
		switch {
		case err != nil:
			return fmt.Errorf("wait for the detach: %w", err)
		case operation.Status == "Succeeded":
			return nil
		case operation.Status == "Failed", operation.Status == "Canceled":
			return fmt.Errorf("the detach ended as %s: %w", operation.Status, &operation.Error)
		}
	}
}
