package kubelet

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

type fields = map[string]any

const nodeIDsAnnotation = "csi.volume.kubernetes.io/nodeid"

// register creates the Node or adopts one of that name. An adopted Node keeps
// its UID and spec, and gets only the labels that every kubelet sets.
func (k *Kubelet) register(ctx context.Context) error {
	nodes := k.view.client.CoreV1().Nodes()
	labels := map[string]string{corev1.LabelHostname: k.config.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64"}
	annotations := map[string]string{"volumes.kubernetes.io/controller-managed-attach-detach": "true"}
	delays := k.config.Delays
	if delays.Plugin == 0 {
		annotations[nodeIDsAnnotation] = k.nodeIDs()
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: k.config.Name, Labels: maps.Clone(labels), Annotations: annotations},
		Spec:       corev1.NodeSpec{ProviderID: k.config.ProviderID, Taints: k.config.Taints},
		Status:     k.status(),
	}
	maps.Copy(node.Labels, k.config.Labels)
	k.next = schedule{plugin: time.Now().Add(delays.Plugin), pods: time.Now().Add(delays.PodStatus)}
	node, err := nodes.Create(ctx, node, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		node, err = k.patchNode(ctx, fields{"metadata": fields{"labels": labels, "annotations": annotations}})
	} else if err == nil {
		k.next.lease = time.Now().Add(delays.FirstLease)
	}
	if k.hasPlugin = delays.Plugin == 0; err != nil {
		return err
	}
	if !k.hasPlugin {
		if _, err := k.patchNode(ctx, fields{"metadata": fields{"annotations": fields{nodeIDsAnnotation: nil}}}); err != nil {
			return err
		}
	}
	return k.writeCSINode(ctx, node, k.hasPlugin)
}

func (k *Kubelet) nodeIDs() string {
	return fmt.Sprintf(`{%q:%q}`, k.config.Driver.Name, k.config.NodeID)
}

func (k *Kubelet) registerPlugin(ctx context.Context) error {
	node, err := k.patchNode(ctx, fields{"metadata": fields{"annotations": fields{nodeIDsAnnotation: k.nodeIDs()}}})
	if err != nil {
		return err
	}
	return k.writeCSINode(ctx, node, true)
}

func (k *Kubelet) writeCSINode(ctx context.Context, node *corev1.Node, withDriver bool) error {
	csiNode := &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: ownedBy(node)}}
	if withDriver {
		driver := storagev1.CSINodeDriver{Name: k.config.Driver.Name, NodeID: k.config.NodeID}
		if k.config.VolumeSlots > 0 {
			driver.Allocatable = &storagev1.VolumeNodeResources{Count: &k.config.VolumeSlots}
		}
		csiNode.Spec.Drivers = append(csiNode.Spec.Drivers, driver)
	}
	// A driver's entry cannot be changed, only replaced.
	csiNodes := k.view.client.StorageV1().CSINodes()
	if err := csiNodes.Delete(ctx, node.Name, metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	_, err := csiNodes.Create(ctx, csiNode, metav1.CreateOptions{})
	return err
}

// renewLease follows the real kubelet in one way that matters: a deleted Node
// takes its Lease along, and no new one is made without a Node to own it.
func (k *Kubelet) renewLease(ctx context.Context) (err error) {
	leases := k.view.client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	defer func() {
		if err != nil {
			k.lease = nil
		}
	}()
	if k.lease == nil {
		if k.lease, err = leases.Get(ctx, k.config.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return k.createLease(ctx)
		} else if err != nil {
			return err
		}
	}
	k.lease.Spec.RenewTime = new(metav1.MicroTime(k.now()))
	k.lease, err = leases.Update(ctx, k.lease, metav1.UpdateOptions{})
	return err
}

func (k *Kubelet) createLease(ctx context.Context) error {
	node, err := k.view.client.CoreV1().Nodes().Get(ctx, k.config.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		k.next.lease = k.nextRenewal()
		k.setHeard(false)
	}
	if err != nil {
		return err
	}
	k.lease, err = k.view.client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: node.Name, OwnerReferences: ownedBy(node)},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity: &node.Name, LeaseDurationSeconds: new(int32(k.config.LeaseDuration / time.Second)), RenewTime: new(metav1.MicroTime(k.now())),
		},
	}, metav1.CreateOptions{})
	return err
}

func ownedBy(node *corev1.Node) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}}
}

func (k *Kubelet) status() corev1.NodeStatus {
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("8"), corev1.ResourceMemory: resource.MustParse("32Gi"), corev1.ResourcePods: resource.MustParse("110"),
	}
	now := k.now()
	return corev1.NodeStatus{
		Capacity: capacity, Allocatable: capacity,
		Addresses: []corev1.NodeAddress{
			{Type: corev1.NodeInternalIP, Address: k.config.Machine.Address},
			{Type: corev1.NodeHostName, Address: k.config.Name},
		},
		Conditions: []corev1.NodeCondition{{
			Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: now, LastTransitionTime: now,
			Reason: "KubeletReady", Message: "kubelet is posting ready status",
		}},
	}
}

// reportStatus writes the Node's status if it differs from the truth.
func (k *Kubelet) reportStatus(ctx context.Context, node *corev1.Node, inUse []corev1.UniqueVolumeName) error {
	change, truth := fields{}, k.status()
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	if !ready {
		if !due(k.next.ready) {
			return errWaiting
		}
		change["conditions"], change["capacity"], change["allocatable"] = truth.Conditions, truth.Capacity, truth.Allocatable
	}
	if !slices.Equal(node.Status.VolumesInUse, inUse) {
		if ready && !k.statusTicks() {
			return errWaiting
		}
		change["volumesInUse"] = inUse
	}
	if !slices.Contains(node.Status.Addresses, truth.Addresses[0]) {
		change["addresses"] = truth.Addresses
	}
	if len(change) == 0 {
		return nil
	}
	_, err := k.patchNode(ctx, fields{"status": change}, "status")
	return err
}

// statusTicks reports whether the tick that a change has been waiting for has come.
func (k *Kubelet) statusTicks() bool {
	period := k.config.Delays.StatusPeriod
	if k.nextStatus.IsZero() && period > 0 {
		k.nextStatus = time.Now().Add(period - time.Since(k.next.plugin)%period)
	}
	if !due(k.nextStatus) {
		return false
	}
	k.nextStatus = time.Time{}
	return true
}

func (k *Kubelet) patchNode(ctx context.Context, change fields, subresource ...string) (*corev1.Node, error) {
	body, err := json.Marshal(change)
	if err != nil {
		return nil, err
	}
	return k.view.client.CoreV1().Nodes().Patch(ctx, k.config.Name, types.StrategicMergePatchType, body, metav1.PatchOptions{}, subresource...)
}
