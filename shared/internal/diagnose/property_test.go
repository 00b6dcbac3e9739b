package diagnose

import (
	"fmt"
	"go/build"
	"math/rand/v2"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/report"
)

// mishaps are changes to pg that can come together. Those that return true leave its pod down.
var mishaps = []func(*world) bool{
	func(w *world) bool { w.waits(w.pg.pod); return true },
	func(w *world) bool { w.moved(); return true },
	func(w *world) bool { w.unbound(); return true },
	func(w *world) bool { w.provisioning(driver); return true },
	func(w *world) bool { w.unschedulable("2 Insufficient cpu."); return true },
	func(w *world) bool { w.attachFails("it went wrong"); return true },
	func(w *world) bool { w.mountFails(time.Second, "it went wrong"); return true },
	func(w *world) bool { w.setState(w.pg.pod, corev1.PodRunning, waiting("CrashLoopBackOff")); return true },
	func(w *world) bool { w.setState(w.pg.pod, corev1.PodPending, waiting("ImagePullBackOff")); return true },
	func(w *world) bool { w.setState(w.pg.pod, corev1.PodFailed, ended("Error", "")); return true },
	func(w *world) bool { w.deleted(w.pg.pod, stuckFor); return true },
	func(w *world) bool { w.deleted(w.pg.pod, time.Minute); return true },
	func(w *world) bool { w.silence(w.a); return true },
	func(w *world) bool { w.a.Status.Conditions[0].Status = corev1.ConditionFalse; return true },
	func(w *world) bool {
		w.deleted(w.pg.pod, stuckFor, "example.com/backup")
		w.pg.pod.DeletionGracePeriodSeconds = new(int64)
		return true
	},
	func(w *world) bool { // a reboot
		w.setState(w.pg.pod, corev1.PodRunning, ended("Completed", ""))
		w.pg.pod.Status.InitContainerStatuses = w.pg.pod.Status.ContainerStatuses
		w.pg.pod.Status.Conditions = append(w.pg.pod.Status.Conditions, corev1.PodCondition{Type: corev1.PodReadyToStartContainers, Status: corev1.ConditionFalse})
		return true
	},
	func(w *world) bool { w.pg.pod.OwnerReferences = nil; return false },
	func(w *world) bool {
		w.pg.pv.Spec.CSI, w.pg.pv.Spec.Local = nil, &corev1.LocalVolumeSource{Path: "/d"}
		return false
	},
	func(w *world) bool { w.Attachments = nil; return false },
	func(w *world) bool { w.Claims = nil; return false },
	func(w *world) bool { w.Volumes = nil; return false },
	func(w *world) bool { w.Classes, w.Drivers, w.CSINodes = nil, nil, nil; return false },
	func(w *world) bool { w.deleted(w.pg.attachment, stuckFor); return false },
	func(w *world) bool { w.deleted(w.pg.claim, stuckFor); return false },
	func(w *world) bool { w.pg.claim.Spec.Resources.Requests = size("1Ti"); return false },
	func(w *world) bool { w.event("Pod", w.pg.pod, "FailedCreatePodSandBox", time.Second, ""); return false },
	func(w *world) bool { w.addStatefulSet(1, 0); return false },
	func(w *world) bool {
		w.Partial = map[string]bool{"PersistentVolumeClaim": true, "Event": true}
		return false
	},
	func(w *world) bool { w.asFiles(); return false },
}

func TestAPodWithAVolumeThatIsDownIsAlwaysNamed(t *testing.T) {
	for seed := range uint64(5000) {
		random, w, down := rand.New(rand.NewPCG(seed, 0)), newWorld(), false
		var drawn []int
		for range 1 + random.IntN(5) {
			drawn = append(drawn, random.IntN(len(mishaps)))
			down = mishaps[drawn[len(drawn)-1]](w) || down
		}
		got := w.explain()
		names := func(f report.Finding) bool {
			return f.Code != report.BoundButUnused && slices.Contains(f.Objects, findings.Object("Pod", w.pg.pod))
		}
		unworded := func(f report.Finding) bool {
			return f.Summary == "" || f.Remedy == "" || len(f.Evidence) == 0 || strings.Contains(describe(f), "%!")
		}
		if down && !slices.ContainsFunc(got, names) || slices.ContainsFunc(got, unworded) {
			t.Fatalf("seed %d, with the mishaps %v:\n%s", seed, drawn, describe(got...))
		}
		slices.Reverse(w.Pods)
		slices.Reverse(w.Nodes)
		slices.Reverse(w.Events)
		if again := describe(w.explain()...); again != describe(got...) {
			t.Fatalf("seed %d depends on the order of objects:\n%s\n%s", seed, describe(got...), again)
		}
	}
}

func TestNoRuleCanPlanAWrite(t *testing.T) {
	own, err := build.ImportDir(".", 0)
	if err != nil {
		t.Fatal(err)
	}
	for _, imported := range own.Imports {
		if slices.Contains([]string{"plan", "repair", "apply", "gate", "kube"}, path.Base(imported)) {
			t.Errorf("the package imports %s", imported)
		}
	}
}

// BenchmarkALargeCluster has 5,000 nodes with ten volumes each, of which one in ten is stuck.
func BenchmarkALargeCluster(b *testing.B) {
	for name, fault := range map[string]func(*world, string){
		"healthy":    func(*world, string) {},
		"mounts":     func(w *world, node string) { w.mountFails(time.Second, "mount.nfs: Connection timed out for "+node) },
		"provisions": func(w *world, _ string) { w.provisioning(driver) },
		"local": func(w *world, node string) {
			tie(w.pg.pv, corev1.LabelHostname, node)
			w.unschedulable("1 Insufficient cpu.")
		},
		"silent nodes": func(w *world, _ string) { w.silence(w.Nodes[len(w.Nodes)-1]) },
	} {
		b.Run(name, func(b *testing.B) {
			w := newWorld()
			for i := range 50_000 {
				node := fmt.Sprint("node-", i/10)
				if i%10 == 0 {
					w.addNode(node)
				}
				if w.pg = w.addDatabase(fmt.Sprint("db", i), node); i%10 == 0 {
					fault(w, node)
				}
			}
			c := w.cluster()
			*w = world{} // only the trimmed objects count
			for b.Loop() {
				Explain(c, nil)
			}
			var memory runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&memory)
			runtime.KeepAlive(c)
			b.ReportMetric(float64(memory.HeapAlloc)/1e6, "MB-live")
		})
	}
}
