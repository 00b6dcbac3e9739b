package files

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

const namespaced, clusterWide = true, false

// readers go by group too: storage systems have their own kinds called Node or VolumeAttachment.
var readers = map[string]func(*collection, []byte) error{
	"Node":                            reader(clusterWide, state.TrimNode),
	"Pod":                             reader(namespaced, trimPod),
	"PersistentVolume":                reader(clusterWide, state.TrimVolume),
	"PersistentVolumeClaim":           reader(namespaced, state.TrimClaim),
	"Event":                           reader(namespaced, state.TrimEvent),
	"Event.events.k8s.io":             reader(namespaced, trimNewEvent),
	"Endpoints":                       reader(namespaced, trimEndpoints),
	"EndpointSlice.discovery.k8s.io":  reader(namespaced, state.TrimDNSSlice),
	"Deployment.apps":                 reader(namespaced, state.TrimDeployment),
	"StatefulSet.apps":                reader(namespaced, state.TrimStatefulSet),
	"StorageClass.storage.k8s.io":     reader(clusterWide, state.TrimClass),
	"CSIDriver.storage.k8s.io":        reader(clusterWide, state.TrimDriver),
	"Lease.coordination.k8s.io":       reader(namespaced, trimNodeLease),
	"CSINode.storage.k8s.io":          reader(clusterWide, state.TrimCSINode),
	"VolumeAttachment.storage.k8s.io": reader(clusterWide, state.TrimAttachment),
}

func reader[In, Out any](hasNamespace bool, trim func(*In) *Out) func(*collection, []byte) error {
	return func(c *collection, data []byte) error {
		object := new(In)
		if err := json.Unmarshal(data, object); err != nil {
			return err
		}
		meta := any(object).(metav1.Object)
		if meta.GetName() == "" {
			return errors.New("metadata.name is missing")
		}
		if meta.SetNamespace(cmp.Or(meta.GetNamespace(), metav1.NamespaceDefault)); !hasNamespace {
			meta.SetNamespace("")
		}
		c.saw(timesOf(meta)...)
		c.tally.Add(object)
		if trimmed := trim(object); trimmed != nil {
			c.keep(any(trimmed).(metav1.Object))
		}
		return nil
	}
}

func trimPod(pod *corev1.Pod) *corev1.Pod {
	if trimmed := state.TrimPod(pod); trimmed != nil {
		return trimmed
	}
	return state.TrimPlugin(pod)
}

func file(s *state.Snapshot, object metav1.Object) {
	switch object := object.(type) {
	case *corev1.Node:
		s.Nodes = append(s.Nodes, object)
	case *corev1.Pod:
		plugin := state.HasRole(object, state.Registrar)
		if plugin {
			s.Plugins = append(s.Plugins, object)
		}
		if !plugin || state.HasRole(object, state.Attacher) || state.HasStorage(object) {
			s.Pods = append(s.Pods, object)
		}
	case *appsv1.StatefulSet:
		s.StatefulSets = append(s.StatefulSets, object)
	case *storagev1.StorageClass:
		s.Classes = append(s.Classes, object)
	case *storagev1.CSIDriver:
		s.Drivers = append(s.Drivers, object)
	case *corev1.PersistentVolume:
		s.Volumes = append(s.Volumes, object)
	case *corev1.PersistentVolumeClaim:
		s.Claims = append(s.Claims, object)
	case *corev1.Event:
		s.Events = append(s.Events, object)
	case *discoveryv1.EndpointSlice:
		s.DNS = append(s.DNS, object)
	case *appsv1.Deployment:
		s.Deployments = append(s.Deployments, object)
	case *coordinationv1.Lease:
		s.Leases = append(s.Leases, object)
	case *storagev1.CSINode:
		s.CSINodes = append(s.CSINodes, object)
	case *storagev1.VolumeAttachment:
		s.Attachments = append(s.Attachments, object)
	}
}

// timesOf returns moments that had passed when the object was saved.
func timesOf(meta metav1.Object) []time.Time {
	times := []time.Time{meta.GetCreationTimestamp().Time}
	if deadline := meta.GetDeletionTimestamp(); deadline != nil {
		// A pod's is the end of its grace period, which may lie ahead.
		times = append(times, deadline.Add(-time.Duration(*cmp.Or(meta.GetDeletionGracePeriodSeconds(), new(int64)))*time.Second))
	}
	for _, write := range meta.GetManagedFields() {
		times = append(times, cmp.Or(write.Time, &metav1.Time{}).Time)
	}
	switch object := meta.(type) {
	case *corev1.Node:
		for _, condition := range object.Status.Conditions {
			times = append(times, condition.LastHeartbeatTime.Time, condition.LastTransitionTime.Time)
		}
	case *corev1.Pod:
		for _, condition := range object.Status.Conditions {
			times = append(times, condition.LastTransitionTime.Time)
		}
	case *corev1.Event:
		times = append(times, state.LastSeen(object))
	case *eventsv1.Event:
		times = append(times, state.LastSeen(asCoreEvent(object)))
	case *coordinationv1.Lease:
		times = append(times, safety.Heartbeat(nil, object))
	case *storagev1.VolumeAttachment:
		for _, failure := range []*storagev1.VolumeError{object.Status.AttachError, object.Status.DetachError} {
			times = append(times, cmp.Or(failure, &storagev1.VolumeError{}).Time.Time)
		}
	}
	return times
}

func asCoreEvent(event *eventsv1.Event) *corev1.Event {
	core := &corev1.Event{
		ObjectMeta: event.ObjectMeta, InvolvedObject: event.Regarding, Type: event.Type, Reason: event.Reason, Message: event.Note,
		Source: event.DeprecatedSource, ReportingController: event.ReportingController, EventTime: event.EventTime, LastTimestamp: event.DeprecatedLastTimestamp,
	}
	if event.Series != nil {
		core.Series = &corev1.EventSeries{LastObservedTime: event.Series.LastObservedTime}
	}
	return core
}

func trimNewEvent(event *eventsv1.Event) *corev1.Event { return state.TrimEvent(asCoreEvent(event)) }

func trimEndpoints(endpoints *corev1.Endpoints) *discoveryv1.EndpointSlice { //nolint:staticcheck // deprecated, and still what people save
	slice := &discoveryv1.EndpointSlice{ObjectMeta: endpoints.ObjectMeta}
	slice.Labels = map[string]string{discoveryv1.LabelServiceName: endpoints.Name}
	for _, subset := range endpoints.Subsets {
		slice.Endpoints = append(slice.Endpoints, make([]discoveryv1.Endpoint, len(subset.Addresses))...)
	}
	return state.TrimDNSSlice(slice)
}

func trimNodeLease(lease *coordinationv1.Lease) *coordinationv1.Lease {
	if lease.Namespace != corev1.NamespaceNodeLease {
		return nil
	}
	return state.TrimLease(lease)
}

// dropCurrentLeases keeps a kubelet from looking silent because another file was saved
// later than its Lease. A node without one is judged by its Ready condition.
func dropCurrentLeases(s *state.Snapshot) {
	var newest time.Time
	for _, lease := range s.Leases {
		if renewed := safety.Heartbeat(nil, lease); renewed.After(newest) {
			newest = renewed
		}
	}
	unreachable := map[string]bool{}
	for _, node := range s.Nodes {
		unreachable[node.Name] = safety.ReadyCondition(node).Status == corev1.ConditionUnknown
	}
	s.Leases = slices.DeleteFunc(s.Leases, func(lease *coordinationv1.Lease) bool {
		return !unreachable[lease.Name] && newest.Sub(safety.Heartbeat(nil, lease)) <= wellknown.MissedHeartbeat
	})
}
