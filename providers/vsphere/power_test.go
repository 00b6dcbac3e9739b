package vsphere_test

import (
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

func (v *vCenter) powerRequest(machine cloud.Machine) providers.Power {
	v.t.Helper()
	id := v.id(machine)
	return providers.Power{Machine: v.read(providers.Query{Machines: []providers.MachineID{id}, Power: true}).Machines[id]}
}

func TestAVMOutOfReachOrSuspendedIsLeftAlone(t *testing.T) {
	for state, why := range map[string]string{"host:notResponding": "hostDown", "disconnected": "disconnected", "suspended": "suspended"} {
		v := start(t)
		request := v.powerRequest(v.model.AddMachine(cloud.Machine{VendorState: state}))
		if got := request.Machine; got.State != providers.Unknown || !strings.Contains(got.CannotStop, why) {
			t.Errorf("%s reads as %+v", state, got)
		}
		controller := v.client.(providers.PowerController)
		wantError(t, controller.PowerOff(t.Context(), request), providers.ErrNotDone, why)
		wantError(t, controller.PowerOn(t.Context(), request), providers.ErrNotDone, why)
		if v.count("PowerOffVM_Task")+v.count("PowerOnVM_Task") > 0 {
			t.Errorf("%s: a request was sent", state)
		}
	}
}

func TestAVMThatWasRestartedOrRestoredIsNotPoweredOff(t *testing.T) {
	v := start(t)
	machine := v.model.AddMachine(cloud.Machine{Created: time.Now().Add(-time.Hour)})
	request, controller := v.powerRequest(machine), v.client.(providers.PowerController)
	v.model.SetPower(machine.Num, cloud.Stopped)
	v.model.SetPower(machine.Num, cloud.Running)
	wantError(t, controller.PowerOff(t.Context(), request), providers.ErrNotDone, "started since")

	restored := v.model.Recreate(machine.Num, cloud.Running)
	v.Edit(func(q *quirks) { q.UUID[restored.Num] = string(request.Machine.ID) })
	wantError(t, controller.PowerOff(t.Context(), request), providers.ErrNotDone, "another VM")
	if old, now := request.Machine, v.machine(request.Machine.ID); now.Incarnation == old.Incarnation || !now.CreatedAt.After(old.CreatedAt) {
		t.Errorf("%+v cannot be told from %+v", now, old)
	}
}

func TestTheDriversRoleCannotFence(t *testing.T) {
	const off, on = "VirtualMachine.Interact.PowerOff", "VirtualMachine.Interact.PowerOn"
	v := start(t)
	running, stopped := v.powerRequest(v.model.AddMachine(cloud.Machine{})), v.powerRequest(v.model.AddMachine(cloud.Machine{Power: cloud.Stopped}))
	v.Edit(func(q *quirks) { q.Denied[off], q.Denied[on] = true, true })
	checked, controller := v.client.(providers.PowerChecker).CheckPower(t.Context(), running), v.client.(providers.PowerController)
	for privilege, err := range map[string]error{off: controller.PowerOff(t.Context(), running), on: controller.PowerOn(t.Context(), stopped)} {
		wantError(t, checked, providers.ErrCredentials, privilege)
		wantError(t, err, providers.ErrCredentials, privilege)
		wantError(t, err, providers.ErrNotDone, privilege)
	}
}
