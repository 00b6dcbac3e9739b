package incidents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/app/settings"
	"github.com/unmoor/unmoor/internal/command/render"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// busy is a healthy cluster in which something is always changing.
type busy struct {
	*lab.Cluster
	cloud *lab.Cloud
	nodes []*lab.Node
}

// activity starts one round, and returns a test for its end.
type activity func(ctx context.Context, round int) (done func() bool, err error)

// inStep starts a round of both activities only when both have ended the last.
//
// Activities that share a machine need this. Hetzner refuses an attach or a detach
// while the server has another, and the attacher doubles its pause after each refusal.
// A rival that never rests can so starve a volume for minutes, which is a real outage
// and rightly a finding. In step, a call meets at most three others, and waits 7 s.
func inStep(first, second activity) activity {
	return func(ctx context.Context, round int) (func() bool, error) {
		firstDone, firstErr := first(ctx, round)
		secondDone, secondErr := second(ctx, round)
		return func() bool {
			// Both are asked each time, since asking may be what provisions a volume.
			one, other := firstDone(), secondDone()
			return one && other
		}, errors.Join(firstErr, secondErr)
	}
}

func replaced(w *lab.Workload) func() bool {
	old := w.Pods()
	return func() bool {
		pods := w.Pods()
		return len(pods) == 1 && (len(old) == 0 || pods[0].UID != old[0].UID) && w.RunningOn() != ""
	}
}

func (b busy) patch(ctx context.Context, resource, name, patch string) error {
	return b.Client.AppsV1().RESTClient().Patch(types.MergePatchType).Namespace("default").Resource(resource).Name(name).Body([]byte(patch)).Do(ctx).Error()
}

// rollouts move the pod between two nodes.
func (b busy) rollouts(resource string, w *lab.Workload) activity {
	return func(ctx context.Context, round int) (func() bool, error) {
		return replaced(w), b.patch(ctx, resource, w.Name, fmt.Sprintf(`{"spec":{"template":{"spec":{"nodeSelector":{"kubernetes.io/hostname":%q}}}}}`, b.nodes[1+round%2].Name))
	}
}

func (b busy) scaling(w *lab.Workload) activity {
	return func(ctx context.Context, round int) (func() bool, error) {
		gone := func() bool { return len(w.Pods())+len(w.Volumes[0].Holders()) == 0 }
		return []func() bool{gone, replaced(w)}[round%2], b.patch(ctx, "statefulsets", w.Name, fmt.Sprintf(`{"spec":{"replicas":%d}}`, round%2))
	}
}

// drains cordon the pod's node, of two that nothing else needs, and evict it.
func (b busy) drains(w *lab.Workload) activity {
	return func(ctx context.Context, _ int) (func() bool, error) {
		done, pod := replaced(w), w.Pods()[0]
		for _, node := range b.nodes[3:] {
			patch := fmt.Appendf(nil, `{"spec":{"unschedulable":%t}}`, node.Name == pod.Spec.NodeName)
			if _, err := b.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
				return nil, err
			}
		}
		return done, b.Client.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{})
	}
}

const scratchPrefix = "pvc-scratch-"

// provision stands in for the provisioner of the pod's ephemeral claim.
func (b busy) provision(w *lab.Workload) error {
	for _, pod := range w.Pods() {
		claim, _ := b.Informers.Core().V1().PersistentVolumeClaims().Lister().PersistentVolumeClaims(pod.Namespace).Get(pod.Name + "-scratch")
		if claim == nil || claim.Annotations[selectedNode] == "" {
			continue
		}
		name := scratchPrefix + string(claim.UID)
		if _, err := b.Client.CoreV1().PersistentVolumes().Get(b.Context(), name, metav1.GetOptions{}); err == nil {
			continue
		}
		pv := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: corev1.PersistentVolumeSpec{
			AccessModes: claim.Spec.AccessModes, Capacity: claim.Spec.Resources.Requests, StorageClassName: b.cloud.Name,
			ClaimRef: &corev1.ObjectReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		}}
		disk := b.cloud.Model.AddDisk(cloud.Disk{Name: name, MadeByDriver: true})
		pv.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: b.cloud.Driver.Name, VolumeHandle: b.cloud.Front.VolumeHandle(disk)}
		_, err := b.Client.CoreV1().PersistentVolumes().Create(b.Context(), pv, metav1.CreateOptions{})
		return err
	}
	return nil
}

func (b busy) ephemeral() activity {
	w := b.cloud.AddDeployment("scratch", nil, func(spec *lab.Spec) {
		spec.Disks, spec.Pod.Spec.NodeSelector = nil, map[string]string{corev1.LabelHostname: b.nodes[0].Name}
		spec.Pod.Spec.Volumes = []corev1.Volume{{Name: "scratch", VolumeSource: corev1.VolumeSource{Ephemeral: &corev1.EphemeralVolumeSource{
			VolumeClaimTemplate: &corev1.PersistentVolumeClaimTemplate{Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: &b.cloud.Name,
				Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
			}},
		}}}}
	})
	return func(ctx context.Context, round int) (done func() bool, err error) {
		running := func() bool { return w.RunningOn() != "" }
		if round > 0 {
			running, err = replaced(w), b.Client.CoreV1().Pods(w.Namespace).Delete(ctx, w.Pods()[0].Name, metav1.DeleteOptions{})
		}
		// A round includes the old pod's detach, or those could pile up on the machine.
		return func() bool { return b.provision(w) == nil && running() && b.attachedScratchDisks() == 1 }, err
	}
}

func (b busy) attachedScratchDisks() int {
	return len(slices.DeleteFunc(b.cloud.Model.Disks(), func(disk cloud.Disk) bool {
		return !strings.HasPrefix(disk.Name, scratchPrefix) || len(disk.Holders) == 0
	}))
}

func (b busy) activities(other *lab.Cloud) []activity {
	first := b.nodes[0]
	db, wiki, scaled := b.cloud.AddStatefulSet("db", b.nodes[2]), b.cloud.AddDeployment("wiki", b.nodes[2]), b.cloud.AddStatefulSet("scaled", first)
	drained := b.cloud.AddDeployment("drained", nil, func(spec *lab.Spec) { spec.Pod.Spec.NodeSelector = map[string]string{"pool": "drained"} })
	job, foreign := b.cloud.AddJob("backup", first), other.AddStatefulSet("foreign", nil)
	for _, w := range []*lab.Workload{db, wiki, scaled, drained, job, foreign} {
		b.WaitFor(w.Name+" to run", func() bool { return w.RunningOn() != "" })
	}
	b.Must(b.patch(b.Context(), "deployments", "wiki", `{"spec":{"strategy":{"rollingUpdate":{"maxUnavailable":1}}}}`))
	_, err := b.Client.CoreV1().Pods("default").Patch(b.Context(), job.Pods()[0].Name, types.MergePatchType, []byte(`{"status":{"phase":"Succeeded"}}`), metav1.PatchOptions{}, "status")
	b.Must(err)
	return []activity{
		inStep(b.scaling(scaled), b.ephemeral()),
		inStep(b.rollouts("statefulsets", db), b.rollouts("deployments", wiki)),
		b.drains(drained),
		b.scaling(foreign),
	}
}

func TestABusyHealthyClusterGivesNoFindingAboveInfo(t *testing.T) {
	const runs, leastRounds = 100, 2
	c := lab.Start(t)
	b := busy{Cluster: c, cloud: c.AddCloud(vendors["hetzner"])}
	// The engine is not given this cloud, so its volumes are another driver's.
	other := c.AddCloud(vendors["linode"])
	other.AddNode("other")
	for i := range 5 {
		if b.nodes = append(b.nodes, b.cloud.AddNode(fmt.Sprint("node-", i))); i > 2 {
			b.nodes[i].Patch(`{"metadata":{"labels":{"pool":"drained"}}}`)
		}
	}
	activities := b.activities(other)
	b.cloud.Model.SetBehaviour(cloud.Behaviour{AttachTime: time.Second, DetachTime: time.Second})
	// A slow cloud gives the cluster time to change between the two views.
	b.cloud.Model.SetLatency(20 * time.Millisecond)

	ctx, stop := context.WithCancel(t.Context())
	var churn sync.WaitGroup
	defer churn.Wait()
	defer stop()
	rounds := make([]atomic.Int64, len(activities))
	for i, start := range activities {
		churn.Go(func() {
			for ; ctx.Err() == nil; rounds[i].Add(1) {
				done, err := start(ctx, int(rounds[i].Load()))
				if err != nil && ctx.Err() == nil {
					t.Error(err)
					return
				}
				for ctx.Err() == nil && !done() {
					time.Sleep(50 * time.Millisecond)
				}
			}
		})
	}

	kube, err := settings.Kube(c.Observed(c.Plane.Config()))
	must(t, err)
	engine := shared.New(shared.Config{Kube: kube, Providers: c.Providers()[:1]})
	made, moving := 0, 0
	c.WaitUpTo(5*time.Minute, "the runs, and rounds of every activity", func() bool {
		snapshot, err := engine.Observe(ctx, "", func(string) {})
		must(t, err)
		result, err := snapshot.Diagnose(report.Object{})
		must(t, err)
		if made++; len(result.NotChecked) > 0 || len(result.Findings) > 0 && result.Findings[0].Severity != report.Info {
			t.Fatalf("run %d:\n%s\n%s", made, render.Style(false).Diagnosis(result), c.Describe())
		}
		if slices.ContainsFunc(snapshot.Volumes("").Volumes, func(v report.Volume) bool { return v.Verdict == "moving" }) {
			moving++
		}
		for i := range rounds {
			if rounds[i].Load() < leastRounds {
				return false
			}
		}
		return moving >= runs
	})
	t.Logf("%d runs, %d of them while a volume was moving", made, moving)
}
