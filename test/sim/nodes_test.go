package sim

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
	"github.com/unmoor/unmoor/test/sim/memkube"
)

// These tests have what real nodes add: other pods, wrong clocks, and a kubelet's own habits.

func TestEachPodOfACrowdedNodeIsReplacedOnce(t *testing.T) {
	for _, r := range []route{nodeStays, stopped, detachFails} {
		t.Run(r.name, func(t *testing.T) {
			r.setup.Crowd = 30
			r.follow(t, func(t *testing.T, w *world) {
				w.sweep()
				w.run(2 * time.Minute)
				for _, load := range w.workloads {
					if w.runningOn(load) == nil || load.made != 2 {
						t.Errorf("%s has had %d pods, and one runs: %t", load.name, load.made, w.runningOn(load) != nil)
					}
				}
			})
		})
	}
}

// Earlier releases set the taint as NoExecute too.
func TestATaintOfAnEarlierReleaseComesOff(t *testing.T) {
	stopped.follow(t, func(t *testing.T, w *world) {
		w.editNode(func(node *corev1.Node) {
			for _, effect := range []corev1.TaintEffect{corev1.TaintEffectNoExecute, corev1.TaintEffectNoSchedule} {
				node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeOutOfService, Value: "unmoor", Effect: effect})
			}
		})
		if w.run(time.Minute); !w.podRuns() {
			t.Fatal("the pod has not moved")
		}
		w.strike(start)
		w.run(2*shortestBoot + time.Second)
		if w.sweep(); len(w.Nodes.Get("node-0").Spec.Taints) > 0 {
			t.Errorf("the taints are %v", w.Nodes.Get("node-0").Spec.Taints)
		}
	})
}

// overSkews runs a test with each kubelet's and unmoor's clock wrong in turn.
func overSkews(t *testing.T, s setup, test func(*testing.T, *world)) {
	for _, skew := range []time.Duration{0, 500 * time.Millisecond, 20 * time.Second, time.Minute, time.Hour} {
		for _, ahead := range slices.Compact([]time.Duration{skew, -skew}) {
			t.Run(fmt.Sprint("kubelet ", ahead), func(t *testing.T) { inWorld(t, s.with(func(s *setup) { s.KubeletAhead = ahead }), test) })
			t.Run(fmt.Sprint("unmoor ", ahead), func(t *testing.T) { inWorld(t, s.with(func(s *setup) { s.ServerAhead = -ahead }), test) })
		}
	}
}

// misname makes every id of node-0 name a stopped machine, as a cloned image does.
func (w *world) misname() {
	id := w.idOf(w.model.AddMachine(cloud.Machine{Name: "node-0", Power: cloud.Stopped, Tags: clusterTags}).Num)
	w.editNode(func(node *corev1.Node) { node.Spec.ProviderID = providerPrefix + id })
	w.publishIDs(w.machineOf("node-0"), w.Nodes.Get("node-0"), []storagev1.CSINodeDriver{{Name: driverName, NodeID: id}})
	w.Attachments.Edit("statefulset0-on-node-0", func(va *storagev1.VolumeAttachment) {
		metav1.SetMetaDataAnnotation(&va.ObjectMeta, csi.NodeIDAnnotation, id)
	})
}

func (w *world) repairWrites() []write {
	return slices.DeleteFunc(slices.Clone(w.writes), func(wr write) bool { return wr.kind == leaveEvent || wr.kind == setSettings })
}

func TestAKubeletThatRenewsIsNeverSilent(t *testing.T) {
	test := func(t *testing.T, w *world) {
		w.misname()
		w.liftBrake()
		for range 8 {
			w.run(7 * time.Second)
			w.sweep()
		}
		if made := w.repairWrites(); len(made) > 0 {
			t.Errorf("unmoor made %v", made)
		}
	}
	overSkews(t, plain, test)
	t.Run("every 45 s", func(t *testing.T) { inWorld(t, plain.with(func(s *setup) { s.RenewEvery = 45 * time.Second }), test) })
}

func TestADiskLostInARebootIsAttachedAgain(t *testing.T) {
	for name, change := range map[string]func(*setup){
		"killed":         func(*setup) {},
		"ended cleanly":  func(s *setup) { s.CleanExits = true },
		"init container": func(s *setup) { s.InitContainers = true },
	} {
		t.Run(name, func(t *testing.T) {
			r := drift
			r.setup.RealKubelet, r.age = true, 30*time.Second
			change(&r.setup)
			r.follow(t, func(t *testing.T, w *world) {
				if w.sweep(); w.made(report.Reattach) != 1 || !w.runUntil(lastRetry, w.podRuns) {
					t.Errorf("%d re-attaches, and the pod runs: %t", w.made(report.Reattach), w.podRuns())
				}
			})
		})
	}
}

// Kubernetes no longer wants the volume there. It would forget an attachment that
// says "not attached", and the driver would then put the disk on that machine for good.
func TestNoDiskIsAttachedAgainForAPodThatIsBeingDeleted(t *testing.T) {
	inWorld(t, plain, func(t *testing.T, w *world) {
		w.strike(terminate, replace)
		w.run(2*shortestBoot + time.Second)
		w.strike(partition, deletePod, driverHangs)
		w.sweep()
		w.run(time.Minute)
		if w.checkRecovery(); w.made(report.Reattach) > 0 || !w.podRuns() {
			t.Errorf("%d re-attaches, and the pod runs: %t", w.made(report.Reattach), w.podRuns())
		}
	})
}

func TestATakenOverNodeIsRepairedOnceEveryMachineItNamesIsDead(t *testing.T) {
	for _, death := range []faultKind{stop, terminate} {
		t.Run(string(death), func(t *testing.T) {
			inWorld(t, likeEC2, func(t *testing.T, w *world) {
				w.strike(terminate, replace)
				w.run(2*shortestBoot + time.Second)
				if w.sweep(); !w.runUntil(time.Minute, w.podRuns) {
					t.Fatal("the pod does not run on the new machine")
				}
				w.strike(partition)
				w.run(time.Minute)
				if w.sweep(); w.made(report.TaintNode) > 0 {
					t.Fatal("the node is tainted while one of its machines runs")
				}
				w.strike(death)
				if w.sweep(); !w.runUntil(10*time.Second, w.podRuns) {
					t.Error("the pod does not run")
				}
			})
		})
	}
}

func TestWrongClocksDelayNoRepair(t *testing.T) {
	for death, silence := range map[faultKind]time.Duration{terminate: goneSilence, stop: stoppedSilence} {
		t.Run(string(death), func(t *testing.T) {
			overSkews(t, plain.with(func(s *setup) { s.NodeCount = 5 }), served(func(t *testing.T, w *world) {
				w.strike(death)
				w.wantPodWithin(t, time.Until(w.lastBeat["node-0"].Add(silence+3*time.Second)))
				w.wantNever(t, report.NodeIDMismatch, report.BrakeEngaged)
			}))
		})
	}
}

func TestADeathBeforeTheFirstLeaseIsRepaired(t *testing.T) {
	for _, r := range []route{nodeStays, stopped} {
		t.Run(r.name, func(t *testing.T) {
			underService(t, likeEC2.with(func(s *setup) { s.RealKubelet, s.DriverFailsOnDead = true, false }), func(t *testing.T, w *world) {
				var young *machine
				w.do(func() {
					young = w.addMachine("young")
					young.readyAt = time.Now()
					w.stepKubelet(young)
					w.Pods.Delete("statefulset0-0", 0)
					w.addPod(w.workloads[0], young.node)
				})
				w.run(9 * time.Second)
				w.do(func() {
					if w.NodeLeases.Get(young.node) != nil || w.Attachments.Get("statefulset0-on-young") == nil {
						t.Fatal("want an attachment on a node without a Lease")
					}
					w.strikeMachine(fault{Kind: r.faults[0]}, young)
					w.RealKubelet = false
				})
				w.wantPodWithin(t, 30*time.Second)
			})
		})
	}
}

func TestADiskComesOffTheStoppedMachineThatATakenOverNodeStillNames(t *testing.T) {
	for name, isItsOwn := range map[string]bool{"node-0": true, "gateway": false} {
		inWorld(t, plain, func(t *testing.T, w *world) {
			w.strike(stop, replace)
			w.model.EditMachine(w.machineOf("node-0").num, func(m *cloud.Machine) { m.Name = name })
			w.run(2*shortestBoot + time.Second)
			if w.sweep(); w.runUntil(time.Minute, w.podRuns) != isItsOwn {
				t.Errorf("with a CSI id that names machine %s, the pod runs: %t", name, w.podRuns())
			}
		})
	}
}

// A pod that unmoor has marked Failed must not pass for one that ran on the attachment's machine.
func TestARepairOfADeletedNodeSparesThePodsOfTheMachineThatTookItOver(t *testing.T) {
	faults := []fault{{Kind: stop}, {At: 7 * time.Second, Kind: replace}, {At: 70 * time.Second, Kind: deleteNode}}
	for i := range 4 {
		faults = append(faults, fault{At: 86*time.Second + time.Duration(i)*100*time.Millisecond, Kind: signal, Signal: events.Sweep})
	}
	overSeeds(t, plain.with(func(s *setup) {
		s.Workloads, s.InitContainers, s.DetachNamesMachine = []workloadKind{statefulSet, csiController}, true, true
	}), faults...)
}

func TestNoPodIsDeletedOnTheStrengthOfATaintThatComesOff(t *testing.T) {
	t.Run("unmoor's, after a heartbeat", func(t *testing.T) {
		overSeeds(t, plain.with(func(s *setup) { s.DetachNamesMachine, s.ListsTerminated = true, true }),
			fault{Kind: terminate}, fault{At: 15 * time.Second, Kind: signal, Signal: events.Sweep, Crash: crash{Write: 2}},
			fault{At: 18 * time.Second, Kind: replace}, fault{At: 27 * time.Second, Kind: suspend}, fault{At: 63 * time.Second, Kind: signal, Signal: events.Sweep})
	})
	t.Run("a person's", func(t *testing.T) {
		nodeStays.follow(t, func(t *testing.T, w *world) {
			w.editNode(func(node *corev1.Node) {
				node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService, Effect: corev1.TaintEffectNoSchedule}}
			})
			removed := false
			w.slowAnswer = func(request memkube.Request) time.Duration {
				if request.Resource == "configmaps" && !removed {
					removed = true
					w.Nodes.Edit("node-0", func(node *corev1.Node) { node.Spec.Taints = nil })
				}
				return 0
			}
			if w.sweep(); !removed || w.made(report.TaintNode) != 1 || w.made(failPod) != 1 {
				t.Errorf("%d taints and %d failed pods, want one of each", w.made(report.TaintNode), w.made(failPod))
			}
		})
	})
}
