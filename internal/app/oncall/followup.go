package oncall

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/app/history"
	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/shared/report"
)

// followUp reports again each repair that left pods down, where the news would end
// it. The invocation that made it is gone, and the next finds nothing to repair, which
// must not pass for an all-clear. So it stands until its pods are Ready, or deleted.
func followUp(ctx context.Context, kube kubernetes.Interface, latest news.News, now time.Time) news.News {
	if !latest.Whole && len(latest.Gone) == 0 {
		return latest
	}
	incidents, _ := history.Read(ctx, kube) // Writing the history reports the trouble.
	fates := latest.Fates()
	var carried []report.Finding
	for _, incident := range incidents {
		for _, cause := range incident.Causes {
			f := report.Finding{
				Code: cause.Code, Severity: cause.Severity, Summary: cause.Summary, Objects: []report.Object{incident.Subject},
				Evidence: []string{}, Actions: []report.Action{}, Outcome: cause.Outcome, Since: cause.Since,
			}
			followed := cause.Outcome == report.PodsDown || cause.Outcome == report.RepairUnderWay
			if !cause.Open || !followed || f.Key() != cause.Key || fates.Of(cause.Key, incident.Subject, cause.Outcome) < news.Overtaken {
				continue
			}
			waiting, deleted := false, len(incident.Pods) == 0
			for _, pod := range incident.Pods {
				outcome, exists := reread(ctx, kube, pod, now)
				f.Pods, waiting, deleted = append(f.Pods, outcome), waiting || exists && !outcome.Ready, deleted || !exists
			}
			switch {
			case waiting:
				carried = append(carried, f)
			case !deleted:
				f.Outcome = report.Repaired
				carried = append(carried, f)
			}
		}
	}
	latest.Findings = slices.Concat(latest.Findings, carried)
	return latest
}

// reread takes a pod that cannot be read to be as it was.
func reread(ctx context.Context, kube kubernetes.Interface, before history.Pod, now time.Time) (outcome report.PodOutcome, exists bool) {
	if outcome = before.PodOutcome; outcome.Ready {
		return outcome, true
	}
	name := news.Current(outcome)
	pod, err := kube.CoreV1().Pods(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if err != nil {
		return outcome, !apierrors.IsNotFound(err)
	}
	outcome.DownSeconds = now.Sub(before.Since).Round(time.Second).Seconds()
	for _, condition := range pod.Status.Conditions {
		// A pod that never left its dead node may still show as Ready, from before.
		since := condition.LastTransitionTime.Sub(before.Since).Seconds()
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil && (since > 0 || pod.CreationTimestamp.After(before.Since)) {
			// The kubelet's clock dates the condition, so it counts only between our own two looks.
			outcome.DownSeconds = min(max(since, before.DownSeconds), outcome.DownSeconds)
			outcome.Ready, outcome.Node, outcome.Reason = true, pod.Spec.NodeName, ""
		}
	}
	return outcome, true
}
