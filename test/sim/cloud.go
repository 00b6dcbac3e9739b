package sim

import (
	"slices"
	"strconv"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// cloudAPI is what lies between the cloud model and its callers.
type cloudAPI struct {
	requests      []*request
	powerRequests []*powerRequest
	// views are the cloud's recent states, oldest first, while its answers lag.
	views      []view
	cloudReads int
}

// request is an attach or detach, from when it is sent.
type request struct {
	attach, force bool
	// retry marks an attach that has failed before.
	retry         bool
	disk, machine int64
	by            cloud.Caller
	sent          time.Time
	// arrives is zero once the cloud has accepted it as operation, or refused it with err.
	arrives   time.Time
	operation int64
	err       error
}

func (r *request) inTransit() bool { return !r.arrives.IsZero() }

func (w *world) send(r *request, transit time.Duration) {
	r.sent, r.arrives = time.Now(), time.Now().Add(transit)
	w.requests = append(w.requests, r)
	if transit == 0 {
		w.deliver(r)
	}
}

func (w *world) deliver(r *request) {
	var accepted cloud.Operation
	switch {
	case r.attach:
		accepted, r.err = w.model.Attach(r.disk, r.machine, r.by)
	case w.DetachNamesMachine:
		accepted, r.err = w.model.Detach(r.disk, r.machine, r.force, r.by)
	default:
		accepted, r.err = w.model.Detach(r.disk, 0, r.force, r.by)
	}
	r.arrives, r.operation, w.busy = time.Time{}, accepted.ID, true
	if r.err == nil {
		w.log("the cloud accepts from %s: attach %t, disk %d, machine %d, force %t", r.by, r.attach, r.disk, r.machine, r.force)
	}
}

// outcome returns errUnderWay until the request has ended.
func (w *world) outcome(r *request) error {
	if r.err != nil {
		return r.err
	}
	if operation, _ := w.model.Operation(r.operation); operation.Done {
		return operation.Err
	}
	return errUnderWay
}

func (w *world) holds(machine, disk int64) bool {
	current, _ := w.model.Disk(disk)
	return slices.Contains(current.Holders, machine)
}

func (w *world) isHeld(disk int64) bool {
	current, _ := w.model.Disk(disk)
	return len(current.Holders) > 0
}

func (w *world) pendingOn(disk int64) bool {
	return slices.ContainsFunc(w.model.Pending(), func(op cloud.Operation) bool { return op.Disk == disk })
}

func (w *world) stepCloud() {
	for _, r := range w.requests {
		if due(r.arrives) {
			w.deliver(r)
		}
	}
	w.deliverPower()
	if !w.has(cloudLags, "") {
		w.views = nil
		return
	}
	w.views = append(w.views, w.currentView())
	w.views = slices.DeleteFunc(w.views, func(v view) bool { return time.Since(v.at) > longestLag })
}

// view is the whole account at one moment.
type view struct {
	at       time.Time
	machines []cloud.Machine
	disks    []cloud.Disk
	pending  []cloud.Operation
}

func (w *world) currentView() view {
	return view{time.Now(), w.model.Machines(), w.model.Disks(), w.model.Pending()}
}

// answeringView is that of whichever replica a request reaches.
func (w *world) answeringView(d *dice) view {
	switch {
	case w.has(wrongAccount, ""):
		return view{}
	case len(w.views) > 0 && !d.oneIn(4):
		if v := pick(d, w.views[0], pick(d, w.views...)); time.Since(v.at) <= longestLag {
			return v
		}
	}
	return w.currentView()
}

func number[ID ~string](id ID) int64 {
	num, _ := strconv.ParseInt(string(id), 10, 64)
	return num
}

func (w *world) describeMachine(v view, id providers.MachineID, power bool) providers.Machine {
	var found cloud.Machine
	for _, m := range v.machines {
		if w.idOf(m.Num) == string(id) {
			found = m
		}
	}
	num := found.Num
	if num == 0 || found.Power == cloud.Terminated && !w.ListsTerminated || w.hides(v, string(id), num) {
		return providers.Machine{ID: id, State: providers.NotFound}
	}
	described := providers.Machine{
		ID: id, State: providers.Unknown, Status: string(found.Power), Stopping: found.Power == cloud.Stopping,
		Name: found.Name, Tags: found.Tags, DisksKnown: true,
	}
	if w.ReusesIDs {
		// The cloud's clock is taken to agree with the API server's.
		described.Incarnation, described.CreatedAt = strconv.FormatInt(num, 10), found.Created.Add(w.ClockAhead)
	}
	if power {
		w.describePower(&described, found)
	}
	switch found.Power {
	case cloud.Running:
		described.State = providers.Running
	case cloud.Stopped:
		described.State = providers.Stopped
	case cloud.Terminated:
		described.State = providers.Gone
	}
	for _, disk := range v.disks {
		if slices.Contains(disk.Holders, num) {
			described.Disks = append(described.Disks, providers.DiskID(strconv.FormatInt(disk.Num, 10)))
		}
	}
	return described
}

// describeDisk shows operations only when asked, except where a detach can be
// forced: EC2 has them in the disk's own record.
func (w *world) describeDisk(v view, id providers.DiskID, operations bool) providers.Disk {
	num := number(id)
	i := slices.IndexFunc(v.disks, func(disk cloud.Disk) bool { return disk.Num == num })
	if i < 0 {
		return providers.Disk{ID: id, NotFound: true}
	}
	described, detaching := providers.Disk{ID: id}, false
	for _, op := range v.pending {
		if op.Disk == num && (operations || w.CanForce) {
			described.Busy, detaching = true, detaching || !op.Attach
		}
	}
	for _, holder := range v.disks[i].Holders {
		described.Holders = append(described.Holders, providers.Holder{
			Machine: providers.MachineID(w.idOf(holder)), Detaching: detaching, Boot: v.disks[i].BootOf == holder,
		})
	}
	return described
}
