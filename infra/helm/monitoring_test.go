package helm_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const monitored = "monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.labels.release=prometheus"

// custom is a resource of the Prometheus operator.
type custom[Spec any] struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta `json:"metadata"`
	Spec            Spec              `json:"spec"`
}

type serviceMonitor = custom[struct {
	Selector  metav1.LabelSelector `json:"selector"`
	Endpoints []map[string]string  `json:"endpoints"`
}]

type prometheusRule = custom[struct {
	Groups []struct {
		Name  string           `json:"name"`
		Rules []map[string]any `json:"rules"`
	} `json:"groups"`
}]

func TestTheServiceMonitorReachesEveryPod(t *testing.T) {
	m := render(t, hetzner, ownNATS, monitored)
	monitor, service := ofKind[serviceMonitor](t, m, "ServiceMonitor")[0], ofKind[corev1.Service](t, m, "Service")[0]
	selects := func(selector, set map[string]string) bool {
		return len(selector) > 0 && labels.SelectorFromSet(selector).Matches(labels.Set(set))
	}
	port := service.Spec.Ports[0]
	if monitor.Metadata.Labels["release"] != "prometheus" || !selects(monitor.Spec.Selector.MatchLabels, service.Labels) || monitor.Spec.Endpoints[0]["port"] != port.Name {
		t.Errorf("%+v does not lead to %+v", monitor, service)
	}
	for _, deployment := range ofKind[appsv1.Deployment](t, m, "Deployment") {
		pod := deployment.Spec.Template
		if !selects(service.Spec.Selector, pod.Labels) || pod.Spec.Containers[0].Ports[0].Name != port.TargetPort.StrVal {
			t.Errorf("the Service does not lead to %s", deployment.Name)
		}
	}
}
