// Package access lists every request that unmoor makes of Kubernetes. The doctor
// checks these rights, and a test holds the chart's roles against them.
package access

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/marks"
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
		{Purpose: Read, Group: coordination, Resource: "leases", Verbs: read, Namespace: marks.Namespace},
		{Purpose: Read, Resource: "configmaps", Verbs: []string{"get"}, Namespace: marks.Namespace, Name: marks.SettingsName},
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
		{Purpose: Repair, Group: coordination, Resource: "leases", Verbs: []string{"create", "patch", "delete"}, Namespace: marks.Namespace},
		{Purpose: Repair, Resource: "events", Verbs: []string{"create"}},

		{Purpose: Watch, Resource: "nodes", Verbs: []string{"list", "watch"}},
		{Purpose: Watch, Group: storage, Resource: "volumeattachments", Verbs: []string{"list", "watch"}},
		{Purpose: Watch, Group: coordination, Resource: "leases", Verbs: []string{"list", "watch"}, Namespace: corev1.NamespaceNodeLease},

		{Purpose: Lead, Group: coordination, Resource: "leases", Verbs: []string{"create"}, Namespace: marks.Namespace},
		{Purpose: Lead, Group: coordination, Resource: "leases", Verbs: []string{"get", "update"}, Namespace: marks.Namespace, Name: marks.LeaderLease},
	}
}
