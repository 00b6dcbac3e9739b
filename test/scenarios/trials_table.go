package scenarios

import (
	"slices"
	"time"
)

// AllSeries has every trial. Those that disturb a whole cluster follow one another.
var AllSeries = []Series{
	{Name: "nodes", together: true, Trials: []Trial{
		{"The machine is stopping for 48 s", "it is off", 5 * time.Second, slowToStop},
		{"A person powers off a machine that has hung for 85 s", "it is off", 12 * time.Second, poweredOffByHand},
		{"A disk is lost in a reboot", "the boot", 20 * time.Second, diskLostInReboot},
		{"A disk is lost under a waiting pod", "the pod waits", 20 * time.Second, diskLostUnderNewPod},
		{"Two machines stop, and the pod prefers the other", "the stop", time.Minute, twoStopTogether},
		{"A kubelet's clock is 0.5 s ahead", "the death", 15 * time.Second, diesWithClock(500 * time.Millisecond)},
		{"A kubelet's clock is 20 s ahead", "the death", 15 * time.Second, diesWithClock(20 * time.Second)},
		{"A new Node dies before its first Lease", "the death", 30 * time.Second, diesBeforeFirstLease},
		{"A new machine has taken over the Node, and dies too", "the death", 0, successorDies},
		{"A policy forbids deleting one pod", "the death, for the others", 15 * time.Second, policyKeepsOnePod},
		{"An admission webhook on Nodes hangs", "the death", 0, nodeWebhookHangs},
	}},
	{Name: "quiet", Trials: []Trial{
		{"20 healthy nodes renew every 30 s", "", 0, slowRenewals},
		{"The API server is away for 45 s", "", 0, apiServerAway},
	}},
	{Name: "api", Trials: []Trial{
		{"Four of eight nodes were stopped days ago, and one more dies", "the death", 15 * time.Second, longStoppedNodes},
		{"The API server answers 403 for 2.5 s", "its end", 0, briefly403},
		{"Each API request takes 3.2 s", "the death", 0, slowAPIServer},
	}},
	{Name: "fence", flags: []string{"--fence-after=30s"}, Trials: slices.Repeat([]Trial{
		{"A machine hangs, with `--fence-after=30s`", "the last heartbeat", 35 * time.Second, hangsAndIsFenced},
	}, 3)},
	{Name: "cloud", Trials: []Trial{
		{"A cloud call takes 0.8 s, with 750 volumes in the project, and the driver cannot detach", "the death", 0, slowCloud(StoppedDriverBroken, 800*time.Millisecond, 750)},
		// Two such calls do not fit the life of a proof, so the detach has to be the driver's.
		{"A cloud call takes 5 s", "the death", 0, slowCloud(Stopped, 5*time.Second, 0)},
	}},
}
