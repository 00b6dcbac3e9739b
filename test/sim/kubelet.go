package sim

import (
	"encoding/json"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A kubelet's defaults, and its delays as measured on real ones.
const (
	heartbeat   = 10 * time.Second
	statusEvery = 10 * time.Second
	// latestBeat is the longest delay of a renewal that has been seen.
	latestBeat = 1700 * time.Millisecond
	// After a partition, a kubelet takes up to this long to renew, and to report Ready.
	reconnectLease  = 5 * time.Second
	reconnectStatus = 22 * time.Second

	managedAnnotation = "volumes.kubernetes.io/controller-managed-attach-detach"
	nodeIDsAnnotation = "csi.volume.kubernetes.io/nodeid"
)

// kubelet is the state that a machine loses when it stops.
type kubelet struct {
	registered, plugged, cutOff bool
	nextBeat, nextStatus        time.Time
	// syncAt is when it takes up its pods. It is zero until the Lease is renewed.
	syncAt time.Time
	// idReturnsAt ends the moment in which a stale plugin socket hides the CSI id.
	idReturnsAt time.Time
}

// lag is a delay that only a real kubelet has.
func (w *world) lag(delay time.Duration) time.Time {
	if !w.RealKubelet {
		return time.Now()
	}
	return time.Now().Add(delay)
}

func (w *world) stepKubelet(m *machine) {
	if !w.working(m) {
		m.cutOff = m.registered
		return
	}
	if !m.registered {
		w.register(m)
	}
	if m.cutOff && w.RealKubelet {
		d := w.dice("reconnect", m.id)
		m.nextBeat, m.nextStatus = w.lag(d.between(0, reconnectLease)), w.lag(d.between(reconnectLease, reconnectStatus))
		m.syncAt = time.Time{}
	}
	m.cutOff = false
	// A kubelet registers only when it starts, and makes no Lease without a Node.
	node := w.Nodes.Get(m.node)
	if due(m.nextBeat) {
		w.renewLease(m, node)
	}
	if node != nil && (!m.plugged && due(m.readyAt) || due(m.idReturnsAt)) {
		m.plugged, m.idReturnsAt = true, time.Time{}
		w.publishIDs(m, node, w.driversOn(m))
	}
	if due(m.syncAt) {
		w.syncPods(m)
	}
}

// register creates the Node, or adopts one of that name with its UID and spec.
func (w *world) register(m *machine) {
	m.kubelet = kubelet{registered: true, nextBeat: time.Now(), nextStatus: time.Now()}
	if soonest := w.lag(w.dice("plugin", m.id).between(2*time.Second, 4*time.Second)); m.readyAt.Before(soonest) {
		m.readyAt = soonest
	}
	w.heard(m.node, true)
	claim := func(node *corev1.Node) {
		metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, m.node)
		metav1.SetMetaDataAnnotation(&node.ObjectMeta, managedAnnotation, "true")
		setReady(node, corev1.ConditionTrue, w.clockOf(m))
	}
	if node := w.Nodes.Get(m.node); node != nil {
		w.Nodes.Edit(m.node, claim)
		if w.RealKubelet && w.csiIDOf(m.node) == m.id && w.dice("socket", m.id).oneIn(2) {
			w.publishIDs(m, node, nil)
			m.idReturnsAt = w.lag(time.Second)
		}
		return
	}
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: m.node}, Spec: corev1.NodeSpec{ProviderID: providerPrefix + m.id}}
	if w.NoProviderID {
		node.Spec.ProviderID = "k3s://" + m.node
	}
	claim(node)
	w.labelPeculiar(m, node)
	node.Status.VolumesInUse = w.volumesInUse(m, func(*workload) bool { return false })
	w.Nodes.Add(node)
	m.nextBeat = w.lag(heartbeat)
}

func (w *world) driversOn(m *machine) []storagev1.CSINodeDriver {
	drivers := []storagev1.CSINodeDriver{{Name: driverName, NodeID: m.id}}
	if slices.Contains(w.Workloads, otherDriver) {
		drivers = append(drivers, storagev1.CSINodeDriver{Name: otherDriverName, NodeID: m.node})
	}
	return drivers
}

func (w *world) publishIDs(m *machine, node *corev1.Node, drivers []storagev1.CSINodeDriver) {
	if existing := w.CSINodes.Get(m.node); existing != nil && !w.ownerIsGone(existing) {
		w.CSINodes.Edit(m.node, func(csiNode *storagev1.CSINode) { csiNode.Spec.Drivers = drivers })
	} else {
		w.CSINodes.Delete(m.node, 0)
		w.CSINodes.Add(&storagev1.CSINode{ObjectMeta: ownedBy(node), Spec: storagev1.CSINodeSpec{Drivers: drivers}})
	}
	ids := map[string]string{}
	for _, driver := range drivers {
		ids[driver.Name] = driver.NodeID
	}
	text, _ := json.Marshal(ids) // a map of strings always encodes
	w.Nodes.Edit(m.node, func(node *corev1.Node) {
		if metav1.SetMetaDataAnnotation(&node.ObjectMeta, nodeIDsAnnotation, string(text)); len(ids) == 0 {
			delete(node.Annotations, nodeIDsAnnotation)
		}
	})
}

// csiIDOf is the id that the node's CSINode has for the cloud's driver, or empty.
func (w *world) csiIDOf(node string) string {
	if csiNode := w.CSINodes.Get(node); csiNode != nil && len(csiNode.Spec.Drivers) > 0 {
		return csiNode.Spec.Drivers[0].NodeID
	}
	return ""
}

// clockOf is the time on the machine. Odd nodes' clocks err the other way.
func (w *world) clockOf(m *machine) time.Time {
	if m.node[len(m.node)-1]%2 == 1 {
		return w.serverTime().Add(-w.KubeletAhead)
	}
	return w.serverTime().Add(w.KubeletAhead)
}

// renewEvery is a quarter of the Lease's duration.
func (w *world) renewEvery() time.Duration { return max(w.RenewEvery, heartbeat) }

func (w *world) renewLease(m *machine, node *corev1.Node) {
	m.nextBeat = time.Now().Add(w.renewEvery())
	if d := w.dice("renew", m.id); w.RealKubelet {
		m.nextBeat = m.nextBeat.Add(d.between(0, pick(d, 0, 900*time.Millisecond, 900*time.Millisecond, latestBeat)))
	}
	if m.syncAt.IsZero() {
		m.syncAt = w.lag(time.Second)
	}
	if node == nil {
		return
	}
	w.heard(m.node, false)
	spec := coordinationv1.LeaseSpec{
		HolderIdentity: &m.node, LeaseDurationSeconds: new(int32(4 * w.renewEvery() / time.Second)), RenewTime: new(metav1.NewMicroTime(w.clockOf(m))),
	}
	if w.NodeLeases.Get(m.node) == nil {
		w.NodeLeases.Add(&coordinationv1.Lease{ObjectMeta: ownedBy(node), Spec: spec})
	} else {
		w.NodeLeases.Edit(m.node, func(lease *coordinationv1.Lease) { lease.Spec = spec })
	}
}

// reportNode writes the Node's status, which a real kubelet does on a tick.
func (w *world) reportNode(m *machine, inUse []corev1.UniqueVolumeName) {
	node := w.Nodes.Get(m.node)
	if node == nil || !due(m.nextStatus) {
		return
	}
	m.nextStatus = w.lag(statusEvery)
	if !isReady(node) || !slices.Equal(node.Status.VolumesInUse, inUse) {
		w.statusHeard[m.node] = time.Now()
		w.Nodes.Edit(m.node, func(node *corev1.Node) {
			node.Status.VolumesInUse = inUse
			setReady(node, corev1.ConditionTrue, w.clockOf(m))
		})
	}
}

func isHeartbeat(object metav1.Object) bool {
	return object != nil && (object.GetNamespace() == corev1.NamespaceNodeLease || object.GetName() == controllerManager)
}

func ownedBy(node *corev1.Node) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: node.Name, OwnerReferences: []metav1.OwnerReference{{Kind: "Node", Name: node.Name, UID: node.UID}}}
}

// setReady dates the condition by the clock of whoever writes it. Only the
// kubelet, which never writes Unknown, moves the heartbeat.
func setReady(node *corev1.Node, status corev1.ConditionStatus, clock time.Time) {
	now := metav1.NewTime(clock.Truncate(time.Second))
	condition := corev1.NodeCondition{Type: corev1.NodeReady, Status: status, LastHeartbeatTime: now, LastTransitionTime: now}
	for _, old := range node.Status.Conditions {
		if status == corev1.ConditionUnknown {
			condition.LastHeartbeatTime = old.LastHeartbeatTime
		}
		if status == old.Status {
			condition.LastTransitionTime = old.LastTransitionTime
		}
	}
	node.Status.Conditions = []corev1.NodeCondition{condition}
}

func isReady(node *corev1.Node) bool {
	return len(node.Status.Conditions) > 0 && node.Status.Conditions[0].Status == corev1.ConditionTrue
}
