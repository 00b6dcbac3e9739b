// Package memkube is an API server's store in memory, with the few verbs that
// the engine uses. The store takes no lock: its user runs one thing at a time.
package memkube

import (
	"slices"
	"strconv"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Cluster holds each kind of object in one namespace.
type Cluster struct {
	Nodes       *Table[corev1.Node, *corev1.Node]
	CSINodes    *Table[storagev1.CSINode, *storagev1.CSINode]
	Attachments *Table[storagev1.VolumeAttachment, *storagev1.VolumeAttachment]
	Volumes     *Table[corev1.PersistentVolume, *corev1.PersistentVolume]
	Claims      *Table[corev1.PersistentVolumeClaim, *corev1.PersistentVolumeClaim]
	Pods        *Table[corev1.Pod, *corev1.Pod]
	Events      *Table[corev1.Event, *corev1.Event]
	ConfigMaps  *Table[corev1.ConfigMap, *corev1.ConfigMap]
	Webhooks    *Table[admissionv1.ValidatingWebhookConfiguration, *admissionv1.ValidatingWebhookConfiguration]
	NodeLeases  *Table[coordinationv1.Lease, *coordinationv1.Lease]
	// SystemLeases are those of kube-system.
	SystemLeases *Table[coordinationv1.Lease, *coordinationv1.Lease]

	// Watch sees each change as it is made. Old is nil for a creation, and
	// current for a removal.
	Watch func(old, current metav1.Object)

	// ClockAhead is how far the API server's clock is ahead of its clients'.
	ClockAhead time.Duration

	version int
	tables  []interface{ dropWatches() }
}

// Now is the API server's clock, cut to whole seconds as all its timestamps are.
func (c *Cluster) Now() metav1.Time {
	return metav1.NewTime(time.Now().Add(c.ClockAhead).Truncate(time.Second))
}

// New returns an empty cluster.
func New() *Cluster {
	c := &Cluster{Watch: func(_, _ metav1.Object) {}}
	c.Nodes = newTable[corev1.Node](c, "nodes", "")
	c.CSINodes = newTable[storagev1.CSINode](c, "csinodes", "")
	c.Attachments = newTable[storagev1.VolumeAttachment](c, "volumeattachments", "")
	c.Volumes = newTable[corev1.PersistentVolume](c, "persistentvolumes", "")
	c.Claims = newTable[corev1.PersistentVolumeClaim](c, "persistentvolumeclaims", metav1.NamespaceDefault)
	c.Pods = newTable[corev1.Pod](c, "pods", metav1.NamespaceDefault)
	c.Events = newTable[corev1.Event](c, "events", metav1.NamespaceDefault)
	c.ConfigMaps = newTable[corev1.ConfigMap](c, "configmaps", metav1.NamespaceSystem)
	c.Webhooks = newTable[admissionv1.ValidatingWebhookConfiguration](c, "validatingwebhookconfigurations", "")
	c.NodeLeases = newTable[coordinationv1.Lease](c, "leases", corev1.NamespaceNodeLease)
	c.SystemLeases = newTable[coordinationv1.Lease](c, "leases", metav1.NamespaceSystem)
	return c
}

type object[T any] interface {
	*T
	metav1.Object
	runtime.Object
	DeepCopy() *T
}

// Table never changes an object or a list that it has handed out.
type Table[T any, P object[T]] struct {
	cluster             *Cluster
	resource, namespace string
	items               []P
	// changes are kept so that a watch can start where a list ended.
	changes  []change[P]
	watchers []*watcher[P]
}

func newTable[T any, P object[T]](c *Cluster, resource, namespace string) *Table[T, P] {
	table := &Table[T, P]{cluster: c, resource: resource, namespace: namespace}
	c.tables = append(c.tables, table)
	return table
}

// All returns the objects in order of name.
func (t *Table[T, P]) All() []P { return t.items }

// Get returns nil if there is no such object.
func (t *Table[T, P]) Get(name string) P {
	if at, found := t.search(name); found {
		return t.items[at]
	}
	return nil
}

func (t *Table[T, P]) search(name string) (at int, found bool) {
	return slices.BinarySearchFunc(t.items, name, func(item P, name string) int { return strings.Compare(item.GetName(), name) })
}

// Add keeps the object, whose name must be free.
func (t *Table[T, P]) Add(created P) {
	serial := strconv.Itoa(t.cluster.version + 1)
	if created.GetName() == "" {
		created.SetName(created.GetGenerateName() + serial)
	}
	created.SetNamespace(t.namespace)
	created.SetUID(types.UID("uid-" + serial))
	created.SetCreationTimestamp(t.cluster.Now())
	t.commit(nil, created)
}

// Edit does nothing if there is no such object.
func (t *Table[T, P]) Edit(name string, edit func(P)) {
	if old := t.Get(name); old != nil {
		edited := P(old.DeepCopy())
		edit(edited)
		t.commit(old, edited)
	}
}

// Delete marks the object, which goes when it has no grace period and no finalizer.
func (t *Table[T, P]) Delete(name string, grace time.Duration) {
	old := t.Get(name)
	if marked := t.markDeleted(old, grace); marked != old {
		t.commit(old, marked)
	}
}

func (t *Table[T, P]) markDeleted(old P, grace time.Duration) P {
	seconds := int64(grace.Seconds())
	if old == nil || old.GetDeletionTimestamp() != nil && *old.GetDeletionGracePeriodSeconds() <= seconds {
		return old
	}
	marked := P(old.DeepCopy())
	marked.SetDeletionTimestamp(new(metav1.NewTime(t.cluster.Now().Add(grace))))
	marked.SetDeletionGracePeriodSeconds(&seconds)
	return marked
}

var kubeletsLeaseFields = &metav1.FieldsV1{Raw: []byte(`{"f:spec":{"f:holderIdentity":{},"f:leaseDurationSeconds":{},"f:renewTime":{}}}`)}

func (t *Table[T, P]) commit(old, current P) {
	t.cluster.version++
	current.SetResourceVersion(strconv.Itoa(t.cluster.version))
	if t.namespace == corev1.NamespaceNodeLease {
		current.SetManagedFields([]metav1.ManagedFieldsEntry{{
			Manager: "kubelet", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "coordination.k8s.io/v1", Time: new(t.cluster.Now()),
			FieldsType: "FieldsV1", FieldsV1: kubeletsLeaseFields,
		}})
	}
	items := slices.Clone(t.items)
	at, _ := t.search(current.GetName())
	made := change[P]{version: t.cluster.version, old: old, current: current}
	switch grace := current.GetDeletionGracePeriodSeconds(); {
	case old == nil:
		t.items = slices.Insert(items, at, current)
		t.cluster.Watch(nil, current)
	case grace != nil && *grace == 0 && len(current.GetFinalizers()) == 0:
		t.items, made.removed = slices.Delete(items, at, at+1), true
		t.cluster.Watch(old, nil)
	default:
		items[at] = current
		t.items = items
		t.cluster.Watch(old, current)
	}
	t.publish(made)
}
