package helm_test

import (
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/klog/v2"

	"github.com/unmoor/unmoor/internal/base/wellknown"
)

func podsOf(t *testing.T, m manifest) (all []corev1.PodSpec) {
	for _, deployment := range ofKind[appsv1.Deployment](t, m, "Deployment") {
		all = append(all, deployment.Spec.Template.Spec)
	}
	for _, cron := range ofKind[batchv1.CronJob](t, m, "CronJob") {
		all = append(all, cron.Spec.JobTemplate.Spec.Template.Spec)
	}
	return all
}

func TestPodsOutliveWhatTheyRepair(t *testing.T) {
	for values, want := range map[string]int{"mode=run": 1, ownNATS: 2, "mode=sweep": 1} {
		pods := podsOf(t, render(t, hetzner, values))
		if len(pods) != want {
			t.Errorf("%s: %d workloads, want %d", values, len(pods), want)
		}
		for _, pod := range pods {
			ours, anothers := wellknown.Taint(), wellknown.Taint()
			anothers.Value = "nodeshutdown"
			tolerates := func(taint corev1.Taint) bool {
				return corev1helpers.TolerationsTolerateTaint(klog.Background(), pod.Tolerations, &taint, false)
			}
			for promise, kept := range map[string]bool{
				"tolerates unmoor's taint":    tolerates(ours),
				"yields to a person's taint":  !tolerates(anothers),
				"needs no cluster DNS":        pod.DNSPolicy == corev1.DNSDefault,
				"is critical":                 pod.PriorityClassName == "system-cluster-critical",
				"has a read-only file system": *pod.Containers[0].SecurityContext.ReadOnlyRootFilesystem,
				"mounts nothing but Secrets":  !slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.Projected == nil }),
				"gets no Service's variables": !*pod.EnableServiceLinks,
			} {
				if !kept {
					t.Errorf("%s: want that %s %s", values, pod.ServiceAccountName, promise)
				}
			}
		}
	}
}

func TestEachDeploymentHasItsOwnDisruptionBudget(t *testing.T) {
	m := render(t, hetzner, ownNATS, `podLabels.app\.kubernetes\.io/component=mine`)
	budgets := ofKind[policyv1.PodDisruptionBudget](t, m, "PodDisruptionBudget")
	for _, deployment := range ofKind[appsv1.Deployment](t, m, "Deployment") {
		var covering []string
		for _, budget := range budgets {
			if labels.SelectorFromSet(budget.Spec.Selector.MatchLabels).Matches(labels.Set(deployment.Spec.Template.Labels)) {
				covering = append(covering, budget.Name)
			}
		}
		if !slices.Equal(covering, []string{deployment.Name}) {
			t.Errorf("%s is covered by %v", deployment.Name, covering)
		}
	}
}

func TestTheRelayGetsNoCloudIdentity(t *testing.T) {
	m := render(t, hetzner, ownNATS, "gcp.enabled=true,webhook.secret=chat,serviceAccount.annotations.role=unmoor")
	for _, account := range ofKind[corev1.ServiceAccount](t, m, "ServiceAccount") {
		if annotated := account.Annotations["role"] != ""; annotated != (account.Name == "unmoor") {
			t.Errorf("%s has the annotations %v", account.Name, account.Annotations)
		}
	}
	for _, pod := range podsOf(t, m) {
		var names []string
		for _, variable := range pod.Containers[0].Env {
			names = append(names, variable.Name)
		}
		want := map[string]string{
			"unmoor":       "HCLOUD_TOKEN_FILE NATS_URL UNMOOR_CLUSTER_NAME UNMOOR_DRY_RUN UNMOOR_NODE_NAME UNMOOR_WEBHOOK_URL",
			"unmoor-relay": "NATS_URL UNMOOR_CLUSTER_NAME",
		}[pod.ServiceAccountName]
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%s has %s, want %s", pod.ServiceAccountName, got, want)
		}
	}
}

func TestTheLongestReleaseNameFits(t *testing.T) {
	for _, values := range []string{ownNATS, "mode=sweep"} {
		for _, object := range renderAs(t, strings.Repeat("n", 53), hetzner, values) {
			if name := object.GetName(); len(name) > 63 || object.GetKind() == "CronJob" && len(name) > 52 {
				t.Errorf("the %s's name has %d characters", object.GetKind(), len(name))
			}
		}
	}
}
