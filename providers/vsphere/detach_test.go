package vsphere_test

import (
	"errors"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	cnstypes "github.com/vmware/govmomi/cns/types"
	"github.com/vmware/govmomi/vim25/mo"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
)

// Reading the source covers the paths that no test takes, too.
func TestNoCallCanDeleteADisk(t *testing.T) {
	// govmomi's other packages, such as object, make calls of their own.
	plain := []string{"cns", "vslm", "vim25", "vim25/soap", "fault"}
	sources, _ := filepath.Glob("*.go")
	var writes []string
	for _, source := range slices.DeleteFunc(sources, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			name, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "github.com/vmware/govmomi/")
			bindings := strings.HasSuffix(name, "/methods") && (spec.Name == nil || strings.HasSuffix(spec.Name.Name, "methods"))
			if ok && !bindings && !strings.HasSuffix(name, "/types") && !slices.Contains(plain, name) {
				t.Errorf("%s imports govmomi's %s", source, name)
			}
		}
		for node := range ast.Preorder(file) {
			if owner, name := selected(node); strings.HasSuffix(owner, "methods") && vspherefront.IsWrite(name) && name != "GetServiceContent" ||
				slices.Contains([]string{"cns", "vslm"}, owner) && strings.HasPrefix(name, "New") {
				writes = append(writes, name)
			}
		}
	}
	if want := []string{"CnsDetachVolume", "DetachDisk_Task", "PowerOffVM_Task", "PowerOnVM_Task"}; !slices.Equal(writes, want) {
		t.Errorf("the package's writes are %q, want %q", writes, want)
	}
}

func selected(node ast.Node) (owner, name string) {
	if selector, ok := node.(*ast.SelectorExpr); ok {
		if ident, ok := selector.X.(*ast.Ident); ok {
			return ident.Name, selector.Sel.Name
		}
	}
	return "", ""
}

func TestTheManualCommandKeepsTheDisk(t *testing.T) {
	provider := start(t).Provider()
	for machine, want := range map[providers.MachineID]string{
		biosUUID:                         "govc disk.detach -vm.uuid " + biosUUID + " " + volumeUUID,
		providers.MachineNamed("node-a"): "govc disk.detach -vm node-a " + volumeUUID,
	} {
		if got := strings.Join(provider.DetachCommand(volumeUUID, machine), " "); got != want {
			t.Errorf("the command is %q, want %q", got, want)
		}
	}
}

func TestNoDetachIsSentIfTheVMHasChangedSinceItWasRead(t *testing.T) {
	for why, change := range map[string]func(*vCenter, cloud.Machine){
		"poweredOn": func(v *vCenter, m cloud.Machine) { v.model.SetPower(m.Num, cloud.Running) },
		"powerOn":   func(v *vCenter, m cloud.Machine) { v.model.SetPower(m.Num, cloud.Starting) },
		"host notResponding": func(v *vCenter, m cloud.Machine) {
			v.model.EditMachine(m.Num, func(m *cloud.Machine) { m.VendorState = "host:notResponding" })
		},
		"not found": func(v *vCenter, m cloud.Machine) { v.Edit(func(q *quirks) { q.Invisible[m.Num] = true }) },
		"another VM has taken its id": func(v *vCenter, m cloud.Machine) {
			uuid, restored := string(v.id(m)), v.model.AddMachine(cloud.Machine{Power: cloud.Stopped})
			v.model.SetPower(m.Num, cloud.Terminated)
			v.Edit(func(q *quirks) { q.UUID[restored.Num] = uuid })
		},
	} {
		t.Run(why, func(t *testing.T) {
			v := start(t)
			machine, disk := v.addVM(cloud.Stopped)
			request := v.request(machine, disk)
			change(v, machine)
			wantError(t, v.client.Detach(t.Context(), request), providers.ErrNotDone, why)
			if v.count("CnsDetachVolume") > 0 {
				t.Error("a detach was sent")
			}
		})
	}
}

func TestTheBootOrderNamesTheBootDisk(t *testing.T) {
	v := start(t)
	machine, disk := v.addVM(cloud.Stopped)
	v.editVM(machine, func(vm *mo.VirtualMachine) {
		devices := vm.Config.Hardware.Device
		vm.Config.BootOptions = &types.VirtualMachineBootOptions{BootOrder: []types.BaseVirtualMachineBootOptionsBootableDevice{
			&types.VirtualMachineBootOptionsBootableDiskDevice{DeviceKey: devices[len(devices)-1].GetVirtualDevice().Key},
		}}
	})
	wantError(t, v.client.Detach(t.Context(), v.request(machine, disk)), providers.ErrNotDone, "boot disk")
}

func TestADetachMayStillHappenIfVCenterLostTheHost(t *testing.T) {
	for _, fault := range []types.BaseMethodFault{&types.HostCommunication{}, &types.HostNotReachable{}, &types.Timedout{}, &cnstypes.CnsFault{}} {
		v := start(t)
		request := v.request(v.addVM(cloud.Stopped))
		v.Edit(func(q *quirks) { q.LateFault = fault })
		v.model.SetBehaviour(cloud.Behaviour{DetachFailsLate: true})
		if err := v.client.Detach(t.Context(), request); err == nil || errors.Is(err, providers.ErrNotDone) {
			t.Errorf("with %T, Detach = %v", fault, err)
		}
	}
}

func TestAMissingPrivilegeIsNamed(t *testing.T) {
	for _, privilege := range []string{"VirtualMachine.Config.RemoveDisk", "Datastore.FileManagement"} {
		v := start(t)
		request := v.request(v.addVM(cloud.Stopped))
		v.Edit(func(q *quirks) { q.Denied[privilege], q.Denied["VirtualMachine.Config.AddRemoveDevice"] = true, true })
		wantError(t, v.client.(providers.DetachChecker).CheckDetach(t.Context(), request), providers.ErrCredentials, privilege)
		err := v.client.Detach(t.Context(), request)
		wantError(t, err, providers.ErrCredentials, privilege)
		wantError(t, err, providers.ErrNotDone, privilege)
	}
}

func TestTheDriversOwnRolePassesTheCheck(t *testing.T) {
	v := start(t)
	v.Edit(func(q *quirks) { q.Denied["VirtualMachine.Config.RemoveDisk"] = true })
	if err := v.client.(providers.DetachChecker).CheckDetach(t.Context(), v.request(v.addVM(cloud.Running))); err != nil {
		t.Error(err)
	}
}

func TestADiskThatCNSHasLostIsDetachedByItsVM(t *testing.T) {
	v := start(t)
	machine, disk := v.addVM(cloud.Stopped)
	request := v.request(machine, disk)
	v.Edit(func(q *quirks) { q.Unregistered[disk.Num], q.Denied["VirtualMachine.Config.RemoveDisk"] = true, true })
	err := v.client.Detach(t.Context(), request)
	wantError(t, err, providers.ErrNotDone, "CNS has lost the disk")
	wantError(t, err, providers.ErrCredentials, "VirtualMachine.Config.RemoveDisk")

	v.Edit(func(q *quirks) { clear(q.Denied) })
	if err := v.client.Detach(t.Context(), request); err != nil {
		t.Fatal(err)
	}
	if got := v.disk(disk); got.NotFound || len(got.Holders) > 0 || len(v.model.Operations()) != 1 {
		t.Errorf("the disk reads as %+v after %+v", got, v.model.Operations())
	}
}

func TestASlowRefusalFromCNSDoesNotUseUpEveryProof(t *testing.T) {
	const life = time.Second
	v := start(t)
	machine, disk := v.addVM(cloud.Stopped)
	request := v.request(machine, disk)
	v.Edit(func(q *quirks) { q.Unregistered[disk.Num] = true })
	v.model.SetDelays(map[string]time.Duration{"CnsDetachVolume": life})
	for v.count("CnsDetachVolume") == 0 {
		request.NotAfter = time.Now().Add(life)
		wantError(t, v.client.Detach(t.Context(), request), providers.ErrExpired, "")
	}
	request.NotAfter = time.Time{}
	if err := v.client.Detach(t.Context(), request); err != nil || v.count("CnsDetachVolume") != 1 || v.count("DetachDisk_Task") != 1 {
		t.Errorf("Detach = %v, after the calls %+v", err, v.model.Calls())
	}
}
