package gcf

import (
	"testing"

	"google.golang.org/api/container/v1"
)

func TestTheDNSEndpointIsUsedOnlyWhereItAdmitsUsers(t *testing.T) {
	for open, want := range map[bool]struct{ host, authority string }{
		true:  {"https://gke-1f.us-central1.gke.goog", ""},
		false: {"https://192.0.2.7", "cluster CA"},
	} {
		got, err := addressOf(&container.Cluster{
			Endpoint:   "192.0.2.7",
			MasterAuth: &container.MasterAuth{ClusterCaCertificate: "Y2x1c3RlciBDQQ=="},
			ControlPlaneEndpointsConfig: &container.ControlPlaneEndpointsConfig{
				DnsEndpointConfig: &container.DNSEndpointConfig{Endpoint: "gke-1f.us-central1.gke.goog", AllowExternalTraffic: open},
			},
		})
		if err != nil || got.Host != want.host || string(got.CAData) != want.authority {
			t.Errorf("with external traffic %t, got %v, %v; want %+v", open, got, err, want)
		}
	}
	if got, err := addressOf(&container.Cluster{}); err == nil {
		t.Errorf("a cluster that is still being created gives %v", got)
	}
}
