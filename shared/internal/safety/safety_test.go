package safety

import (
	"go/ast"
	"go/parser"
	"go/token"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/report"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func TestEveryActionDeclaresWhatItNeeds(t *testing.T) {
	source, err := parser.ParseFile(token.NewFileSet(), "../../report/action.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	actions := 0
	for node := range ast.Preorder(source) {
		spec, is := node.(*ast.ValueSpec)
		if !is || spec.Type.(*ast.Ident).Name != "ActionType" {
			continue
		}
		actions++
		needs := NeedsOf(report.ActionType(spec.Names[0].Name))
		if needs != OwnRecord && (needs.Has(OwnRecord) || !needs.Has(NotPaused) || !needs.Has(NotSkipped)) {
			t.Errorf("%s is neither unmoor's own record, nor held by a pause and a skip mark", spec.Names[0])
		}
		if needs.Has(NodeDead|MachineHung) && !needs.Has(NoBrake) {
			t.Errorf("%s ignores the brake", spec.Names[0])
		}
	}
	if actions == 0 {
		t.Error("found no action")
	}
}

func inventory(machine providers.Machine, disks ...providers.Disk) providers.Inventory {
	machine.ID = "vm"
	all := providers.Inventory{
		Machines: map[providers.MachineID]providers.Machine{"vm": machine, "peer": {ID: "peer", State: providers.Running}},
		Disks:    map[providers.DiskID]providers.Disk{},
	}
	for _, disk := range disks {
		disk.ID = "disk"
		all.Disks["disk"] = disk
	}
	return all
}

func on(machines ...providers.MachineID) (disk providers.Disk) {
	for _, machine := range machines {
		disk.Holders = append(disk.Holders, providers.Holder{Machine: machine})
	}
	return disk
}

func TestFate(t *testing.T) {
	disk := []providers.DiskID{"disk"}
	attached, missing := History{Disks: disk, Attached: disk, LastAlive: noon}, providers.Machine{State: providers.NotFound}
	successor := providers.Machine{State: providers.Running, CreatedAt: noon.Add(time.Second)}
	for name, test := range map[string]struct {
		inventory providers.Inventory
		history   History
		want      providers.State
	}{
		"not read":                            {providers.Inventory{}, attached, providers.Unknown},
		"a state that is new":                 {inventory(providers.Machine{State: "melting"}), attached, providers.Unknown},
		"stopped":                             {inventory(providers.Machine{State: providers.Stopped}), History{}, providers.Stopped},
		"not found, and its disk is free":     {inventory(missing, on()), attached, providers.NotFound},
		"not found, and its disk names it":    {inventory(missing, on("vm")), attached, providers.Unknown},
		"not found, and the holder is hidden": {inventory(missing, on("")), attached, providers.Unknown},
		"not found, nor is its disk":          {inventory(missing, providers.Disk{NotFound: true}), attached, providers.Unknown},
		"not found, and its disk is unread":   {inventory(missing), attached, providers.Unknown},
		"not found in another project":        {inventory(missing, providers.Disk{Scope: "other"}), attached, providers.Unknown},
		"not found, with an attach pending":   {inventory(missing, on()), History{Disks: disk}, providers.Unknown},
		"not found, and seen before":          {inventory(missing), History{Peer: "peer"}, providers.NotFound},
		"not found, nor is its peer":          {inventory(missing), History{Peer: "lost"}, providers.Unknown},
		"not found, as ever":                  {inventory(missing, on()), History{Disks: disk, Attached: disk, Hidden: true}, providers.Unknown},
		"a successor":                         {inventory(successor, on()), attached, providers.Gone},
		"a successor with the disk":           {inventory(successor, on("vm")), attached, providers.Running},
		"a successor, and the disk is unread": {inventory(successor), attached, providers.Running},
		"new, with no time to compare":        {inventory(successor, on()), History{Disks: disk}, providers.Running},
	} {
		if got := FateOf(test.inventory, "vm", test.history); got.State != test.want {
			t.Errorf("%s: got %+v, want %s", name, got, test.want)
		}
	}
}

func lease(written, renewed time.Time, seconds int32) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{ManagedFields: []metav1.ManagedFieldsEntry{{Time: &metav1.Time{Time: written}}}},
		Spec:       coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: renewed}, LeaseDurationSeconds: &seconds},
	}
}

func TestSilenceIgnoresTheKubeletsClock(t *testing.T) {
	for _, skew := range []time.Duration{-24 * time.Hour, -time.Minute, 0, 500 * time.Millisecond, time.Hour} {
		for seconds, want := range map[int32]time.Duration{40: 13 * time.Second, 10: 13 * time.Second, 120: 37 * time.Second} {
			if at, known := SilentAt(&corev1.Node{}, lease(noon, noon.Add(skew), seconds), MissedHeartbeat, noon); !known || at.Sub(noon) != want {
				t.Errorf("a Lease of %d s, by a clock %s ahead, is silent after %s; want %s", seconds, skew, at.Sub(noon), want)
			}
		}
	}
}

func TestSilenceWithoutALease(t *testing.T) {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{CreationTimestamp: metav1.NewTime(noon)}}
	if at, known := SilentAt(node, nil, MissedHeartbeat, noon); !known || at.Sub(noon) != 23*time.Second {
		t.Errorf("a new Node is silent after %s", at.Sub(noon))
	}
	if _, known := SilentAt(node, nil, MissedHeartbeat, noon.Add(time.Hour)); known {
		t.Error("an old Node counts as silent because somebody deleted its Lease")
	}
}

func TestAnyChangeOfTheLeaseIsASignOfLife(t *testing.T) {
	node, seen := &corev1.Node{ObjectMeta: metav1.ObjectMeta{UID: "a"}}, lease(noon, noon, 40)
	silence := Silence{Node: "a", NodeUID: "a", Stamps: StampsOf(node, seen)}
	if err := silence.CheckKubelet(node, seen); err != nil {
		t.Errorf("nothing has changed: %v", err)
	}
	if !Replan.Is(silence.CheckKubelet(node, lease(noon, noon.Add(-time.Hour), 40))) {
		t.Error("a renewal by a clock that was set back is missed")
	}
	seen.ManagedFields = nil
	if !RetryLater.Is(silence.CheckKubelet(node, seen)) {
		t.Error("the kubelet's own date is believed")
	}
}

func TestWhatMayBeDoneToADisk(t *testing.T) {
	busy, boot := on("vm"), providers.Disk{Holders: []providers.Holder{{Machine: "vm", Boot: true}}}
	busy.Busy = true
	running := providers.Machine{State: providers.Running}
	check := DetachCheck{Disk: "disk", Machines: []providers.MachineID{"vm"}}
	wary := DetachCheck{Disk: "disk", Machines: check.Machines, FreedUnseen: true}
	power := Power{Machine: "vm", Disks: []providers.DiskID{"disk"}}
	for name, test := range map[string]struct {
		got  error
		want Next
	}{
		"detach":                        {MayDetach(on("vm"), "vm", providers.Traits{}, false), 0},
		"detach a disk that has moved":  {MayDetach(on("peer"), "vm", providers.Traits{}, false), Wait},
		"detach a busy disk":            {MayDetach(busy, "vm", providers.Traits{}, false), Wait},
		"force a busy disk":             {MayDetach(busy, "vm", providers.Traits{}, true), 0},
		"force a boot disk":             {MayDetach(boot, "vm", providers.Traits{}, true), Replan},
		"detach a shared disk blindly":  {MayDetach(on("vm", "peer"), "vm", providers.Traits{}, false), Replan},
		"detach a shared disk by name":  {MayDetach(on("vm", "peer"), "vm", providers.Traits{DetachNamesMachine: true}, false), 0},
		"strip for a free disk":         {MayRemoveFinalizer(check, inventory(running, on())), 0},
		"strip while an attach is on":   {MayRemoveFinalizer(check, inventory(running, providers.Disk{Busy: true})), Wait},
		"strip for a disk that is on":   {MayRemoveFinalizer(check, inventory(running, on("vm"))), Replan},
		"strip for a hidden holder":     {MayRemoveFinalizer(check, inventory(running, on(""))), Replan},
		"strip for an unread disk":      {MayRemoveFinalizer(check, inventory(running)), Replan},
		"strip for a lost machine":      {MayRemoveFinalizer(wary, inventory(providers.Machine{State: providers.Unknown}, on())), Replan},
		"strip for one that is gone":    {MayRemoveFinalizer(wary, inventory(providers.Machine{State: providers.Gone}, on())), 0},
		"reattach":                      {MayReattach(inventory(running, on()), "disk", "vm"), 0},
		"reattach a disk that is there": {MayReattach(inventory(running, on("vm")), "disk", "vm"), Skip},
		"reattach another's disk":       {MayReattach(inventory(running, on("peer")), "disk", "vm"), Replan},
		"reattach to a stopped machine": {MayReattach(inventory(providers.Machine{State: providers.Stopped}, on()), "disk", "vm"), Replan},
		"power on an emptied machine":   {power.MayPowerOn(inventory(providers.Machine{State: providers.Stopped}, on("peer"))), 0},
		"power on with the disk on":     {power.MayPowerOn(inventory(providers.Machine{State: providers.Stopped}, on("vm"))), Wait},
		"power on another incarnation":  {power.MayPowerOn(inventory(providers.Machine{State: providers.Stopped, Incarnation: "2"}, on())), Replan},
	} {
		if (test.want == 0) != (test.got == nil) || test.got != nil && !test.want.Is(test.got) {
			t.Errorf("%s: got %#v, want %d", name, test.got, test.want)
		}
	}
}

func TestTheDriversTurn(t *testing.T) {
	cloud := providers.Traits{DriverBusy: []string{"server is locked"}}
	for message, want := range map[string]time.Duration{"": 16 * time.Second, "rpc error: server is locked": 61 * time.Second, "unauthorized": 0} {
		attachment := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: noon}}}
		if message != "" {
			attachment.Status.DetachError = &storagev1.VolumeError{Message: message}
		}
		if !DriverHadTurn(attachment, cloud, noon.Add(want)) || want > 0 && DriverHadTurn(attachment, cloud, noon.Add(want-time.Millisecond)) {
			t.Errorf("after %q the turn does not end at %s", message, want)
		}
	}
}

func TestAnAttachMayShowLongAfterItsDeletion(t *testing.T) {
	failed := &storagev1.VolumeError{Time: metav1.NewTime(noon.Add(-time.Hour))}
	for name, each := range map[string]struct {
		status     storagev1.VolumeAttachmentStatus
		read, want time.Duration
	}{
		"it had finished":                   {storagev1.VolumeAttachmentStatus{Attached: true}, 0, 10 * time.Second},
		"it may only just have finished":    {storagev1.VolumeAttachmentStatus{Attached: true}, 9 * time.Second, 19 * time.Second},
		"its call may be under way":         {storagev1.VolumeAttachmentStatus{}, time.Second, 25 * time.Second},
		"the driver has gone on, any clock": {storagev1.VolumeAttachmentStatus{DetachError: failed}, 4 * time.Second, 14 * time.Second},
		"any call has long timed out":       {storagev1.VolumeAttachmentStatus{Attached: true}, time.Hour, 25 * time.Second},
	} {
		attachment := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: &metav1.Time{Time: noon}}, Status: each.status}
		if got := AttachShowsBy(attachment, providers.Traits{}, noon.Add(each.read)).Sub(noon); got != each.want {
			t.Errorf("%s: got %s, want %s", name, got, each.want)
		}
	}
}

func TestTheBrake(t *testing.T) {
	stopped := &Death{Machines: []DeadMachine{{Fate: Fate{State: providers.Stopped}}}}
	destroyed := &Death{Machines: []DeadMachine{{Fate: Fate{State: providers.NotFound}}}}
	remembered := &Death{Machines: []DeadMachine{{Fate: Fate{State: providers.NotFound, Remembered: true}}}}
	for _, test := range []struct {
		census Census
		death  *Death
		held   bool
	}{
		{Census{4, 3, 1}, stopped, false}, {Census{11, 4, 7}, stopped, true}, {Census{12, 4, 8}, stopped, false},
		{Census{11, 4, 7}, destroyed, false}, {Census{11, 4, 7}, remembered, true}, {Census{11, 4, 7}, nil, true}, {Census{1, 0, 0}, destroyed, true},
	} {
		if test.census.Holds(test.death) != test.held {
			t.Errorf("%+v, %+v: want held to be %t", test.census, test.death, test.held)
		}
	}
}
