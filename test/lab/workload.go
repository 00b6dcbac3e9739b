package lab

import (
	"cmp"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/tools/cache"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

// Workload is a controller with one pod, and that pod's volumes.
type Workload struct {
	Namespace, Name string
	Volumes         []*Volume

	cloud *Cloud
}

// Spec is what a workload's edits can change.
type Spec struct {
	// Namespace is "default" unless set.
	Namespace string
	// Disks are the templates of the volumes to make: one, unless changed.
	Disks []cloud.Disk
	// Shared are existing volumes of the same namespace to mount as well.
	Shared []*Volume
	Pod    corev1.PodTemplateSpec
}

// AddStatefulSet creates one whose pod prefers a node, which may be nil. It
// does not wait for the pod.
func (cl *Cloud) AddStatefulSet(name string, on *Node, edits ...func(*Spec)) *Workload {
	c := cl.cluster
	c.t.Helper()
	w, pod := cl.prepare(name, on, edits)
	_, err := c.Client.AppsV1().StatefulSets(w.Namespace).Create(c.ctx, &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.StatefulSetSpec{Selector: w.selector(), Template: pod},
	}, metav1.CreateOptions{})
	c.Must(err)
	return w
}

// AddDeployment is AddStatefulSet for a Deployment.
func (cl *Cloud) AddDeployment(name string, on *Node, edits ...func(*Spec)) *Workload {
	c := cl.cluster
	c.t.Helper()
	w, pod := cl.prepare(name, on, edits)
	_, err := c.Client.AppsV1().Deployments(w.Namespace).Create(c.ctx, &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       appsv1.DeploymentSpec{Selector: w.selector(), Template: pod},
	}, metav1.CreateOptions{})
	c.Must(err)
	return w
}

// AddJob is AddStatefulSet for a Job. Its pod runs until its phase is set.
func (cl *Cloud) AddJob(name string, on *Node, edits ...func(*Spec)) *Workload {
	c := cl.cluster
	c.t.Helper()
	w, pod := cl.prepare(name, on, edits)
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	_, err := c.Client.BatchV1().Jobs(w.Namespace).Create(c.ctx, &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       batchv1.JobSpec{Template: pod},
	}, metav1.CreateOptions{})
	c.Must(err)
	return w
}

// AddCSIController deploys the driver's controller, which tolerates every
// NoExecute taint. From then on the attacher works only while that pod runs.
func (cl *Cloud) AddCSIController(on *Node) *Workload {
	cl.cluster.t.Helper()
	w := cl.AddDeployment(cl.Name+"-csi-controller", on, func(spec *Spec) {
		spec.Namespace, spec.Disks = metav1.NamespaceSystem, nil
		spec.Pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute}}
		spec.Pod.Spec.Containers = []corev1.Container{
			{Name: "csi-driver", Image: "csi-driver"},
			{Name: "csi-attacher", Image: "sig-storage/csi-attacher:v4.10.0"},
		}
	})
	cl.attacher.RunOnlyWhile(func() bool { return w.RunningOn() != "" })
	return w
}

func (cl *Cloud) prepare(name string, on *Node, edits []func(*Spec)) (*Workload, corev1.PodTemplateSpec) {
	c := cl.cluster
	c.t.Helper()
	spec := Spec{Disks: []cloud.Disk{{}}, Pod: corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": name}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "postgres"}}},
	}}
	if c.part != "" {
		spec.Pod.Spec.NodeSelector = map[string]string{partLabel: c.part}
	}
	if on != nil {
		c.WaitFor(on.Name+" to take pods", func() bool { return !hasTaint(on.Object(), corev1.TaintNodeNotReady) })
		spec.Pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
			PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{
				{Weight: 100, Preference: labelIs(corev1.LabelHostname, on.Name)},
			},
		}}
	}
	for _, edit := range edits {
		edit(&spec)
	}
	w := &Workload{Namespace: cmp.Or(spec.Namespace, metav1.NamespaceDefault), Name: name, cloud: cl}
	c.EnsureNamespace(w.Namespace)
	for i, disk := range spec.Disks {
		w.Volumes = append(w.Volumes, cl.AddVolume(w.Namespace, fmt.Sprintf("data-%s-%d", name, i), disk))
	}
	w.Volumes = append(w.Volumes, spec.Shared...)
	pod := &spec.Pod.Spec
	for i, volume := range w.Volumes {
		mount := corev1.VolumeMount{Name: fmt.Sprint("data-", i), MountPath: fmt.Sprint("/data/", i)}
		pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, mount)
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: mount.Name, VolumeSource: corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: volume.Claim},
		}})
	}
	return w, spec.Pod
}

func (w *Workload) selector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"app": w.Name}}
}

// Pods returns the workload's pods as last seen. Do not change them.
func (w *Workload) Pods() []*corev1.Pod {
	pods, _ := w.cloud.cluster.Informers.Core().V1().Pods().Lister().Pods(w.Namespace).List(labels.SelectorFromSet(w.selector().MatchLabels))
	return pods
}

// PodsEver counts the pods that the workload has had.
func (w *Workload) PodsEver() int {
	c := w.cloud.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.podsEver[w.Namespace+"/"+w.Name]
}

// countPods keeps the counts of PodsEver.
func (c *Cluster) countPods() error {
	_, err := c.Informers.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(object any) {
		pod := object.(*corev1.Pod)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.podsEver[pod.Namespace+"/"+pod.Labels["app"]]++
	}})
	return err
}

// Waiting reports whether the kubelet shows the one pod as waiting for its volumes.
func (w *Workload) Waiting() bool {
	pods := w.Pods()
	return len(pods) == 1 && slices.ContainsFunc(pods[0].Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReadyToStartContainers && c.Status == corev1.ConditionFalse
	})
}

// ForceDeletePods does what `kubectl delete pod --force` does.
func (w *Workload) ForceDeletePods() {
	c := w.cloud.cluster
	c.t.Helper()
	for _, pod := range w.Pods() {
		c.Must(c.Client.CoreV1().Pods(pod.Namespace).Delete(c.ctx, pod.Name, *metav1.NewDeleteOptions(0)))
	}
}

// RunningOn returns the node where the pod really runs with its volumes, and is
// shown as running. It is empty if there is none, or that node is cut off.
func (w *Workload) RunningOn() string {
	for _, pod := range w.Pods() {
		runs := func(k *kubelet.Kubelet) bool { return k.Working() && k.Runs(pod.UID) }
		if pod.Status.Phase == corev1.PodRunning && slices.ContainsFunc(w.cloud.cluster.view.Kubelets(pod.Spec.NodeName), runs) {
			return pod.Spec.NodeName
		}
	}
	return ""
}

// WaitRunningOn waits until the pod runs with its volumes on that node.
func (w *Workload) WaitRunningOn(n *Node) {
	w.cloud.cluster.t.Helper()
	w.cloud.cluster.WaitFor(w.Name+" to run on "+n.Name, func() bool { return w.RunningOn() == n.Name })
}

// WaitMovedFrom waits until the pod runs with its volumes on another node, and
// returns that node's name.
func (w *Workload) WaitMovedFrom(n *Node) (node string) {
	w.cloud.cluster.t.Helper()
	w.cloud.cluster.WaitFor(w.Name+" to run elsewhere than on "+n.Name, func() bool {
		node = w.RunningOn()
		return node != "" && node != n.Name
	})
	return node
}
