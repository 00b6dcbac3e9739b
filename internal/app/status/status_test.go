package status_test

import (
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/unmoor/unmoor/internal/app/status"
)

func TestTheVerdict(t *testing.T) {
	now := time.Now()
	own := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "kube-system", Name: name} }
	leader := func(silent time.Duration) runtime.Object {
		// Its own clock is a day ahead.
		lease := &coordinationv1.Lease{ObjectMeta: own("unmoor-leader"), Spec: coordinationv1.LeaseSpec{HolderIdentity: new("a"), RenewTime: new(metav1.NewMicroTime(now.Add(24 * time.Hour)))}}
		lease.ManagedFields = []metav1.ManagedFieldsEntry{{Time: new(metav1.NewTime(now.Add(-silent)))}}
		return lease
	}
	paused := &corev1.ConfigMap{ObjectMeta: own("unmoor"), Data: map[string]string{"paused": "true"}}
	dryRun := &corev1.Pod{ObjectMeta: own("unmoor-1"), Spec: corev1.PodSpec{Containers: []corev1.Container{{Env: []corev1.EnvVar{{Name: "UNMOOR_DRY_RUN", Value: "true"}}}}}}
	dryRun.Labels = map[string]string{"app.kubernetes.io/name": "unmoor", "app.kubernetes.io/component": "engine"}
	sweep := func(kind string, minutesAgo time.Duration) status.Sweep {
		s := status.Sweep{Trigger: status.Trigger{Kind: kind}, At: now.Add(-minutesAgo * time.Minute), BrakeRoom: 3}
		if kind == status.Run {
			s.Elected, s.SweepSeconds = true, 300
		}
		return s
	}
	run, blind, full := sweep(status.Run, 4), sweep(status.Run, 1), sweep(status.Run, 1)
	blind.Fault, full.BrakeRoom = "the token is refused", 0
	type sweeps = []status.Sweep
	type objects = []runtime.Object
	for name, test := range map[string]struct {
		sweeps    sweeps
		objects   objects
		protected bool
		says      string
	}{
		"nothing installed":         {nil, nil, false, "Nothing that repairs"},
		"run":                       {sweeps{run}, objects{leader(0)}, true, "as soon as"},
		"run, and a laptop's sweep": {sweeps{run, sweep(status.Command, 0)}, objects{leader(0)}, true, "as soon as"},
		"run, uninstalled":          {sweeps{run}, objects{leader(time.Minute)}, false, "No replica"},
		"run, not sweeping":         {sweeps{sweep(status.Run, 16)}, objects{leader(0)}, false, "Three sweeps"},
		"run, blind":                {sweeps{run, blind}, objects{leader(0)}, false, "token is refused"},
		"run, paused":               {sweeps{run}, objects{leader(0), paused}, false, "paused"},
		"run, at the brake":         {sweeps{full}, objects{leader(0)}, false, "brake"},
		"a dry run":                 {nil, objects{dryRun}, false, "dry run, which"},
		"subscribe, now a dry run":  {sweeps{sweep(status.Subscribe, 1)}, objects{dryRun}, false, "dry run, which"},
		"a function beside one":     {sweeps{sweep(status.Function, 1)}, objects{dryRun}, true, "as soon as"},
		"one sweep":                 {sweeps{sweep(status.Command, 0)}, nil, false, "no sign of a schedule"},
		"sweeps days apart":         {sweeps{sweep(status.Command, 5000), sweep(status.Command, 0)}, nil, false, "no sign of a schedule"},
		"a CronJob":                 {sweeps{sweep(status.Command, 50), sweep(status.Command, 20)}, nil, true, "next sweep"},
		"a CronJob, stopped":        {sweeps{sweep(status.Command, 25), sweep(status.Command, 20)}, nil, false, "Three sweeps"},
	} {
		kube := fake.NewSimpleClientset(test.objects...)
		for _, each := range test.sweeps {
			if err := status.Record(t.Context(), kube, each); err != nil {
				t.Fatal(err)
			}
		}
		if got, err := status.Read(t.Context(), kube); err != nil || got.Protected != test.protected || !strings.Contains(got.Verdict, test.says) {
			t.Errorf("%s: protected is %v, %q, %v", name, got.Protected, got.Verdict, err)
		}
	}
}
