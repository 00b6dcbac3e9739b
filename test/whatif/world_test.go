package whatif

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/fronts/linodefront"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

// trial is a workload on a node that will die, with what should become of it.
type trial struct {
	*lab.Workload
	prospect report.Prospect
	reason   report.BlockerReason
}

type world struct {
	*lab.Cluster
	t       *testing.T
	trials  []trial
	victims []*lab.Node
	// rivals both need the one free slot.
	rivals []*lab.Workload
	// zone dies later, with the zonal workload on its first node.
	zone  []*lab.Node
	zonal *lab.Workload
	homes map[*lab.Workload]*lab.Node
}

// pair is a node that will die, and the only other that its pods may use.
type pair struct {
	*world
	cloud *lab.Cloud
	a, b  *lab.Node
}

func newWorld(t *testing.T) *world {
	w := &world{Cluster: lab.Start(t), t: t, homes: map[*lab.Workload]*lab.Node{}}
	hetzner, linode, vsphere := w.AddCloud(lab.Serve(hetznerfront.Start)), w.AddCloud(lab.Serve(linodefront.Start)), w.AddCloud(lab.Serve(vspherefront.Start))
	asIs := func(*kubelet.Config) {}
	zone := func(name string) func(*kubelet.Config) {
		return func(config *kubelet.Config) { config.Labels[corev1.LabelTopologyZone] = name }
	}

	// Every node comes first, so that each takes pods by the time that it has any.
	pods := w.pair(hetzner, "pods", zone("near"), zone("far"))
	taint := w.pair(hetzner, "taint", asIs, func(config *kubelet.Config) {
		config.Taints = []corev1.Taint{{Key: "dedicated", Effect: corev1.TaintEffectNoSchedule}}
	})
	slots := w.pair(hetzner, "slots", asIs, func(config *kubelet.Config) { config.VolumeSlots = 1 })
	skip := w.pair(hetzner, "skip", asIs, asIs)
	ids := w.pair(hetzner, "ids", func(config *kubelet.Config) { config.ProviderID = "hcloud://not-a-number" }, asIs)
	lone := w.pair(linode, "lone", asIs, asIs)
	blind := w.pair(vsphere, "blind", asIs, asIs)
	// These also make the cluster large enough for the brake to let the victims pass.
	brake := hetzner.Part(t, "brake")
	brake.AddNode("brake-spare")
	for i := range 9 {
		w.zone = append(w.zone, brake.AddNode(fmt.Sprint("brake-", i), zone("doomed")))
	}

	// This controller is alone too, and can move.
	w.homes[pods.cloud.AddCSIController(pods.a)] = pods.a
	pods.addPodTrials()
	taint.down("untolerated", report.BlockedByPlacement)
	taint.back("tolerated", tolerating(corev1.Toleration{Key: "dedicated", Operator: corev1.TolerationOpExists}))
	w.rivals = []*lab.Workload{slots.back("slot-1"), slots.down("slot-2", report.BlockedBySlots)}
	skip.down("marked", report.BlockedBySkip, func(spec *lab.Spec) { spec.Pod.Labels[wellknown.SkipLabel] = "true" })
	skip.down("neighbour", report.BlockedBySkip)
	ids.down("unidentified", report.BlockedByIDs)
	w.homes[lone.cloud.AddCSIController(lone.a)] = lone.a
	lone.down("unattached", report.BlockedByCSIController, tolerating(corev1.Toleration{Key: "databases", Operator: corev1.TolerationOpExists}))
	blind.down("unseen", report.BlockedByCloud)
	w.zonal = brake.AddStatefulSet("zonal", w.zone[0])
	w.homes[w.zonal] = w.zone[0]

	for workload, node := range w.homes {
		workload.WaitRunningOn(node)
	}
	lone.b.Patch(`{"spec":{"taints":[{"key":"databases","effect":"NoSchedule"}]}}`)
	w.Must(w.Client.AppsV1().StatefulSets("default").Delete(w.Context(), "bare", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationOrphan)}))
	w.WaitFor("the bare pod to lose its owner", func() bool {
		pod, err := w.Client.CoreV1().Pods("default").Get(w.Context(), "bare-0", metav1.GetOptions{})
		return err == nil && len(pod.OwnerReferences) == 0
	})
	vsphere.Model.SetWrongAccount(true)
	return w
}

func (w *world) pair(account *lab.Cloud, name string, a, b func(*kubelet.Config)) pair {
	part := account.Part(w.t, name)
	p := pair{w, part, part.AddNode(name+"-a", a), part.AddNode(name+"-b", b)}
	w.victims = append(w.victims, p.a)
	return p
}

// addPodTrials puts on one node all the pods whose trouble is their own.
func (p pair) addPodTrials() {
	p.back("healthy")
	p.down("bare", report.BlockedByNoOwner)
	p.down("selector", report.BlockedByPlacement, func(spec *lab.Spec) { spec.Pod.Spec.NodeSelector[corev1.LabelHostname] = p.a.Name })
	p.down("affinity", report.BlockedByPlacement, func(spec *lab.Spec) {
		spec.Pod.Spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = labelIs(corev1.LabelHostname, p.a.Name)
	})
	p.down("named", report.BlockedByPlacement, func(spec *lab.Spec) { spec.Pod.Spec.NodeName = p.a.Name })
	p.down("zone", report.BlockedByPlacement, p.volume("zone", func(pv *corev1.PersistentVolume) {
		pv.Spec.NodeAffinity.Required = labelIs(corev1.LabelTopologyZone, "near")
	}))
	p.down("local", report.BlockedByLocalVolume, p.volume("local", func(pv *corev1.PersistentVolume) {
		pv.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{Path: "/data"}}
		pv.Spec.NodeAffinity.Required = labelIs(corev1.LabelHostname, p.a.Name)
	}))

	p.down("tolerant", report.BlockedByToleration, tolerating(corev1.Toleration{Operator: corev1.TolerationOpExists}))
	p.add(p.cloud.AddStatefulSet("patient", p.a, tolerating(corev1.Toleration{
		Key: corev1.TaintNodeOutOfService, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(2)),
	})), report.ProspectLate, report.BlockedByToleration)

	finalizer := func(spec *lab.Spec) { spec.Pod.Finalizers = []string{"lab.example/hold"} }
	p.down("finalized", report.BlockedByFinalizer, finalizer)
	p.add(p.cloud.AddDeployment("renamed", p.a, finalizer), report.ProspectBack, "")

	p.beside("hog", requesting("5"))
	p.down("large", report.BlockedByCapacity, requesting("4"))
	p.back("small", requesting("2"))

	p.beside("enemy")
	p.down("repelled", report.BlockedByAntiAffinity, func(spec *lab.Spec) {
		spec.Pod.Spec.Affinity.PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: corev1.LabelHostname, LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "enemy"}},
		}}}
	})

	p.beside("peer", func(spec *lab.Spec) { spec.Pod.Labels["strict"], spec.Pod.Labels["lenient"] = "yes", "yes" })
	p.down("spread", report.BlockedBySpread, spreading("strict", corev1.NodeInclusionPolicyIgnore))
	p.back("honouring", spreading("lenient", corev1.NodeInclusionPolicyHonor))
}

func (p pair) add(workload *lab.Workload, prospect report.Prospect, reason report.BlockerReason) *lab.Workload {
	p.homes[workload], p.trials = p.a, append(p.trials, trial{workload, prospect, reason})
	return workload
}

func (p pair) back(name string, edits ...func(*lab.Spec)) *lab.Workload {
	return p.add(p.cloud.AddStatefulSet(name, p.a, edits...), report.ProspectBack, "")
}

func (p pair) down(name string, reason report.BlockerReason, edits ...func(*lab.Spec)) *lab.Workload {
	return p.add(p.cloud.AddStatefulSet(name, p.a, edits...), report.ProspectDown, reason)
}

// beside runs a pod without volumes on the node that survives.
func (p pair) beside(name string, edits ...func(*lab.Spec)) {
	p.cloud.AddStatefulSet(name, p.b, append(edits, func(spec *lab.Spec) { spec.Disks = nil })...).WaitRunningOn(p.b)
}

func (p pair) volume(claim string, edit func(*corev1.PersistentVolume)) func(*lab.Spec) {
	return func(spec *lab.Spec) {
		spec.Shared = append(spec.Shared, p.cloud.AddVolume("default", claim, cloud.Disk{}, edit))
	}
}

func labelIs(key, value string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}
}

func tolerating(toleration corev1.Toleration) func(*lab.Spec) {
	return func(spec *lab.Spec) { spec.Pod.Spec.Tolerations = []corev1.Toleration{toleration} }
}

func requesting(cpu string) func(*lab.Spec) {
	return func(spec *lab.Spec) {
		spec.Pod.Spec.Containers[0].Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	}
}

func spreading(label string, taints corev1.NodeInclusionPolicy) func(*lab.Spec) {
	return func(spec *lab.Spec) {
		spec.Pod.Labels[label] = "yes"
		spec.Pod.Spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{{
			MaxSkew: 1, TopologyKey: corev1.LabelHostname, WhenUnsatisfiable: corev1.DoNotSchedule, NodeTaintsPolicy: &taints,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{label: "yes"}},
		}}
	}
}
