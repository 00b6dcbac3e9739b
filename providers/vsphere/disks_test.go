package vsphere_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/providers/vsphere"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
)

func TestAnInvisibleVMStillHoldsItsDisk(t *testing.T) {
	v := start(t)
	machine, disk := v.addVM(cloud.Running)
	v.Edit(func(q *quirks) { q.Invisible[machine.Num] = true })
	v.wantState(v.id(machine), providers.NotFound)
	if got := v.disk(disk).Holders; !slices.Equal(got, []providers.Holder{{}}) {
		t.Errorf("the holders are %+v, want one without an id", got)
	}
}

func TestAVMsDevicesCountWhereTheDatastoreNamesNoHolder(t *testing.T) {
	v := start(t)
	machine, disk := v.addVM(cloud.Stopped)
	v.Edit(func(q *quirks) { q.NoAssociations[disk.Num] = true })
	ids, disks := []providers.MachineID{v.id(machine)}, []providers.DiskID{v.diskID(disk)}
	for _, query := range []providers.Query{{Machines: ids, Disks: disks}, {Near: ids, Disks: disks, Operations: true}} {
		if got := v.read(query).Disks[disks[0]].Holders; len(got) != 1 || got[0].Machine != ids[0] {
			t.Errorf("%+v gives the holders %+v", query, got)
		}
	}
}

func TestADiskWhoseHolderCannotBeAskedIsLeftOut(t *testing.T) {
	// CNS still lists the disk, so NotFound does not show that it is gone.
	for _, fault := range []types.BaseMethodFault{&types.InaccessibleDatastore{}, &types.NoPermission{}, &types.NotFound{}} {
		v := start(t)
		_, bad := v.addVM(cloud.Running)
		_, good := v.addVM(cloud.Running)
		v.Edit(func(q *quirks) { q.HolderFault[bad.Num] = fault })
		got, err := v.client.Read(t.Context(), providers.Query{Disks: []providers.DiskID{v.diskID(bad), v.diskID(good)}})
		if err == nil || len(got.Disks) != 1 || len(got.Disks[v.diskID(good)].Holders) != 1 {
			t.Errorf("with %T, Read = %+v, %v", fault, got, err)
		}
	}
}

func TestADiskThatCNSHasLostIsNotGone(t *testing.T) {
	v := start(t)
	_, disk := v.addVM(cloud.Running)
	v.Edit(func(q *quirks) { q.Unregistered[disk.Num] = true })
	if got := v.disk(disk); got.NotFound || len(got.Holders) != 1 {
		t.Errorf("the disk reads as %+v", got)
	}
}

func TestAnInTreePathResolvesOrIsLeftOut(t *testing.T) {
	v := start(t)
	_, disk := v.addVM(cloud.Running)
	path, elsewhere := providers.DiskID(vspherefront.DiskPath(disk)), providers.DiskID("[lab] kubevols/moved.vmdk")
	got, err := v.client.Read(t.Context(), providers.Query{Disks: []providers.DiskID{path, elsewhere}})
	if err == nil || len(got.Disks) != 1 || got.Disks[path].ID != v.diskID(disk) || len(got.Disks[path].Holders) != 1 {
		t.Errorf("Read = %+v, %v", got, err)
	}
}

func TestTheDriversDisksAreThisClustersBlockVolumes(t *testing.T) {
	v := start(t)
	_, ours := v.addVM(cloud.Running)
	_, theirs := v.addVM(cloud.Running)
	// The file shares push the disks on to a later page.
	v.Edit(func(q *quirks) { q.ClusterID[theirs.Num], q.FileVolumes = "other", vspherefront.CNSPage })
	for clusterID, want := range map[string][]providers.DiskID{
		vspherefront.ClusterID: {v.diskID(ours)},
		"":                     {v.diskID(ours), v.diskID(theirs)},
	} {
		config := v.Config()
		config.ClusterID = clusterID
		v.client = contract.Connect(t, vsphere.New(config))
		if got := slices.Sorted(maps.Keys(v.read(providers.Query{DriverDisks: true}).Disks)); !slices.Equal(got, want) {
			t.Errorf("with the cluster id %q, the disks are %q, want %q", clusterID, got, want)
		}
	}
}

func TestAnAttachMakesAFreeDiskBusyOnlyForItsOwnVM(t *testing.T) {
	v := start(t)
	target, _ := v.addVM(cloud.Running)
	bystander, _ := v.addVM(cloud.Running)
	disk := v.model.AddDisk(cloud.Disk{})
	v.model.SetBehaviour(cloud.Behaviour{AttachTime: time.Hour})
	if _, err := v.model.Attach(disk.Num, target.Num, cloud.Driver); err != nil {
		t.Fatal(err)
	}
	own, other := []providers.MachineID{v.id(target)}, []providers.MachineID{v.id(bystander)}
	for _, c := range []struct {
		query providers.Query
		busy  bool
	}{
		{providers.Query{}, true},
		{providers.Query{Near: own}, true},
		{providers.Query{Near: own, Machines: other}, true},
		{providers.Query{Near: other}, false},
		{providers.Query{Machines: other}, false},
	} {
		c.query.Disks, c.query.Operations = []providers.DiskID{v.diskID(disk)}, true
		if got := v.read(c.query).Disks[v.diskID(disk)]; got.Busy != c.busy {
			t.Errorf("%+v gives %+v", c.query, got)
		}
	}
}

func TestASweepsCallsGrowWithPages(t *testing.T) {
	v := start(t)
	var query providers.Query
	for range 100 {
		machine := v.model.AddMachine(cloud.Machine{})
		query.Machines = append(query.Machines, v.id(machine))
		for range 5 {
			query.Disks = append(query.Disks, v.diskID(v.model.AddDisk(cloud.Disk{Holders: []int64{machine.Num}})))
		}
	}
	v.read(providers.Query{Disks: query.Disks[:1]}) // This logs in.
	before := len(v.model.Calls())
	got := v.read(query)
	if calls := len(v.model.Calls()) - before; calls != 7 || len(got.Machines) != 100 || len(got.Disks) != 500 {
		t.Errorf("%d calls read %d VMs and %d disks, want 7, 100 and 500", calls, len(got.Machines), len(got.Disks))
	}
}

func TestAProofAsksCNSNothing(t *testing.T) {
	v := start(t)
	_, disk := v.addVM(cloud.Stopped)
	path := providers.DiskID(vspherefront.DiskPath(disk))
	for range 3 {
		v.read(providers.Query{Disks: []providers.DiskID{v.diskID(disk), path}, Operations: true})
	}
	if slow, selective := v.count("CnsQueryVolume"), v.count("CnsQueryAllVolume"); slow > 0 || selective != 1 {
		t.Errorf("%d slow and %d selective queries, want only one that resolves the path", slow, selective)
	}
}

func TestAPathThatAnotherDiskHasTakenIsNeverGone(t *testing.T) {
	v := start(t)
	_, disk := v.addVM(cloud.Stopped)
	path := providers.DiskID(vspherefront.DiskPath(disk))
	query := providers.Query{Disks: []providers.DiskID{path}}
	v.read(query)
	v.model.DeleteDisk(disk.Num)
	successor := v.model.AddDisk(cloud.Disk{Name: disk.Name})
	if got, err := v.client.Read(t.Context(), query); err == nil || len(got.Disks) > 0 {
		t.Errorf("Read = %+v, %v", got, err)
	}
	if got := v.read(query).Disks[path]; got.ID != v.diskID(successor) {
		t.Errorf("the path reads as %+v", got)
	}
}
