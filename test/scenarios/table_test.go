package scenarios

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/fronts/linodefront"
	"github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
)

var vendors = map[string]lab.Vendor{
	"aws":       lab.Serve(awsfront.Start),
	"azure":     lab.Serve(azurefront.Start),
	"gcp":       lab.Serve(gcpfront.Start),
	"hetzner":   lab.Serve(hetznerfront.Start),
	"linode":    lab.Serve(linodefront.Start),
	"openstack": lab.Serve(openstackfront.Start),
	"vsphere":   lab.Serve(vspherefront.Start),
}

var (
	everyCloud = []string{"aws", "azure", "hetzner", "gcp", "linode", "openstack", "vsphere"}
	// bothKinds are a cloud that states a termination and whose detach names the
	// machine, and one that does neither.
	bothKinds = []string{"aws", "hetzner"}
	// anyCloud is for scenarios in which the cloud plays no part of its own.
	anyCloud = []string{"hetzner"}
)

type scenario struct {
	name   string
	clouds []string
	play   func(*stage)
	// alone is for a scenario that changes the whole cluster, account or command line.
	alone bool
}

var table = []scenario{
	{name: NodeStays.Name, clouds: everyCloud, play: follow(NodeStays)},
	{name: NodeDeleted.Name + " (incident 1)", clouds: everyCloud, play: follow(NodeDeleted)},
	{name: NodeDeletedDriverBroken.Name, clouds: everyCloud, play: follow(NodeDeletedDriverBroken)},
	{name: Stopped.Name + " (incident 2)", clouds: everyCloud, play: stoppedAndBack},
	{name: StoppedDriverBroken.Name, clouds: everyCloud, play: follow(StoppedDriverBroken)},
	{name: DetachFailing.Name, clouds: everyCloud, play: foreignTaintStays},
	{name: "taint of an earlier release", clouds: anyCloud, play: oldTaintComesOff},
	{name: Drift.Name, clouds: everyCloud, play: follow(Drift)},
	{name: "destroyed, in real time", clouds: bothKinds, play: destroyedInRealTime},
	{name: "stopped, in real time", clouds: bothKinds, play: stoppedInRealTime},
	{name: "stopped and node deleted", clouds: bothKinds, play: stoppedAndDeleted},
	{name: "no placeholder", clouds: anyCloud, play: noPlaceholder, alone: true},
	{name: DetachStuck.Name, clouds: []string{"aws"}, play: forcedDetach},
	{name: "pod of a job", clouds: bothKinds, play: podOfAJob},
	{name: "tolerant pod stays", clouds: bothKinds, play: tolerantPodStays},
	{name: "pod tolerates NoSchedule", clouds: anyCloud, play: podToleratesNoSchedule},
	{name: "crowded node", clouds: anyCloud, play: crowdedNode, alone: true},
	{name: "reboot with an init container", clouds: anyCloud, play: rebootWithInitContainer},
	{name: "pod of the CSI controller", clouds: bothKinds, play: podOfTheCSIController, alone: true},

	{name: "kubelet dead (incident 3)", clouds: everyCloud, play: kubeletDead},
	{name: "node deleted by mistake (incident 4)", clouds: everyCloud, play: nodeDeletedByMistake},
	{name: "suspended machine", clouds: bothKinds, play: suspendedMachine},
	{name: "power cycle", clouds: bothKinds, play: powerCycle},
	{name: "starts again after the taint", clouds: bothKinds, play: startsAfterTheTaint},
	{name: "starts again before the detach", clouds: bothKinds, play: startsBeforeTheDetach},
	{name: "running pod lost its disk", clouds: bothKinds, play: runningPodLostItsDisk},
	{name: "clock behind", clouds: bothKinds, play: wrongClock(-time.Minute)},
	{name: "clock ahead", clouds: bothKinds, play: wrongClock(time.Minute)},

	{name: "id of the gateway (incident A)", clouds: bothKinds, play: idOfTheGateway},
	{name: "rebuilt server (incident 5)", clouds: bothKinds, play: rebuiltServer},
	{name: "reused name, disk free (incident 6)", clouds: bothKinds, play: reusedNameDiskFree},
	{name: "reused name, disk held (incident 6)", clouds: bothKinds, play: reusedNameDiskHeld},
	{name: "unknown attachment (incident 7)", clouds: bothKinds, play: unknownAttachment},
	{name: "foreign machine (incident 8)", clouds: bothKinds, play: foreignMachine},
	{name: "owned by its tags", clouds: bothKinds, play: ownedByItsTags, alone: true},
	{name: "disk on a rescue VM", clouds: []string{"azure"}, play: diskOnARescueVM},
	{name: "taints of the controller manager", clouds: []string{"azure"}, play: taintsOfTheControllerManager},
	{name: "deleted without its host", clouds: []string{"openstack"}, play: deletedWithoutItsHost},
	{name: "stop on a lost host", clouds: []string{"openstack"}, play: stopOnALostHost},
	{name: "shelved server", clouds: []string{"openstack"}, play: shelvedServer},
	{name: "invisible VM", clouds: []string{"vsphere"}, play: invisibleVM},
	{name: "adopted placeholder", clouds: bothKinds, play: adoptedPlaceholder},

	{name: "replaced VM (incident C)", clouds: []string{"vsphere"}, play: replacedVM},
	{name: "disk deleted (incident 9)", clouds: bothKinds, play: diskDeleted},
	{name: "volume deleted (incident 10)", clouds: bothKinds, play: volumeDeleted},
	{name: "detach queued (incident 11)", clouds: bothKinds, play: detachQueued},
	{name: "own detach queued (incident 11)", clouds: bothKinds, play: ownDetachQueued, alone: true},
	{name: "guest holds the disk (incident 12)", clouds: bothKinds, play: guestHoldsTheDisk},
	{name: "all is well (incident 18)", clouds: bothKinds, play: allIsWell, alone: true},

	{name: "stalled repair", clouds: anyCloud, play: stalledRepair},
	{name: "other driver", clouds: bothKinds, play: otherDriver},
	{name: "other driver, machine not found", clouds: anyCloud, play: otherDriverNotFound},
	{name: "local volume stays", clouds: anyCloud, play: localVolumeStays},

	{name: "late detach of the driver", clouds: []string{"linode"}, play: lateDetachOfTheDriver},
	{name: "four volumes on a locked server", clouds: []string{"hetzner"}, play: fourVolumesOnALockedServer, alone: true},
	{name: "recreated under its name", clouds: []string{"gcp"}, play: recreatedUnderItsName},
	{name: "recreated with its disk", clouds: []string{"gcp"}, play: recreatedWithItsDisk},
	{name: "Spot wave", clouds: []string{"gcp"}, play: spotWave, alone: true},

	{name: "skip on another driver's volume", clouds: anyCloud, play: skipOnOtherDriversVolume},
	{name: "skip", clouds: bothKinds, play: skip},
	{name: "dry run", clouds: bothKinds, play: dryRun, alone: true},
	{name: "pause, resume and cleanup", clouds: bothKinds, play: pauseResumeCleanup, alone: true},
	{name: "stopped for the night", clouds: bothKinds, play: stoppedForTheNight, alone: true},

	{name: "fencing", clouds: everyCloud, play: fencing, alone: true},
	{name: "partition is not fenced", clouds: anyCloud, play: partitionIsNotFenced, alone: true},

	{name: "wrong account", clouds: everyCloud, play: wrongAccount, alone: true},
	{name: "outage (incident 17)", clouds: bothKinds, play: outage, alone: true},
	{name: "two clouds", clouds: anyCloud, play: twoClouds, alone: true},

	{name: "bad kubeconfig", clouds: anyCloud, play: badKubeconfig, alone: true},
	{name: "forbidden verb", clouds: anyCloud, play: forbiddenVerb, alone: true},
	{name: "bad cloud token", clouds: bothKinds, play: badCloudToken, alone: true},
	{name: "unparsable providerID", clouds: bothKinds, play: unparsableProviderID},
	{name: "unparsable volume handle", clouds: bothKinds, play: unparsableHandle},
}

// companySize keeps a sweep's burst of writes within what an API server on a
// busy machine answers before unmoor's proofs grow stale.
const companySize = 13

// TestTogether plays several scenarios in one cluster. Each sweep serves them
// all, so it also shows that no node's trouble keeps another from its repair.
func TestTogether(t *testing.T) {
	t.Parallel()
	clusters := newPool(t, 2)
	defer clusters.Wait()
	for _, name := range everyCloud {
		for cast := range slices.Chunk(scenariosOn(name, false), companySize) {
			clusters.run(name, func(t *testing.T) { playTogether(t, name, cast) })
		}
	}
}

func playTogether(t *testing.T, cloud string, cast []scenario) {
	company := newCompany(t, cloud, len(cast))
	AddBystanders(company.cloud)
	var playing sync.WaitGroup
	for _, each := range cast {
		playing.Go(func() {
			leave := sync.OnceFunc(company.leave)
			defer leave()
			t.Run(each.name, func(t *testing.T) { each.play(company.enter(t, leave)) })
		})
	}
	playing.Wait()
}

func TestAlone(t *testing.T) {
	t.Parallel()
	clusters := newPool(t, 2)
	defer clusters.Wait()
	for _, name := range everyCloud {
		for _, each := range scenariosOn(name, true) {
			clusters.run(name+"/"+each.name, func(t *testing.T) { each.play(newCompany(t, name, 1).enter(t, func() {})) })
		}
	}
}

func scenariosOn(cloud string, alone bool) []scenario {
	return slices.DeleteFunc(slices.Clone(table), func(s scenario) bool { return s.alone != alone || !slices.Contains(s.clouds, cloud) })
}

// pool runs a few subtests at a time, whatever the number of cores: they mostly wait.
type pool struct {
	sync.WaitGroup
	t     *testing.T
	slots chan struct{}
}

func newPool(t *testing.T, size int) *pool { return &pool{t: t, slots: make(chan struct{}, size)} }

func (p *pool) run(name string, test func(*testing.T)) {
	p.slots <- struct{}{}
	p.Go(func() {
		defer func() { <-p.slots }()
		p.t.Run(name, test)
	})
}
