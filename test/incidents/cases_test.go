package incidents

import (
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

// incident builds a broken world, or the healthy twin that is most like it.
type incident struct {
	name  string
	build func(w *world, broken bool)
	// want is each finding's code, with the writes that matter among those planned.
	want string
	// says are words that the printed diagnosis must have.
	says []string
	// fromFiles is what follows from the Kubernetes objects alone.
	fromFiles string
	// only names the clouds where the state can arise, if not all.
	only []string
}

const (
	timeout = "rpc error: code = DeadlineExceeded desc = context deadline exceeded"
	held    = "rpc error: code = FailedPrecondition desc = failed to publish volume: volume is attached"
	noVM    = "rpc error: code = Internal desc = failed to find VirtualMachine for node"
)

func wrongNodeID(w *world, broken bool) {
	w.addNode("node-c")
	w.pg.claim.Annotations = map[string]string{"volume.kubernetes.io/selected-node": "node-c"}
	if broken {
		w.setCSIID(w.a, w.front.NodeID(w.b.machine))
		w.model.SetHolders(w.pg.disk.Num, w.b.machine.Num)
		w.attachFails(w.pg, w.a, held)
	}
}

func viewsDisagree(w *world, broken bool) {
	for i := range 11 {
		name, on := fmt.Sprint("app", i), []*node{w.a, w.b}[i%2]
		switch {
		case !broken || i > 2:
			w.addDatabase(name, on)
		case i == 0:
			lost := w.addDatabase(name, on)
			w.model.SetHolders(lost.disk.Num)
			w.waits(lost.pod, on, stuckFor)
		default:
			w.addVolume(name, cloud.Disk{})
		}
	}
	if w.model.AddDisk(cloud.Disk{Name: "backups"}); broken {
		w.model.AddDisk(cloud.Disk{Name: "pvc-" + uuid("forgotten"), MadeByDriver: true})
	}
}

func nodeReplaced(w *world, broken bool) {
	w.pg.attachment.Annotations["csi.alpha.kubernetes.io/node-id"] = nodeIDByName(w, w.a)
	w.model.SetPower(w.a.machine.Num, cloud.Terminated)
	if w.deleteNode(w.a); broken {
		w.detachFails(w.pg, noVM)
	} else {
		w.move(w.pg, w.b)
	}
}

func nodeIDByName(w *world, n *node) string {
	if w.front.Provider().Traits().Name == "vsphere" {
		return n.Name
	}
	return w.front.NodeID(n.machine)
}

func pendingClaim(w *world, broken bool) {
	for i := range 3 {
		w.addNode(fmt.Sprint("control-", i)).Spec.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}}
	}
	// A claim that waits for its first consumer is no fault.
	claim := w.addClaim("data-search-0")
	if broken {
		pod := w.addPod("search-0", claim, w.b)
		pod.Spec.NodeSelector = map[string]string{"example.com/pool": "storage"}
		w.unschedulable(pod, "0/5 nodes are available: 2 node(s) didn't match Pod's node affinity/selector, 3 node(s) had untolerated taint(s). preemption: not helpful.")
	}
}

func (w *world) addDNS(ready int) {
	slice := add(w, &discoveryv1.EndpointSlice{ObjectMeta: w.meta(metav1.NamespaceSystem, "kube-dns-x7k2p"), Endpoints: make([]discoveryv1.Endpoint, ready)})
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: "kube-dns"}
}

func nodeRefresh(dnsEndpoints int) func(*world, bool) {
	return func(w *world, broken bool) {
		c := w.addNode("node-c")
		cache, queue := w.addDatabase("cache", w.b), w.addDatabase("queue", c)
		w.model.SetPower(w.a.machine.Num, cloud.Terminated)
		if w.deleteNode(w.a); !broken {
			w.addDNS(2)
			w.move(w.pg, w.b)
			return
		}
		w.addDNS(dnsEndpoints)
		w.detachFails(w.pg, timeout)
		w.detachFails(queue, timeout)
		w.model.SetHolders(cache.disk.Num)
		w.attachFails(cache, w.b, timeout)
		for _, on := range []*node{w.a, w.b} {
			claim := w.addClaim("logs-" + on.Name[5:])
			claim.CreationTimestamp = w.ago(stuckFor)
			claim.Annotations = map[string]string{"volume.kubernetes.io/selected-node": on.Name, "volume.kubernetes.io/storage-provisioner": w.driver}
			w.unschedulable(w.addPod(claim.Name, claim, on), "0/2 nodes are available: 2 node(s) didn't find available persistent volumes to bind.")
			if on == w.b {
				w.warn("PersistentVolumeClaim", claim, "ProvisioningFailed", "failed to provision volume: "+timeout)
			}
		}
	}
}

// lost changes the machine and the Node, and in the twin has the database move away in time.
func lost(power cloud.Power, deleted bool) func(*world, bool) {
	return func(w *world, broken bool) {
		if w.model.SetPower(w.a.machine.Num, power); deleted {
			w.deleteNode(w.a)
		} else {
			w.silence(w.a)
		}
		switch {
		case !broken:
			w.move(w.pg, w.b)
		case deleted:
			w.waits(w.pg.pod, w.b, stuckFor)
		default:
			w.pg.pod.DeletionTimestamp, w.pg.pod.DeletionGracePeriodSeconds = new(w.ago(4*time.Minute)), new(int64(30))
		}
	}
}

// reborn puts node a on a new machine, and leaves the old attachment.
func reborn(old cloud.Power, staleProviderID bool) func(*world, bool) {
	return func(w *world, broken bool) {
		w.model.SetPower(w.a.machine.Num, old)
		w.a.machine = w.model.AddMachine(cloud.Machine{Name: "node-a-2"})
		if w.setCSIID(w.a, w.front.NodeID(w.a.machine)); !staleProviderID || !broken {
			w.a.Spec.ProviderID = w.front.ProviderID(w.a.machine)
		}
		if broken {
			w.waits(w.pg.pod, w.a, stuckFor)
		} else {
			w.move(w.pg, w.a)
		}
	}
}

func heldElsewhere(holder func(*world) int64) func(*world, bool) {
	return func(w *world, broken bool) {
		if machine := holder(w); broken {
			w.model.SetHolders(w.pg.disk.Num, machine)
			w.attachFails(w.pg, w.b, held)
		}
	}
}

func stranger(power cloud.Power) func(*world) int64 {
	return func(w *world) int64 { return w.model.AddMachine(cloud.Machine{Name: "staging-1", Power: power}).Num }
}

func onlyIfBroken(fault func(*world)) func(*world, bool) {
	return func(w *world, broken bool) {
		if broken {
			fault(w)
		}
	}
}

func detachHangs(w *world) {
	w.addDNS(2)
	for _, d := range []*database{w.pg, w.addDatabase("cache", w.addNode("node-c"))} {
		disk, _ := w.model.Disk(d.disk.Num)
		w.model.SetStuck(disk.Num, true)
		_, err := w.model.Detach(disk.Num, disk.Holders[0], false, cloud.Driver)
		must(w.t, err)
		w.detachFails(d, timeout)
	}
}

func rollout(w *world, broken bool) {
	deployment := add(w, &appsv1.Deployment{ObjectMeta: w.meta("db", "wiki")})
	deployment.Spec.Strategy = appsv1.DeploymentStrategy{
		Type: appsv1.RollingUpdateDeploymentStrategyType, RollingUpdate: &appsv1.RollingUpdateDeployment{MaxUnavailable: new(intstr.FromString("25%"))},
	}
	wiki := w.addDatabase("wiki", w.a)
	next := w.addPod("wiki-7c9d8f6b5-q2x8z", wiki.claim, w.a)
	wiki.pod.Name = "wiki-5f6d7c8b9-k4m2n"
	for _, pod := range []*corev1.Pod{wiki.pod, next} {
		pod.OwnerReferences = []metav1.OwnerReference{{Kind: "ReplicaSet", Name: pod.Name[:len(pod.Name)-6], Controller: new(true)}}
	}
	if broken {
		w.waits(next, w.b, stuckFor)
	}
}

func machineFull(w *world, broken bool) {
	w.b.csi.Spec.Drivers[0].Allocatable = &storagev1.VolumeNodeResources{Count: new(int32(8))}
	for i := range 7 {
		w.addDatabase(fmt.Sprint("app", i), w.b)
	}
	if broken {
		w.model.SetHolders(w.pg.disk.Num)
		w.attachFails(w.pg, w.b, "rpc error: code = ResourceExhausted desc = no room for another volume on this instance")
	}
}

func emptyZone(w *world, broken bool) {
	zone := "zone-1"
	if broken {
		zone = "zone-2"
		w.remove(w.pg.attachment)
		w.model.SetHolders(w.pg.disk.Num)
		w.unschedulable(w.pg.pod, "0/2 nodes are available: 2 node(s) didn't match PersistentVolume's node affinity.")
	}
	w.pg.pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}},
	}}}}
}

func outage(w *world) {
	w.addDNS(2)
	cache := w.addDatabase("cache", w.a)
	w.detachFails(cache, timeout)
	w.model.SetHolders(w.pg.disk.Num)
	w.attachFails(w.pg, w.b, timeout)
	w.model.SetFault(cloud.Fault{Failure: cloud.HTMLPage})
}

func attachUnderWay(w *world) {
	w.waits(w.pg.pod, w.a, 3*time.Second)
	w.model.SetHolders(w.pg.disk.Num)
	// As with the Leases, this must not age while the test runs.
	w.pg.attachment.CreationTimestamp, w.pg.attachment.Status.Attached = w.ago(-5*time.Minute), false
}

func sharedDisk(w *world) {
	d := w.addVolume("shared", cloud.Disk{Shareable: true, Holders: []int64{w.a.machine.Num, w.b.machine.Num}})
	d.pv.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	for _, on := range []*node{w.a, w.b} {
		w.addPod("shared-"+on.Name, d.claim, on)
		w.addAttachment(d, on)
	}
}
