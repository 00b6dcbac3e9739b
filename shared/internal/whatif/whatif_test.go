package whatif

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/report"
)

// pair has pod pg-0 on node a, and an empty node b in the same zone.
func pair() (*world, *corev1.Pod) {
	w := newWorld()
	w.node("a", "z1")
	w.node("b", "z1")
	return w, w.stateful("pg-0", "a")
}

func outline(t *testing.T, w *world, subject report.Object) (outline string, result report.WhatIf) {
	t.Helper()
	c := w.build()
	before, _ := json.Marshal(c.Snapshot)
	result, err := Predict(c, subject)
	if err != nil {
		t.Fatal(err)
	}
	if after, _ := json.Marshal(c.Snapshot); string(after) != string(before) {
		t.Error("the prediction changed the snapshot")
	}
	var pods []string
	for _, loss := range result.Losses {
		for _, pod := range loss.Pods {
			line := fmt.Sprint(pod.Pod.Name, " ", pod.Prospect)
			for _, blocker := range pod.Blockers {
				line += " " + string(blocker.Reason)
				t.Logf("%s: %s => %s", pod.Pod.Name, blocker.Summary, blocker.Remedy)
			}
			pods = append(pods, line)
		}
	}
	return strings.Join(pods, "; "), result
}

func TestTheLossOfANode(t *testing.T) {
	onlyOnA := map[string]string{corev1.LabelHostname: "a"}
	dedicated := []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	tolerateFor := func(seconds int64) []corev1.Toleration {
		return []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: &seconds}}
	}
	refused := func(w *world) {
		clear(w.cloud.Machines)
		clear(w.cloud.Disks)
		w.cloud.Error, w.cloud.BadCredentials = "401", true
	}
	stopThree := func(w *world) {
		for _, name := range []string{"x", "y", "z"} {
			w.node(name, "z2")
			w.power(name, providers.Stopped)
		}
	}
	for _, test := range []struct {
		name, want string
		change     func(w *world, pg *corev1.Pod)
	}{
		{"healthy", "pg-0 back", func(*world, *corev1.Pod) {}},
		{"selector", "pg-0 down NoNodeMatches", func(_ *world, pg *corev1.Pod) { pg.Spec.NodeSelector = onlyOnA }},
		{"node affinity", "pg-0 down NoNodeMatches", func(_ *world, pg *corev1.Pod) {
			pg.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: labelIs(corev1.LabelHostname, "a")}}
		}},
		{"taint", "pg-0 down NoNodeMatches", func(w *world, _ *corev1.Pod) { w.nodes["b"].Spec.Taints = dedicated }},
		{"tolerated taint", "pg-0 back", func(w *world, pg *corev1.Pod) {
			w.nodes["b"].Spec.Taints, pg.Spec.Tolerations = dedicated, []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}}
		}},
		{"cordon", "pg-0 down NoNodeMatches", func(w *world, _ *corev1.Pod) { w.nodes["b"].Spec.Unschedulable = true }},
		{"zone", "pg-0 down NoNodeMatches", func(w *world, _ *corev1.Pod) { w.nodes["b"].Labels[corev1.LabelTopologyZone] = "z2" }},
		{"the other node is not Ready", "pg-0 down NoNodeMatches", func(w *world, _ *corev1.Pod) {
			w.node("c", "z2")
			w.nodes["b"].Status.Conditions[0].Status = corev1.ConditionFalse
		}},
		{"no node plugin", "pg-0 down NoNodeMatches", func(w *world, _ *corev1.Pod) { w.csiNodes["b"].Spec.Drivers = nil }},
		{"nodeName in the template", "pg-0 down NoNodeMatches", func(_ *world, pg *corev1.Pod) {
			pg.ManagedFields = []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(`{"f:spec":{"f:nodeName":{}}}`)}}
		}},

		{"capacity", "pg-0 down NoCapacity", func(w *world, pg *corev1.Pod) { asks(pg, "5"); asks(w.stateless("web-1", "b"), "3001m") }},
		{"exactly enough", "pg-0 back", func(w *world, pg *corev1.Pod) { asks(pg, "5"); asks(w.stateless("web-1", "b"), "3") }},
		{"a finished pod takes no room", "pg-0 back", func(w *world, pg *corev1.Pod) {
			done := w.stateless("job-1", "b")
			done.Status.Phase = corev1.PodSucceeded
			asks(pg, "5")
			asks(done, "5")
		}},
		{"room for one of two", "pg-0 back; pg-1 down NoCapacity", func(w *world, pg *corev1.Pod) { asks(pg, "5"); asks(w.stateful("pg-1", "a"), "4") }},
		{"a pod that is down anyway takes no room", "pg-0 down NoOwner NoCapacity; pg-1 back", func(w *world, pg *corev1.Pod) {
			pg.OwnerReferences = nil
			asks(pg, "5")
			asks(w.stateful("pg-1", "a"), "4")
		}},
		{"preemption", "pg-0 back", func(w *world, pg *corev1.Pod) {
			pg.Spec.Priority = new(int32(1))
			asks(pg, "5")
			asks(w.stateless("web-1", "b"), "5")
		}},
		{"preemption forbidden", "pg-0 down NoCapacity", func(w *world, pg *corev1.Pod) {
			pg.Spec.Priority, pg.Spec.PreemptionPolicy = new(int32(1)), new(corev1.PreemptNever)
			asks(pg, "5")
			asks(w.stateless("web-1", "b"), "5")
		}},
		{"host port", "pg-0 down NoCapacity", func(w *world, pg *corev1.Pod) {
			pg.Spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 5432}}
			w.stateless("proxy-1", "b").Spec.Containers[0].Ports = pg.Spec.Containers[0].Ports
		}},
		{"slots for one of two", "pg-0 back; pg-1 down NoAttachmentSlot", func(w *world, _ *corev1.Pod) {
			w.stateful("pg-1", "a")
			w.stateful("pg-2", "b")
			w.slots("b", 2)
		}},
		{"a shared volume that is there already takes no slot", "pg-0 back", func(w *world, _ *corev1.Pod) {
			w.pvs["pg-0"].Spec.AccessModes[0] = corev1.ReadWriteMany
			mount(w.stateless("reader-1", "b"), "pg-0")
			w.slots("b", 1)
		}},

		{"anti-affinity", "pg-0 down PodAntiAffinity", func(w *world, pg *corev1.Pod) { avoids(pg, "pg", corev1.LabelHostname); w.stateful("pg-1", "b") }},
		{"another pod's anti-affinity", "pg-0 down PodAntiAffinity", func(w *world, _ *corev1.Pod) { avoids(w.stateless("web-1", "b"), "pg", corev1.LabelHostname) }},
		{"anti-affinity in another namespace", "pg-0 back", func(w *world, pg *corev1.Pod) {
			avoids(pg, "pg", corev1.LabelHostname)
			w.stateless("pg-1", "b").Namespace = "other"
		}},
		{"anti-affinity in all namespaces", "pg-0 down PodAntiAffinity", func(w *world, pg *corev1.Pod) {
			avoids(pg, "pg", corev1.LabelHostname).NamespaceSelector = &metav1.LabelSelector{}
			w.stateless("pg-1", "b").Namespace = "other"
		}},
		{"anti-affinity by a namespace's labels", "pg-0 unknown NotJudged", func(_ *world, pg *corev1.Pod) {
			avoids(pg, "pg", corev1.LabelHostname).NamespaceSelector = appIs("team")
		}},
		{"the dead pod does not repel its replacement", "pg-0 back", func(_ *world, pg *corev1.Pod) { avoids(pg, "pg", corev1.LabelTopologyZone) }},
		{"affinity for a pod that moves too", "pg-0 back; side-0 back", func(w *world, pg *corev1.Pod) { joins(pg, "side"); w.stateful("side-0", "a") }},
		{"affinity for a pod that cannot move", "pg-0 down PodAffinity; side-0 down NoNodeMatches", func(w *world, pg *corev1.Pod) {
			joins(pg, "side")
			w.stateful("side-0", "a").Spec.NodeSelector = onlyOnA
		}},
		{"affinity for a pod without volumes", "pg-0 unknown PodAffinity", func(w *world, pg *corev1.Pod) { joins(pg, "web"); w.stateless("web-1", "a") }},
		{"affinity for itself", "pg-0 back", func(_ *world, pg *corev1.Pod) { joins(pg, "pg") }},
		{"spread counts the dead node", "pg-0 down TopologySpread", func(w *world, pg *corev1.Pod) { spreads(pg, corev1.LabelHostname); w.stateful("pg-1", "b") }},
		{"spread that honours taints", "pg-0 back", func(w *world, pg *corev1.Pod) {
			spreads(pg, corev1.LabelHostname).NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor)
			w.stateful("pg-1", "b")
		}},
		{"spread with minDomains", "pg-0 down TopologySpread", func(w *world, pg *corev1.Pod) {
			constraint := spreads(pg, corev1.LabelHostname)
			constraint.NodeTaintsPolicy, constraint.MinDomains = new(corev1.NodeInclusionPolicyHonor), new(int32(2))
			w.stateful("pg-1", "b")
		}},
		{"soft spread", "pg-0 back", func(w *world, pg *corev1.Pod) {
			spreads(pg, corev1.LabelHostname).WhenUnsatisfiable = corev1.ScheduleAnyway
			w.stateful("pg-1", "b")
		}},
		{"spread over zones", "pg-0 back", func(w *world, pg *corev1.Pod) {
			spreads(pg, corev1.LabelTopologyZone)
			w.node("c", "z2")
			w.stateful("pg-1", "c")
		}},

		{"local volume", "pg-0 down LocalVolume", func(w *world, _ *corev1.Pod) {
			w.pvs["pg-0"].Spec.PersistentVolumeSource, w.Attachments = corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}}, nil
		}},
		{"ignored driver", "pg-0 down IgnoredDriver", func(w *world, _ *corev1.Pod) { w.Policy.IgnoredDrivers = []string{driver} }},
		{"no owner", "pg-0 down NoOwner", func(_ *world, pg *corev1.Pod) { pg.OwnerReferences = nil }},
		{"a DaemonSet's pod", "pg-0 back", func(w *world, _ *corev1.Pod) { w.stateful("agent-x", "a").OwnerReferences[0].Kind = "DaemonSet" }},
		{"toleration", "pg-0 down Toleration", func(_ *world, pg *corev1.Pod) { pg.Spec.Tolerations = tolerateAll }},
		{"tolerations that run out", "pg-0 late Toleration; pg-1 late Toleration", func(w *world, pg *corev1.Pod) {
			pg.Spec.Tolerations, w.stateful("pg-1", "a").Spec.Tolerations = tolerateFor(300), tolerateFor(600)
		}},
		{"finalizer", "pg-0 down Finalizer", func(_ *world, pg *corev1.Pod) { pg.Finalizers = []string{"example.com/hold"} }},
		{"a Deployment's finalizer", "pg-0 back", func(_ *world, pg *corev1.Pod) {
			pg.Finalizers, pg.OwnerReferences[0].Kind = []string{"example.com/hold"}, "ReplicaSet"
		}},
		{"a volume that a staying pod keeps", "backup-0 down Toleration; pg-0 down SharedVolume", func(w *world, _ *corev1.Pod) {
			backup := w.stateless("backup-0", "a")
			backup.Spec.Tolerations = tolerateAll
			mount(backup, "pg-0")
		}},
		{"pods that share a volume may part", "backup-0 unknown SharedVolume; pg-0 unknown SharedVolume", func(w *world, _ *corev1.Pod) {
			w.node("c", "z1")
			mount(w.stateless("backup-0", "a"), "pg-0")
		}},

		{"skip mark", "pg-0 down SkipMark", func(_ *world, pg *corev1.Pod) { pg.Labels[wellknown.SkipLabel] = "true" }},
		{"a neighbour's skip mark", "pg-0 down SkipMark", func(w *world, _ *corev1.Pod) { w.stateless("web-1", "a").Labels[wellknown.SkipLabel] = "true" }},
		{"a skip mark elsewhere", "pg-0 back", func(w *world, _ *corev1.Pod) { w.stateful("pg-1", "b").Labels[wellknown.SkipLabel] = "true" }},
		{"pause", "pg-0 down Paused", func(w *world, _ *corev1.Pod) { w.Settings.Paused = true }},
		{"brake", "pg-0 down Brake", func(w *world, _ *corev1.Pod) { stopThree(w) }},
		{"room under the brake", "pg-0 back", func(w *world, _ *corev1.Pod) { stopThree(w); w.power("x", providers.Running) }},
		{"lifted brake", "pg-0 back", func(w *world, _ *corev1.Pod) { stopThree(w); w.Settings.BrakeLiftedUntil = now.Add(time.Hour) }},
		{"an id that does not parse", "pg-0 down UnusableID", func(w *world, _ *corev1.Pod) { w.nodes["a"].Spec.ProviderID = "cloud://a b" }},
		{"another node's id", "pg-0 down UnusableID", func(w *world, _ *corev1.Pod) { w.csiNodes["a"].Spec.Drivers[0].NodeID = "m-b" }},
		{"nothing ties the node to its machine", "pg-0 down UnusableID", func(w *world, _ *corev1.Pod) {
			w.nodes["a"].Spec.ProviderID, w.cloud.Machines["m-a"] = "", providers.Machine{ID: "m-a", Name: "gateway", State: providers.Running}
		}},
		{"no id", "pg-0 down UnusableID", func(w *world, _ *corev1.Pod) {
			w.nodes["a"].Spec.ProviderID, w.csiNodes["a"].Spec.Drivers, w.Attachments = "", nil, nil
		}},
		{"a handle that does not parse", "pg-0 unknown UnusableID", func(w *world, _ *corev1.Pod) { w.pvs["pg-0"].Spec.CSI.VolumeHandle = "a b" }},
		{"refused credentials", "pg-0 down CloudUnreadable", func(w *world, _ *corev1.Pod) { refused(w) }},
		{"refused credentials hide no other reason", "pg-0 down CloudUnreadable Toleration", func(w *world, pg *corev1.Pod) { refused(w); pg.Spec.Tolerations = tolerateAll }},
		{"a machine that the credentials do not see", "pg-0 down CloudUnreadable", func(w *world, _ *corev1.Pod) { w.power("a", providers.NotFound) }},

		{"a lone controller that can move", "pg-0 back", func(w *world, _ *corev1.Pod) { w.controller("ebs-1", "a") }},
		{"a lone controller that cannot", "pg-0 down LoneCSIController", func(w *world, _ *corev1.Pod) { w.controller("ebs-1", "a").Spec.NodeSelector = onlyOnA }},
		{"a second controller", "pg-0 back", func(w *world, _ *corev1.Pod) {
			w.controller("ebs-1", "a").Spec.NodeSelector = onlyOnA
			w.controller("ebs-2", "b")
		}},

		{"files", "pg-0 back", func(w *world, _ *corev1.Pod) {
			w.FromFiles, w.Clouds, w.Leases, w.Partial = true, nil, nil, map[string]bool{"Node": true, "Pod": true, "Lease": true}
		}},
		{"a volume that was not saved", "pg-0 unknown NotJudged", func(w *world, _ *corev1.Pod) { clear(w.pvs) }},
		{"an old snapshot", "pg-0 unknown NotJudged", func(w *world, _ *corev1.Pod) { w.old, w.nodes["b"].Spec.Taints = true, dedicated }},
		{"an old snapshot still shows zones", "pg-0 down NoNodeMatches", func(w *world, _ *corev1.Pod) {
			w.old, w.nodes["b"].Labels[corev1.LabelTopologyZone] = true, "z2"
		}},
	} {
		t.Run(test.name, func(t *testing.T) {
			w, pg := pair()
			test.change(w, pg)
			got, result := outline(t, w, report.Object{Kind: "Node", Name: "a"})
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
			if partial := w.old || w.FromFiles; partial && len(result.NotChecked) == 0 {
				t.Error("nothing says what was not checked")
			}
		})
	}
}

func TestEachNodeIsLostAlone(t *testing.T) {
	w, pg := pair()
	w.node("c", "z1")
	asks(pg, "5")
	asks(w.stateful("pg-1", "b"), "5")
	if got, _ := outline(t, w, report.Object{}); got != "pg-0 back; pg-1 back" {
		t.Errorf("each would have node c to itself, and got %q", got)
	}
}

func TestAZoneIsLostAtOnce(t *testing.T) {
	w, pg := pair()
	w.node("c", "z2")
	asks(pg, "5")
	asks(w.stateful("pg-1", "b"), "5")
	w.stateful("zonal-0", "b")
	w.pvs["pg-0"].Spec.NodeAffinity, w.pvs["pg-1"].Spec.NodeAffinity = nil, nil
	zone := report.Object{Kind: "Zone", Name: "z1"}
	if got, _ := outline(t, w, zone); got != "pg-0 back; pg-1 down NoCapacity; zonal-0 down NoNodeMatches" {
		t.Errorf("got %q", got)
	}
	w.node("d", "z1")
	w.node("e", "z1")
	if got, _ := outline(t, w, zone); !strings.HasPrefix(got, "pg-0 down Brake;") {
		t.Errorf("four of five nodes are down, and got %q", got)
	}
}

func TestANamespaceHidesOtherPodsAndStillCountsThem(t *testing.T) {
	w, pg := pair()
	other := w.stateful("first-0", "a")
	other.Namespace, w.Claims[1].Namespace = "billing", "billing"
	asks(pg, "5")
	asks(other, "5")
	if got, _ := outline(t, w, report.Object{Namespace: "db"}); got != "pg-0 down NoCapacity" {
		t.Errorf("got %q", got)
	}
}

func TestAMistypedSubjectIsNoAllClear(t *testing.T) {
	w, _ := pair()
	for subject, want := range map[report.Object]string{
		{Kind: "Node", Name: "q"}: "no node q", {Kind: "Zone", Name: "q"}: "the zones are z1", {Namespace: "q"}: "namespace q",
	} {
		if _, err := Predict(w.build(), subject); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", subject, err, want)
		}
	}
	if _, err := Predict(newWorld().build(), report.Object{}); err == nil {
		t.Error("a cluster without nodes passed")
	}
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	w, pg := pair()
	pg.Finalizers, pg.Spec.NodeSelector = []string{"x\x1b[2J"}, map[string]string{"k": "\x1b[2J"}
	_, result := outline(t, w, report.Object{})
	if printed := fmt.Sprint(result); !result.AtRisk() || strings.Contains(printed, "\x1b") {
		t.Errorf("got %q", printed)
	}
}

func TestASnapshotKeepsOnlyTheLabelsThatPodsSelectBy(t *testing.T) {
	w, pg := pair()
	avoids(pg, "pg", corev1.LabelHostname)
	for i := range 3 {
		w.stateless(fmt.Sprint("web-", i), "b").Labels["customer"] = fmt.Sprint("private", i)
	}
	scheduling := w.build().Snapshot.Scheduling
	if saved, _ := json.Marshal(scheduling); len(scheduling.Groups) != 2 || strings.Contains(string(saved), "private") {
		t.Errorf("got %s", saved)
	}
}
