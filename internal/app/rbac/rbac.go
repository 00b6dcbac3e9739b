// Package rbac lists every request that unmoor makes of Kubernetes. The doctor
// checks these rights, and a test holds the chart's roles against them.
package rbac

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
)

// Purpose says which part of unmoor needs a right.
type Purpose string

// The purposes. A dry run needs only Read, and Watch if it relays.
const (
	Read   Purpose = "read"
	Repair Purpose = "repair"
	// Watch is the relay's.
	Watch Purpose = "watch"
	// Lead is the election between replicas.
	Lead Purpose = "lead"
	// Cache lets a long-running engine read from watches. Without it, the engine lists.
	Cache Purpose = "cache"
	// Explain lets a diagnosis name more causes. Without it, the report says what was not checked.
	Explain Purpose = "explain"
	// Pause lets `kubectl exec` into the chart's pod pause and resume.
	Pause Purpose = "pause"
	// Control is a person's, for pause, resume and cleanup. The chart grants it to nobody.
	Control Purpose = "control"
)

// Right is some verbs on one resource.
type Right struct {
	Purpose Purpose
	Group   string
	// Resource may name a subresource, as "pods/status".
	Resource string
	Verbs    []string
	// Namespace and Name are empty for all.
	Namespace, Name string
}

const (
	storage      = "storage.k8s.io"
	coordination = "coordination.k8s.io"
	admission    = "admissionregistration.k8s.io"
)

// Rights returns all of them.
func Rights() []Right {
	read := []string{"get", "list"}
	return []Right{
		{Purpose: Read, Resource: "nodes", Verbs: read},
		{Purpose: Read, Resource: "pods", Verbs: read},
		{Purpose: Read, Resource: "persistentvolumes", Verbs: read},
		{Purpose: Read, Resource: "persistentvolumeclaims", Verbs: read},
		{Purpose: Read, Group: storage, Resource: "volumeattachments", Verbs: read},
		{Purpose: Read, Group: storage, Resource: "csinodes", Verbs: []string{"list"}},
		{Purpose: Read, Group: coordination, Resource: "leases", Verbs: read, Namespace: corev1.NamespaceNodeLease},
		{Purpose: Read, Group: coordination, Resource: "leases", Verbs: read, Namespace: wellknown.Namespace},
		{Purpose: Read, Resource: "configmaps", Verbs: []string{"get"}, Namespace: wellknown.Namespace, Name: wellknown.SettingsName},
		// These three are read only while something is stuck, to name the cause.
		{Purpose: Read, Resource: "events", Verbs: []string{"list"}},
		{Purpose: Read, Group: "apps", Resource: "deployments", Verbs: []string{"get"}},
		{Purpose: Read, Group: "discovery.k8s.io", Resource: "endpointslices", Verbs: []string{"list"}, Namespace: metav1.NamespaceSystem},

		{Purpose: Repair, Resource: "nodes", Verbs: []string{"patch", "create", "delete"}},
		{Purpose: Repair, Resource: "pods", Verbs: []string{"delete"}},
		{Purpose: Repair, Resource: "pods/status", Verbs: []string{"patch"}},
		{Purpose: Repair, Resource: "persistentvolumes", Verbs: []string{"patch"}},
		{Purpose: Repair, Resource: "persistentvolumeclaims", Verbs: []string{"patch"}},
		{Purpose: Repair, Group: storage, Resource: "volumeattachments", Verbs: []string{"patch", "delete"}},
		{Purpose: Repair, Group: storage, Resource: "volumeattachments/status", Verbs: []string{"patch"}},
		{Purpose: Repair, Group: coordination, Resource: "leases", Verbs: []string{"create", "patch", "delete"}, Namespace: wellknown.Namespace},
		{Purpose: Repair, Resource: "events", Verbs: []string{"create"}},

		{Purpose: Watch, Resource: "nodes", Verbs: []string{"list", "watch"}},
		{Purpose: Watch, Group: storage, Resource: "volumeattachments", Verbs: []string{"list", "watch"}},
		{Purpose: Watch, Group: coordination, Resource: "leases", Verbs: []string{"list", "watch"}, Namespace: corev1.NamespaceNodeLease},
		// The namespace's UID keeps two clusters of one name off each other's NATS stream.
		{Purpose: Watch, Resource: "namespaces", Verbs: []string{"get"}, Name: metav1.NamespaceSystem},

		{Purpose: Lead, Group: coordination, Resource: "leases", Verbs: []string{"create"}, Namespace: wellknown.Namespace},
		{Purpose: Lead, Group: coordination, Resource: "leases", Verbs: []string{"get", "update"}, Namespace: wellknown.Namespace, Name: wellknown.LeaderLease},

		{Purpose: Cache, Resource: "pods", Verbs: []string{"list", "watch"}},
		{Purpose: Cache, Group: storage, Resource: "csinodes", Verbs: []string{"list", "watch"}},
		{Purpose: Cache, Resource: "namespaces", Verbs: []string{"get"}, Name: metav1.NamespaceSystem},

		{Purpose: Explain, Group: storage, Resource: "storageclasses", Verbs: []string{"list"}},
		{Purpose: Explain, Group: storage, Resource: "csidrivers", Verbs: []string{"list"}},
		{Purpose: Explain, Group: "apps", Resource: "statefulsets", Verbs: []string{"list"}},
		// These two name the webhook behind a write that times out.
		{Purpose: Explain, Group: admission, Resource: "validatingwebhookconfigurations", Verbs: []string{"list"}},
		{Purpose: Explain, Group: admission, Resource: "mutatingwebhookconfigurations", Verbs: []string{"list"}},

		{Purpose: Pause, Resource: "configmaps", Verbs: []string{"create", "patch"}, Namespace: wellknown.Namespace, Name: wellknown.SettingsName},

		{Purpose: Control, Resource: "configmaps", Verbs: []string{"create"}, Namespace: wellknown.Namespace},
		{Purpose: Control, Resource: "configmaps", Verbs: []string{"get", "patch", "delete"}, Namespace: wellknown.Namespace, Name: wellknown.SettingsName},
	}
}
