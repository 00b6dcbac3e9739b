package lab

import (
	"encoding/json"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/unmoor/unmoor/internal/base/sleep"
)

// APIFault is how the API server treats the product. Kubelets and controllers do
// not notice it. The zero value is a healthy server.
type APIFault struct {
	// Latency delays each request.
	Latency time.Duration
	// Forbidden answers 403 to each, as a server does while its RBAC cache fills.
	Forbidden bool
}

// SetAPIFault applies to requests that arrive from now on.
func (c *Cluster) SetAPIFault(fault APIFault) {
	c.observer.mu.Lock()
	defer c.observer.mu.Unlock()
	c.observer.fault = fault
}

// List is a request by the product for all objects of a kind, with no selector.
type List struct {
	At                  time.Time
	Resource, Namespace string
}

// Lists returns those so far. Watches are not among them.
func (c *Cluster) Lists() []List {
	c.observer.mu.Lock()
	defer c.observer.mu.Unlock()
	return slices.Clone(c.observer.lists)
}

// admit notes a list, plays the fault, and reports whether the request goes on.
func (o *observer) admit(w http.ResponseWriter, r *http.Request) bool {
	target, query := parseTarget(r), r.URL.Query()
	o.mu.Lock()
	if r.Method == http.MethodGet && target.Resource != "" && target.Name == "" &&
		!slices.ContainsFunc([]string{"watch", "fieldSelector", "labelSelector", "continue"}, query.Has) {
		o.lists = append(o.lists, List{At: time.Now(), Resource: target.Resource, Namespace: target.Namespace})
	}
	fault := o.fault
	o.mu.Unlock()

	if fault.Latency > 0 && sleep.For(r.Context(), fault.Latency) != nil {
		return false
	}
	if fault.Forbidden {
		status := apierrors.NewForbidden(schema.GroupResource{Resource: target.Resource}, target.Name, errors.New("RBAC: no role allows it")).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		_ = json.NewEncoder(w).Encode(status)
	}
	return !fault.Forbidden
}
