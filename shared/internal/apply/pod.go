package apply

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/marks"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// deletePod marks the pod Failed first, or one with a finalizer would keep its volumes.
func (l *lane) deletePod(ctx context.Context, step plan.Step) error {
	pods, name, uid := l.kube.Pods(step.Target.Namespace), step.Target.Name, step.Target.UID
	err := l.onDeath(ctx, step, func(ctx context.Context) error {
		if _, err := pods.Update(ctx, name, uid, failPod, "status"); err != nil {
			return err
		}
		// The pod's controller often deletes a failed pod first.
		if err := pods.Delete(ctx, name, uid); !errors.Is(err, kube.ErrGone) {
			return err
		}
		return nil
	})
	if err != nil {
		return err
	}
	pod, err := pods.Get(ctx, name)
	if pod != nil && pod.UID == uid && (pod.DeletionTimestamp == nil || !state.Finished(pod)) {
		return errors.New("the API server kept the pod; look for an admission webhook that protects it")
	}
	return err
}

func failPod(pod *corev1.Pod) (kube.Fields, error) {
	if marks.Skipped(pod) {
		return nil, halted("the pod is marked " + marks.SkipLabel)
	}
	if state.Finished(pod) {
		return nil, nil
	}
	const message = "unmoor: the cloud reports this pod's machine dead, and its kubelet is silent"
	// A Job's failure policy can tell by this condition that the pod was not at fault.
	conditions := slices.DeleteFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.DisruptionTarget })
	conditions = append(conditions, corev1.PodCondition{
		Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now(), Reason: state.FailedByUs, Message: message,
	})
	return kube.Fields{"status": kube.Fields{"phase": corev1.PodFailed, "reason": state.FailedByUs, "message": message, "conditions": conditions}}, nil
}
