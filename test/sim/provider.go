package sim

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

const (
	driverName = "csi.sim.example"
	// otherDriverName belongs to no cloud.
	otherDriverName = "csi.ceph.example"
	providerPrefix  = "sim://"
)

var (
	errCloud   = errors.New("503 Service Unavailable")
	errGateway = errors.New("504 Gateway Timeout")
)

// provider is one invocation's way to the cloud. It makes only the checks that
// the contract demands, so the engine has to make the rest.
type provider struct{ *invocation }

func (p provider) Traits() providers.Traits {
	traits := providers.Traits{
		Name: "sim", Drivers: []string{driverName}, Credentials: "SIM_TOKEN",
		DetachNamesMachine: p.DetachNamesMachine, CanForce: p.CanForce, LocksMachine: p.LocksMachine,
	}
	if p.LocksMachine {
		traits.DriverBusy = []string{cloud.ErrLocked.Error()}
	}
	if p.DriverRetries {
		traits.DriverTimeout, traits.DriverDetachesBlindly = p.callTimeout(), true
	}
	return traits
}

func (p provider) ParseProviderID(providerID string) (providers.MachineID, error) {
	id, mine := strings.CutPrefix(providerID, providerPrefix)
	if !mine {
		return "", providers.ErrNotMine
	}
	return p.ParseNodeID(id)
}

func (provider) ParseNodeID(id string) (providers.MachineID, error) {
	_, err := strconv.Atoi(id)
	return providers.MachineID(id), err
}

func (provider) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	_, err := strconv.Atoi(handle)
	return providers.DiskID(handle), err
}

func (provider) DetachCommand(disk providers.DiskID, machine providers.MachineID) []string {
	return []string{"detach", string(disk), string(machine)}
}

func (p provider) Connect(context.Context, func()) (providers.Client, error) { return p, nil }

func (p provider) Read(ctx context.Context, query providers.Query) (providers.Inventory, error) {
	var inventory providers.Inventory
	err := p.carry(ctx, cloudSlow, fmt.Sprint("read ", query.Machines, query.Disks, query.Operations, query.Power), func(d *dice) error {
		// While the API fails, half the ids are still answered.
		var err error
		fails := func() bool {
			failed := p.has(cloudFails, "") && d.oneIn(2)
			if failed {
				err = errCloud
			}
			return failed
		}
		inventory = providers.Inventory{Machines: map[providers.MachineID]providers.Machine{}, Disks: map[providers.DiskID]providers.Disk{}}
		v := p.answeringView(d)
		p.cloudReads++
		for _, id := range query.Machines {
			if !fails() {
				inventory.Machines[id] = p.describeMachine(v, id, query.Power)
				p.sawMachine(string(id))
			}
		}
		for _, id := range query.Disks {
			if p.disksUnread {
				err = errCloud
			} else if !fails() {
				inventory.Disks[id] = p.describeDisk(v, id, query.Operations)
			}
		}
		return err
	})
	if p.readsTake > 0 && !travel(ctx, p.readsTake) {
		err = ctx.Err()
	}
	if err != nil && !errors.Is(err, errCloud) {
		return providers.Inventory{}, err
	}
	return inventory, err
}

func (p provider) Detach(ctx context.Context, asked providers.Detach) error {
	lastLook := time.Now()
	if !p.DetachNamesMachine {
		inventory, err := p.Read(ctx, providers.Query{Disks: []providers.DiskID{asked.Disk.ID}})
		if holders := inventory.Disks[asked.Disk.ID].Holders; err != nil || len(holders) != 1 || holders[0].Machine != asked.Machine.ID {
			return errors.Join(providers.ErrNotDone, errors.New("the holder is not confirmed"), err)
		}
	}
	r := &request{disk: number(asked.Disk.ID), force: asked.Force, by: cloud.API}
	kind := report.DetachDisk
	if asked.Force {
		kind = report.ForceDetachDisk
	}
	return p.carry(ctx, "", fmt.Sprint(kind, r.disk), func(d *dice) error {
		if err := providers.BeforeExpiry(asked.NotAfter); err != nil {
			return err
		}
		r.machine = p.numberOf(string(asked.Machine.ID))
		if p.LocksMachine && p.model.Locked(r.machine) {
			return providers.ErrBusy
		}
		if p.has(wrongAccount, "") || p.has(cloudFails, "") && d.oneIn(3) || !p.DetachNamesMachine && p.overtaken(r, lastLook) {
			return fmt.Errorf("%w: refused", providers.ErrNotDone)
		}
		if err := p.admit(write{kind: kind, target: string(asked.Disk.ID), detach: r}); err != nil {
			return err
		}
		if p.has(detachLate, "") {
			p.send(r, d.between(busyTick, longestTransit))
			return errGateway
		}
		p.send(r, 0)
		switch {
		case r.err != nil:
			return errors.Join(providers.ErrNotDone, r.err)
		case p.has(cloudFails, ""):
			return errGateway
		}
		return nil
	})
}
