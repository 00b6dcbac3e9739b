package sim

import (
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const (
	heartbeat = 10 * time.Second
	// Containers take stopTime to end, and their volumes unmountTime after that.
	stopTime    = time.Second
	unmountTime = 2 * time.Second

	managedAnnotation = "volumes.kubernetes.io/controller-managed-attach-detach"
	nodeIDsAnnotation = "csi.volume.kubernetes.io/nodeid"
)

func (w *world) stepKubelet(m *machine) {
	if !w.working(m) {
		return
	}
	if !m.registered {
		w.register(m)
	}
	// A kubelet registers only when it starts, and makes no Lease without a Node.
	node := w.Nodes.Get(m.node)
	if node != nil && !time.Now().Before(m.nextBeat) {
		w.renewLease(m, node)
	}
	if node != nil && !m.plugged && due(m.readyAt) {
		w.registerPlugin(m, node)
	}
	w.syncPods(m)
}

// register creates the Node, or adopts one of that name with its UID and spec.
func (w *world) register(m *machine) {
	m.registered, m.plugged, m.nextBeat = true, false, time.Time{}
	w.heard(m.node, true)
	claim := func(node *corev1.Node) {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, m.node)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, managedAnnotation, "true")
		setReady(node, corev1.ConditionTrue)
	}
	if w.Nodes.Get(m.node) != nil {
		w.Nodes.Edit(m.node, claim)
		return
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.node}, Spec: corev1.NodeSpec{ProviderID: providerPrefix + m.id}}
	if w.NoProviderID {
		node.Spec.ProviderID = "k3s://" + m.node
	}
	claim(node)
	w.Nodes.Add(node)
}

func (w *world) registerPlugin(m *machine, node *corev1.Node) {
	m.plugged = true
	w.CSINodes.Delete(m.node, 0)
	w.CSINodes.Add(&storagev1.CSINode{
		ObjectMeta: ownedBy(node), Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{{Name: driverName, NodeID: m.id}}},
	})
	w.Nodes.Edit(m.node, func(node *corev1.Node) {
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, nodeIDsAnnotation, `{"`+driverName+`":"`+m.id+`"}`)
	})
}

func (w *world) renewLease(m *machine, node *corev1.Node) {
	m.nextBeat = time.Now().Add(heartbeat)
	w.heard(m.node, false)
	spec := coordinationv1.LeaseSpec{RenewTime: new(metav1.NowMicro())}
	if w.NodeLeases.Get(m.node) == nil {
		w.NodeLeases.Add(&coordinationv1.Lease{ObjectMeta: ownedBy(node), Spec: spec})
	} else {
		w.NodeLeases.Edit(m.node, func(lease *coordinationv1.Lease) { lease.Spec = spec })
	}
	if !isReady(node) {
		w.Nodes.Edit(m.node, func(node *corev1.Node) { setReady(node, corev1.ConditionTrue) })
	}
}

func isHeartbeat(object metav1.Object) bool {
	return object != nil && object.GetNamespace() == corev1.NamespaceNodeLease
}

func ownedBy(node *corev1.Node) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: node.Name, OwnerReferences: []metav1.OwnerReference{{Kind: "Node", Name: node.Name, UID: node.UID}}}
}

func setReady(node *corev1.Node, status corev1.ConditionStatus) {
	now := metav1.Now().Rfc3339Copy()
	condition := corev1.NodeCondition{Type: corev1.NodeReady, Status: status, LastHeartbeatTime: now, LastTransitionTime: now}
	if status == corev1.ConditionUnknown && len(node.Status.Conditions) > 0 {
		condition.LastHeartbeatTime = node.Status.Conditions[0].LastHeartbeatTime
	}
	node.Status.Conditions = []corev1.NodeCondition{condition}
}

func isReady(node *corev1.Node) bool {
	return len(node.Status.Conditions) > 0 && node.Status.Conditions[0].Status == corev1.ConditionTrue
}

// syncPods keeps the real order: a volume is reported in use before it is
// mounted, and until it is unmounted.
func (w *world) syncPods(m *machine) {
	var pods []*corev1.Pod
	for _, pod := range w.Pods.All() {
		if pod.Spec.NodeName == m.node {
			pods = append(pods, pod)
		}
	}
	release(m.pods, stopTime, func(uid types.UID) bool {
		return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.UID == uid && active(pod) })
	}, func(types.UID) {})
	wanted := func(load *workload) bool {
		return slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return load.owns(pod) && (active(pod) || m.runs(pod.UID)) })
	}
	release(m.mounts, unmountTime, wanted, func(load *workload) { w.model.Unmount(load.disk, m.num) })

	var inUse []corev1.UniqueVolumeName
	for _, load := range w.workloads {
		if _, mounted := m.mounts[load]; mounted || load.disk != 0 && wanted(load) {
			inUse = append(inUse, corev1.UniqueVolumeName(load.name))
		}
	}
	node := w.Nodes.Get(m.node)
	if node != nil && !slices.Equal(node.Status.VolumesInUse, inUse) {
		w.Nodes.Edit(m.node, func(node *corev1.Node) { node.Status.VolumesInUse = inUse })
	}
	for _, pod := range pods {
		if node != nil && m.plugged && active(pod) && !m.runs(pod.UID) && w.mount(m, w.workloadOf(pod)) {
			m.pods[pod.UID] = time.Time{}
		}
		w.reportPod(m, pod)
	}
}

// release drops what has not been wanted for the time that it takes to let go.
func release[K comparable](held map[K]time.Time, takes time.Duration, wanted func(K) bool, letGo func(K)) {
	maps.DeleteFunc(held, func(key K, at time.Time) bool {
		switch {
		case wanted(key):
			held[key] = time.Time{}
		case at.IsZero():
			held[key] = time.Now().Add(takes)
		case due(at):
			letGo(key)
			return true
		}
		return false
	})
}

func (w *world) mount(m *machine, load *workload) bool {
	if _, mounted := m.mounts[load]; mounted || load.disk == 0 {
		return true
	}
	va := w.Attachments.Get(attachmentName(load, m.node))
	if va == nil || !va.Status.Attached || va.DeletionTimestamp != nil || !w.reportedAttached(load, m.node) || !w.model.Mount(load.disk, m.num) {
		return false
	}
	m.mounts[load] = time.Time{}
	return true
}

func (w *world) reportPod(m *machine, pod *corev1.Pod) {
	phase, state := pod.Status.Phase, corev1.ContainerState{}
	switch {
	case m.runs(pod.UID):
		if containersRun(pod) || finished(pod) {
			return
		}
		phase, state.Running = corev1.PodRunning, &corev1.ContainerStateRunning{}
	case active(pod):
		if len(pod.Status.ContainerStatuses) > 0 && !containersRun(pod) {
			return
		}
		state.Waiting = &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case finished(pod) && !containersRun(pod):
		if _, mounted := m.mounts[w.workloadOf(pod)]; !mounted && pod.DeletionTimestamp != nil {
			w.Pods.Delete(pod.Name, 0)
		}
		return
	default:
		phase, state.Terminated = corev1.PodFailed, &corev1.ContainerStateTerminated{Reason: "Error"}
	}
	w.Pods.Edit(pod.Name, func(pod *corev1.Pod) {
		pod.Status.Phase, pod.Status.ContainerStatuses = phase, []corev1.ContainerStatus{{Name: "main", State: state}}
	})
}

func finished(pod *corev1.Pod) bool { return pod.Status.Phase == corev1.PodFailed }

func active(pod *corev1.Pod) bool { return pod.DeletionTimestamp == nil && !finished(pod) }

func containersRun(pod *corev1.Pod) bool {
	return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].State.Running != nil
}
