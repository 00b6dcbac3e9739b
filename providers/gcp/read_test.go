package gcp_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/gcp"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
)

func TestPartialHandlesAreCompleted(t *testing.T) {
	p := newProject(t)
	near := p.machineIDs(p.AddMachine(cloud.Machine{}))
	zonal := p.diskID(p.AddDisk(cloud.Disk{Name: "data", Zone: zoneB}))
	regional := p.diskID(p.AddDisk(cloud.Disk{Name: "data", Regional: true}))
	p.AddDisk(cloud.Disk{Name: "data", Zone: zoneFar})
	p.AddDisk(cloud.Disk{Name: "data-2"})
	far := p.diskID(p.AddDisk(cloud.Disk{Name: "far", Zone: zoneFar}))

	for handle, want := range map[providers.DiskID]providers.DiskID{
		"projects/UNSPECIFIED/zones/us-central1-b/disks/data":                    zonal,
		"projects/UNSPECIFIED/zones/UNSPECIFIED/disks/data":                      zonal,
		"projects/" + gcpfront.ProjectNumber + "/zones/us-central1-b/disks/data": zonal,
		"projects/UNSPECIFIED/regions/us-central1/disks/data":                    regional,
		inProject + "/regions/UNSPECIFIED/disks/data":                            regional,
		"projects/UNSPECIFIED/zones/UNSPECIFIED/disks/far":                       far,
	} {
		for _, all := range []bool{false, true} {
			got := p.read(providers.Query{Disks: []providers.DiskID{handle}, Near: near, DriverDisks: all}).Disks[handle]
			if got.ID != want || got.Scope != gcpfront.Project {
				t.Errorf("%s reads as %+v, want %s", handle, got, want)
			}
		}
	}

	const missing = "projects/UNSPECIFIED/zones/UNSPECIFIED/disks/deleted"
	if got := p.read(providers.Query{Disks: []providers.DiskID{missing}}).Disks[missing]; !got.NotFound || got.Scope != gcpfront.Project {
		t.Errorf("a deleted disk reads as %+v, want not found in the configured project", got)
	}
}

func TestAHandleIsNeverGuessed(t *testing.T) {
	const handle = "projects/UNSPECIFIED/zones/UNSPECIFIED/disks/data"
	for name, test := range map[string]struct {
		arrange func(*project, *providers.Query)
		want    string
	}{
		"a namesake in another zone": {func(p *project, _ *providers.Query) { p.AddDisk(cloud.Disk{Name: "data", Zone: zoneB}) }, "any of 2 disks"},
		"a zone that could hide one": {func(p *project, _ *providers.Query) { p.front.SetUnreachable(zoneB) }, "unreachable"},
		"a project that could hide one": {func(_ *project, query *providers.Query) {
			query.Near = append(query.Near, "projects/other/zones/us-central1-a/instances/vm")
		}, "project other"},
		"no project at all": {func(p *project, query *providers.Query) {
			config := p.front.Config()
			config.Project, query.Near = "", nil
			p.connect(gcp.New(config))
		}, "GOOGLE_CLOUD_PROJECT"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			machine, _ := p.stranded(cloud.Disk{Name: "data"})
			query := providers.Query{Disks: []providers.DiskID{handle}, Near: p.machineIDs(machine)}
			test.arrange(p, &query)
			if got, err := p.client.Read(t.Context(), query); len(got.Disks) > 0 || err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("Read = %+v, %v; want only an error with %q", got, err, test.want)
			}
		})
	}
}

func TestAMultiZoneVolumeIsOneDiskWithEveryCopysHolders(t *testing.T) {
	const name, handle = gcpfront.MultiZonePrefix + "model", inProject + "/zones/multi-zone/disks/" + gcpfront.MultiZonePrefix + "model"
	p := newProject(t)
	dead, deadCopy := p.stranded(cloud.Disk{Name: name, MadeByDriver: true})
	alive := p.AddMachine(cloud.Machine{Zone: zoneB})
	aliveCopy := p.AddDisk(cloud.Disk{Name: name, Zone: zoneB, MadeByDriver: true, Holders: []int64{alive.Num}})
	ids := p.machineIDs(dead, alive)

	got := p.read(providers.Query{Machines: ids, Disks: []providers.DiskID{handle}, DriverDisks: true})
	want := []providers.Holder{{Machine: ids[0]}, {Machine: ids[1]}}
	if disk := got.Disks[handle]; len(got.Disks) != 1 || disk.ID != handle || !disk.Shareable || !slices.Equal(disk.Holders, want) {
		t.Errorf("disks are %+v, want one with the holders %v", got.Disks, want)
	}
	if disks := got.Machines[ids[1]].Disks; !slices.Equal(disks, []providers.DiskID{handle}) {
		t.Errorf("the machine lists %q, want %q", disks, handle)
	}
	if err := p.client.Detach(t.Context(), p.request(dead, handle)); err != nil || len(p.holders(deadCopy)) != 0 || len(p.holders(aliveCopy)) != 1 {
		t.Errorf("Detach = %v, leaving the holders %v and %v", err, p.holders(deadCopy), p.holders(aliveCopy))
	}
}

func TestAnUnreachableZoneIsNotEmptyAndBlocksNoOther(t *testing.T) {
	for _, perZone := range []int{1, 10, 100} {
		p := newProject(t)
		query := providers.Query{Operations: true}
		for range perZone {
			for _, zone := range []string{zoneA, zoneB} {
				machine := p.AddMachine(cloud.Machine{Zone: zone})
				query.Machines = append(query.Machines, p.machineIDs(machine)...)
				query.Disks = append(query.Disks, p.diskID(p.AddDisk(cloud.Disk{Zone: zone, Holders: []int64{machine.Num}})))
			}
		}
		p.front.SetUnreachable(zoneB)
		got, err := p.client.Read(t.Context(), query)
		if err == nil || errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), zoneB) {
			t.Errorf("the error is %v, want one that names the zone", err)
		}
		if len(got.Machines) != perZone || len(got.Disks) != perZone {
			t.Errorf("%d machines and %d disks were read, want %d of each", len(got.Machines), len(got.Disks), perZone)
		}
		for _, machine := range got.Machines {
			if machine.State != providers.Running || machine.Zone != zoneA {
				t.Errorf("a machine reads as %+v", machine)
			}
		}
	}
}

func TestAMissingProjectIsNoMissingMachine(t *testing.T) {
	p := newProject(t)
	got, err := p.client.Read(t.Context(), providers.Query{
		Machines: []providers.MachineID{"projects/typo/zones/us-central1-a/instances/vm"},
		Disks:    []providers.DiskID{"projects/typo/zones/us-central1-a/disks/data"},
	})
	if err == nil || len(got.Machines)+len(got.Disks) > 0 {
		t.Errorf("Read = %+v, %v; want only an error", got, err)
	}
}

func TestOneNodesManyDisksCostOneCallInALargeProject(t *testing.T) {
	p := newProject(t)
	var query providers.Query
	for i := range 3 * gcpfront.PageSize {
		if disk := p.AddDisk(cloud.Disk{}); i%50 == 0 {
			query.Disks = append(query.Disks, p.diskID(disk))
		}
	}
	for id, disk := range p.read(query).Disks {
		if disk.NotFound {
			t.Errorf("%s was not found", id)
		}
	}
	if calls := p.Calls(); len(calls) != 1 {
		t.Errorf("the calls were %+v, want one", calls)
	}
}

func TestOperationsOnOtherMachinesMakeNoDiskBusy(t *testing.T) {
	p := newProject(t)
	machine, held := p.stranded(cloud.Disk{})
	free := p.AddDisk(cloud.Disk{})
	p.SetBehaviour(cloud.Behaviour{AttachTime: time.Hour})
	if _, err := p.Attach(p.AddDisk(cloud.Disk{}).Num, p.AddMachine(cloud.Machine{}).Num, cloud.Driver); err != nil {
		t.Fatal(err)
	}
	query := providers.Query{Machines: p.machineIDs(machine), Disks: []providers.DiskID{p.diskID(held), p.diskID(free)}, Operations: true}
	for _, disk := range p.read(query).Disks {
		if disk.Busy {
			t.Errorf("busy: %+v", disk)
		}
	}
}

func TestAMachineShowsItsLabelsAddressAndBootDisk(t *testing.T) {
	p := newProject(t)
	machine := p.AddMachine(cloud.Machine{Address: "10.0.0.7", Tags: map[string]string{"goog-k8s-cluster-name": "prod"}})
	boot := p.AddDisk(cloud.Disk{BootOf: machine.Num, Holders: []int64{machine.Num}})
	got := p.request(machine, p.diskID(boot))
	if got.Machine.Tags["goog-k8s-cluster-name"] != "prod" || !slices.Equal(got.Machine.Addresses, []string{"10.0.0.7"}) ||
		got.Machine.Scope != gcpfront.Project || !got.Disk.Holders[0].Boot {
		t.Errorf("they read as %+v", got)
	}
}

func TestAMissingMachineIsStillToldFromAMissingProjectIfGoogleRewordsIts404(t *testing.T) {
	p := newProject(t)
	p.front.SetQuirks(gcpfront.Quirks{NotFoundMessage: "Not found."})
	const missing, mistyped = inProject + "/zones/us-central1-a/instances/vm", "projects/typo/zones/us-central1-a/instances/vm"
	got, err := p.client.Read(t.Context(), providers.Query{Machines: []providers.MachineID{missing, mistyped}})
	if err == nil || len(got.Machines) != 1 || got.Machines[missing].State != providers.NotFound {
		t.Errorf("Read = %+v, %v", got, err)
	}
}
