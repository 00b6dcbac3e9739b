package lab_test

import (
	"net/http"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

func TestAPIServerDatesHeartbeatsWhateverTheKubeletsClock(t *testing.T) {
	t.Parallel()
	c := lab.Start(t)
	const skew = -time.Hour
	a := c.AddCloud(lab.Serve(hetznerfront.Start)).AddNode("node-a", func(config *kubelet.Config) {
		config.ClockSkew, config.LeaseDuration = skew, 2*time.Minute
	})
	a.CutOff()
	for _, age := range []time.Duration{0, 10 * time.Minute} {
		if age > 0 {
			a.Backdate(age)
		}
		lease, err := c.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease).Get(t.Context(), a.Name, metav1.GetOptions{})
		c.Must(err)
		entry, want := lease.ManagedFields[0], time.Now().Add(-age)
		if len(lease.ManagedFields) != 1 || entry.Manager != "kubelet" || *lease.Spec.LeaseDurationSeconds != 120 ||
			!near(entry.Time.Time, want) || !near(lease.Spec.RenewTime.Time, want.Add(skew)) || !near(a.LastHeartbeat(), want) {
			t.Errorf("at an age of %s: %+v", age, lease)
		}
	}

	observed := c.Observed(c.Plane.Config())
	client, err := rest.HTTPClientFor(observed)
	c.Must(err)
	response, err := client.Get(observed.Host + "/version")
	c.Must(err)
	defer response.Body.Close()
	if date, err := http.ParseTime(response.Header.Get("Date")); err != nil || !near(date, time.Now()) {
		t.Errorf("through the audit's proxy, the Date is %s (%v)", date, err)
	}
}

func near(a, b time.Time) bool { return a.Sub(b).Abs() < 2*time.Minute }
