package gcp_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
	"github.com/unmoor/unmoor/test/lab/tofu"
)

// resource holds the planned attributes that the tests look at, of any type of resource.
type resource struct {
	Role, Member, Filter string
	Members, Permissions []string
	// Hidden marks the attributes that a plan does not print.
	Hidden struct {
		ServiceConfig []struct {
			Environment map[string]bool `json:"environment_variables"`
		} `json:"service_config"`
	} `json:"-"`
	Conditions []struct {
		Absent []struct{ Filter, Duration string } `json:"condition_absent"`
	}
	PubSubTarget  []struct{ Data string } `json:"pubsub_target"`
	ServiceConfig []struct {
		Ingress     string            `json:"ingress_settings"`
		Environment map[string]string `json:"environment_variables"`
	} `json:"service_config"`
	EventTrigger []struct {
		Type  string `json:"event_type"`
		Retry string `json:"retry_policy"`
	} `json:"event_trigger"`
}

// plan maps addresses to resources.
type plan map[string]resource

const function = "google_cloudfunctions2_function.unmoor"

// plans returns the plan of each run in testdata.
func plans(t *testing.T, w *tofu.Workspace) map[string]plan {
	t.Helper()
	all := map[string]plan{}
	for line := range bytes.Lines(w.Run(".", "test", "-test-directory=testdata", "-json", "-verbose")) {
		var message struct {
			Run  string `json:"@testrun"`
			Plan struct {
				Changes []struct {
					Address string
					Change  struct {
						After     resource
						Sensitive json.RawMessage `json:"after_sensitive"`
					}
				} `json:"resource_changes"`
			} `json:"test_plan"`
		}
		if err := json.Unmarshal(line, &message); err != nil {
			t.Fatal(err)
		}
		for _, planned := range message.Plan.Changes {
			if all[message.Run] == nil {
				all[message.Run] = plan{}
			}
			if planned.Address == function {
				if err := json.Unmarshal(planned.Change.Sensitive, &planned.Change.After.Hidden); err != nil {
					t.Fatal(err)
				}
			}
			all[message.Run][planned.Address] = planned.Change.After
		}
	}
	return all
}

func TestModule(t *testing.T) {
	w := tofu.New(t, ".", "google")
	w.Run(".", "fmt", "-check", "-diff", "-recursive")
	w.Run(".", "get", "-test-directory=testdata")
	w.Run("example", "get")
	w.Run("example", "validate")
	w.WantOutputsPassedOn("example")
	all := plans(t, w)
	defaults, repairing := all["defaults"], all["repairing"]
	if len(defaults) == 0 || len(repairing) == 0 {
		t.Fatalf("plans are missing: %v", all)
	}
	trigger := defaults[function].EventTrigger[0]

	t.Run("the sink admits exactly the events that the function acts on", func(t *testing.T) {
		checkFilter(t, defaults["google_logging_project_sink.machines"].Filter, trigger.Type)
	})

	t.Run("the scheduled message is a sweep and failures are retried", func(t *testing.T) {
		data := defaults["google_cloud_scheduler_job.sweep"].PubSubTarget[0].Data
		signals, err := events.DecodeGoogleData(trigger.Type, fmt.Appendf(nil, `{"message":{"data":%q}}`, data))
		if len(signals) != 1 || signals[0].Kind != events.Sweep || trigger.Retry != "RETRY_POLICY_RETRY" {
			t.Errorf("the message gives %v, %v, and the trigger is %+v", signals, err, trigger)
		}
	})

	t.Run("nothing is open to unauthenticated callers", func(t *testing.T) {
		for _, p := range []plan{defaults, repairing} {
			if ingress := p[function].ServiceConfig[0].Ingress; ingress != "ALLOW_INTERNAL_ONLY" {
				t.Errorf("ingress is %q", ingress)
			}
			if invoker := p["google_cloud_run_service_iam_binding.invoker"]; invoker.Role != "roles/run.invoker" || len(invoker.Members) != 1 {
				t.Errorf("the callers are %+v, want the trigger alone", invoker)
			}
			for address, r := range p {
				for _, member := range append(r.Members, r.Member) {
					if member != "" && !strings.HasPrefix(member, "serviceAccount:") {
						t.Errorf("%s grants %s to %s", address, r.Role, member)
					}
				}
			}
		}
	})

	t.Run("the role grants the provider's calls and no others", func(t *testing.T) {
		granted := slices.Sorted(slices.Values(repairing["google_project_iam_custom_role.function"].Permissions))
		if needed := gcpfront.Permissions(); !slices.Equal(granted, needed) {
			t.Errorf("the role has %q, want %q", granted, needed)
		}
	})

	t.Run("only fencing that is on, and not in dry-run, may stop and start", func(t *testing.T) {
		for run, want := range map[string]struct {
			after   string
			granted bool
		}{"defaults": {}, "repairing": {}, "fencing_in_dry_run": {after: "30s"}, "fencing": {"1m30s", true}} {
			after := all[run][function].ServiceConfig[0].Environment["UNMOOR_FENCE_AFTER"]
			role := all[run]["google_project_iam_custom_role.function"].Permissions
			if after != want.after || slices.Contains(role, "compute.instances.stop") != want.granted || slices.Contains(role, "compute.instances.start") != want.granted {
				t.Errorf("%s: UNMOOR_FENCE_AFTER is %q with the rights %q", run, after, role)
			}
		}
	})

	t.Run("a plan hides the webhook's URL and no other setting", func(t *testing.T) {
		for _, run := range []string{"fencing", "fencing_in_dry_run"} {
			planned := all[run][function]
			hidden := planned.Hidden.ServiceConfig[0].Environment
			if planned.ServiceConfig[0].Environment["UNMOOR_WEBHOOK_URL"] == "" || !hidden["UNMOOR_WEBHOOK_URL"] || hidden["UNMOOR_DRY_RUN"] {
				t.Errorf("%s hides %v", run, hidden)
			}
		}
	})

	t.Run("an alert watches the line that ends a sweep", func(t *testing.T) {
		absent := defaults["google_monitoring_alert_policy.sweeps_stopped"].Conditions[0].Absent[0]
		if counted := defaults["google_logging_metric.sweeps"].Filter; !strings.HasSuffix(counted, `jsonPayload.message="swept"`) ||
			!strings.Contains(absent.Filter, "user/unmoor-sweeps") || absent.Duration != "900s" {
			t.Errorf("the metric counts %q, and the alert is %+v", counted, absent)
		}
	})

	t.Run("the Helm install's account has the provider's rights, for the chart's pod alone", func(t *testing.T) {
		identity := all["helm_identity"]
		granted := slices.Sorted(slices.Values(identity["google_project_iam_custom_role.this"].Permissions))
		if pod := identity["google_service_account_iam_member.pod"]; !slices.Equal(granted, gcpfront.Permissions()) ||
			pod.Role != "roles/iam.workloadIdentityUser" || pod.Member != "serviceAccount:shop.svc.id.goog[kube-system/unmoor]" {
			t.Errorf("%q are granted, and the binding is %+v", granted, pod)
		}
	})

	t.Run("it starts in dry-run with no right to change a machine", func(t *testing.T) {
		for dryRun, test := range map[string]struct {
			plan
			writes []string
		}{
			"true":  {defaults, nil},
			"false": {repairing, []string{"compute.instances.detachDisk", "roles/iam.serviceAccountUser"}},
		} {
			writes := slices.DeleteFunc(slices.Clone(test.plan["google_project_iam_custom_role.function"].Permissions), func(permission string) bool {
				return slices.Contains([]string{"get", "list", "connect"}, permission[strings.LastIndex(permission, ".")+1:])
			})
			if nodes, ok := test.plan[`google_service_account_iam_member.nodes["gke-nodes@shop.iam.gserviceaccount.com"]`]; ok {
				writes = append(writes, nodes.Role)
			}
			if got := test.plan[function].ServiceConfig[0].Environment["UNMOOR_DRY_RUN"]; got != dryRun || !slices.Equal(writes, test.writes) {
				t.Errorf("UNMOOR_DRY_RUN is %q with the rights %q, want %q with %q", got, writes, dryRun, test.writes)
			}
		}
	})
}
