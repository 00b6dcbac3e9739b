package main

// mutant breaks one safety rule, by putting another expression in the place of one
// that stands once in a file. Both are evaluated, so neither may have an effect.
type mutant struct {
	name          string
	file          string
	sound, broken string
	// killer is the pattern of the test that has to fail.
	killer string
}

const (
	engine = "shared/internal/"

	histories = "^TestHistories$"
	witnesses = "WhenAWitnessChanges/"
	guards    = "TestEachGuard/"
)

// A name starts with the number of the rule that is broken, or with "fence". Where two
// checks back each other up, adjacent entries of one name break both.
var mutants = []mutant{
	{"1-transition-is-stopped", "safety/fate.go",
		`Fate{State: providers.Unknown, Evidence: evidence + ", which does not rule out writes"}`, `Fate{State: providers.Stopped}`, histories},
	{"1-error-is-gone", "safety/fate.go",
		`Fate{State: providers.Unknown, Unread: true, Evidence: fmt.Sprintf("machine %s could not be read", id)}`, `Fate{State: providers.Gone}`, histories},
	{"1-error-is-gone", "gate/gate.go", `answers(inventory.Machines, query.Machines)`, `true`, histories},

	{"2-no-wait-for-silence", "model/verdict.go", `!c.Snapshot.Time.After(verdict.SilentAt)`, `false`, histories},
	{"2-kubelets-clock-is-trusted", "safety/kubelet.go", `renewed(lease) && !WrittenAt(lease).IsZero()`, `false`, "TestWrongClocks"},
	{"2-lease-duration-ignored", "safety/kubelet.go", `wellknown.SilentAfter(lease)`, `MissedHeartbeat`, "TestAKubeletThatRenews/every"},
	{"2-cloud-not-asked-again", "gate/checks.go", `step.Death.CheckCloud(inventory)`, `nil`, witnesses + "TaintNode"},
	{"2-lease-not-read-again", "safety/death.go", `StampsOf(node, lease).ChangedSince(s.Stamps)`, `false`, witnesses + "TaintNode"},
	{"2-proof-never-expires", "gate/gate.go", `safety.PermitLife(permit.cloud.Traits())`, `time.Hour`, "TestNoDetachIsSentAfter"},
	{"2-taint-not-read-again", "gate/kubelet.go", `silence.OutOfService || reader.tainted`, `silence.OutOfService`, witnesses + "FailPod"},
	{"2-controller-returns", "repair/deadnode.go", `len(w.moving) > 0 || !w.nextEviction.IsZero()`, `!w.nextEviction.IsZero()`, "TestACSIControllerAlone"},
	{"2-taint-evicts-by-name", "apply/node.go", `wellknown.Taints()`,
		`append(wellknown.Taints(), corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "unmoor", Effect: "NoExecute"})`, "TestEachPodOfACrowdedNode"},

	{"3-no-disk-as-witness", "safety/fate.go", `witness != ""`, `true`, histories},
	{"3-holder-ignored", "safety/fate.go", `Holds(disk, machine.ID)`, `false`, histories},
	{"3-pending-attach-as-witness", "safety/fate.go", `slices.Contains(history.Attached, id)`, `true`, "TestAnInvisibleMachine"},
	{"3-finished-attach-as-witness", "safety/fate.go", `slices.Contains(history.Awaited, id)`, `false`, "TestAnInvisibleMachineIsNot"},
	{"3-pending-attach-ignored", "safety/fate.go", `inventory.Disks[id].Busy`, `false`, "TestASightedMachine"},
	{"3-new-attach-ignored", "model/history.go", `!c.attachMayNotShow(node, ref)`, `true`, "TestASightedMachine"},
	{"3-any-taint-is-a-proof", "model/history.go", `n.TaintedAt().After(alive)`, `!n.TaintedAt().IsZero()`, "TestATaintFromBefore"},

	{"4-one-dead-machine-is-enough", "model/verdict.go", `node.AllIDs()`, `node.AllIDs()[max(len(node.AllIDs())-1, 0):]`, "TestATakenOverNode"},
	{"4-any-csi-id-takes-a-node-over", "model/verdict.go", `c.Resembles(node, ids[0])`, `true`, "TestADiskComesOff"},
	{"4-every-machine-is-ours", "model/cluster.go", `c.recorded[ref]`, `true`, histories},

	{"5-finalizer-without-proof", "safety/disk.go", `Replan.Because("%s", evidence)`, `error(nil)`, witnesses + "RemoveFinalizer"},
	{"5-pending-operation-ignored", "safety/disk.go", `disk.Busy || !off && Detaching(disk)`, `!off && Detaching(disk)`, witnesses + "RemoveFinalizer"},
	{"5-any-attach-is-old", "apply/finalizer.go", `volume.AttachIsOld`, `true`, "TestOurDetachDoesNotVouch"},
	{"5-late-attach-ignored", "safety/driver.go", `over.Add(LagWait(cloud))`, `attachment.DeletionTimestamp.Add(LagWait(cloud))`, "TestNoFinalizerComesOffAnAttach"},

	{"6-driver-gets-no-turn", "safety/driver.go", `deleted.Add(DriverTurn)`, `time.Time{}`, histories},
	{"6-locked-driver-gets-no-turn", "safety/driver.go", `deleted.Add(BusyDriverTurn)`, `time.Time{}`, "TestOneSweepFreesEveryDisk"},
	{"6-cache-hides-the-driver", "reconcile/reconcile.go", `finding.Code == report.AttachmentUnknownToCluster`, `false`, "TestTheDriverGoesFirstThough"},
	{"6-new-attachment-ignored", "apply/detachrace.go", `a.DeletionTimestamp != nil && !planned`, `false`, "TestTheDriverGoesFirstOnAn"},
	{"6-lock-ignored", "gate/checks.go", `!lock.Expired(g.kube.Clock.Now())`, `false`, "TestNoFinalizerComesOffWhile"},
	{"6-lag-ignored", "apply/detach.go", `safety.LagWait(d.volume.Traits)`, `0`, "TestNoDetachOnALaggingAnswer"},
	{"6-blind-driver-ignored", "apply/finalizer.go", `!volume.Traits.DriverDetachesBlindly`, `true`, "TestTheFinalizerStaysDuring"},

	{"7-taint-stays", "repair/leftovers.go", `evidence == ""`, `true`, histories},
	{"7-fresh-taint-comes-off", "repair/leftovers.go", `!judgedAlready`, `true`, "TestTheTaintStaysThough"},
	{"7-reattach-under-a-running-pod", "gate/checks.go", `state.Started(pod)`, `false`, witnesses + "Reattach"},

	{"8-no-brake", "safety/brake.go", `c.Room() < 0`, `false`, "TestTheBrakeHolds"},
	{"8-pause-not-read-again", "gate/gate.go", `err == nil && hold != ""`, `false`, witnesses + "TaintNode"},
	{"8-skip-not-read-again", "safety/death.go", `node != nil && wellknown.Skipped(node)`, `false`, witnesses + "DetachDisk"},

	{"fence-kubelet-renews", "repair/fenceguards.go", `!r.Silent(node)`, `false`, guards + "renews"},
	{"fence-ids-disagree", "repair/fenceguards.go", `verdict.State != model.Unproven || len(node.AllIDs()) != 1`, `false`, guards + "attachment"},
	{"fence-one-id-is-enough", "repair/fenceguards.go", `!r.surelyOn(node, ref)`, `false`, guards + "only_one_id"},
	{"fence-started-since", "safety/fence.go", `machine.StartedAt.After(p.Heartbeat)`, `false`, guards + "started"},
	{"fence-recreated-since", "safety/fence.go", `machine.Incarnation != p.Incarnation || Succeeded(machine, p.Heartbeat)`, `false`, guards + "recreated"},
	{"fence-own-machine", "repair/fenceguards.go", `r.isSelf(node, verdict.Machine)`, `false`, guards + "own"},
	{"fence-cannot-stop", "safety/fence.go", `machine.CannotStop != ""`, `false`, guards + "cannot"},
	{"fence-too-soon", "repair/fenceguards.go", `r.FenceDue(node)`, `true`, guards + "too_soon"},
	{"fence-resumed-after-outage", "repair/openfence.go", `r.controlPlaneWasAway()`, `false`, "TestAFenceIsNotResumed"},
	{"fence-ended-meanwhile", "gate/checks.go", `!now.Open()`, `false`, witnesses + "PowerOnMachine"},
	{"fence-many-silent", "repair/fenceguards.go", `silent*3 > registered`, `false`, guards + "many"},
	{"fence-after-an-outage", "model/fence.go", `watch.OutageAt.Add(safety.FenceAfterOutage)`, `time.Time{}`, "TestNoFenceJustAfter"},
	{"fence-several-at-once", "apply/fence.go", `other != nil && as == safety.OpenFence`, `false`, "TestOfInvocationsThatRace"},
	{"fence-twice-in-an-hour", "repair/fenceguards.go", `r.Age(node.Fence.Since) < safety.FenceCooldown`, `false`, guards + "twice"},
	{"fence-nothing-to-move", "repair/fenceguards.go", `len(w.moving) == 0`, `false`, guards + "nothing"},
	{"fence-control-plane", "repair/fenceguards.go", `isControlPlane(node) && !optedIn(node.Object)`, `false`, guards + "control"},
	{"fence-local-disks", "repair/fenceguards.go", `machine.LocalDisks && !asked`, `false`, guards + "local"},
	{"fence-ends-before-its-request", "repair/openfence.go", `r.Snapshot.Time.Before(lastArrival)`, `false`, "TestAPowerOffThatGotNoAnswer"},
	{"fence-restart-unnoticed", "repair/openfence.go", `ranAgain || machine.StartedAt.After(record.Since)`, `ranAgain`, "TestAMachineThatSomethingElseStarts"},
	{"fence-lag-is-a-restart", "repair/openfence.go", `safety.PermitLife(traits)+safety.ReplyTimeout+safety.LagWait(traits)`, `-time.Hour`, "TestALaggingAnswerIsNot"},
	{"fence-on-with-its-disks", "safety/fence.go", `Holds(disk, p.Machine)`, `false`, witnesses + "PowerOn"},
	{"fence-group-started-again", "repair/fence.go", `policy.KeepOff || machine.InGroup`, `policy.KeepOff`, "TestAFencedMachineStaysOff"},
}
