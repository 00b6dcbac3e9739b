package apply

import (
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// deletePod marks the pod Failed first, or one with a finalizer would keep its volumes.
// Both writes name the pod's UID, so neither can hit its replacement.
func (s *sequence) deletePod(ctx context.Context, step plan.Step) error {
	pods, name, uid := s.cluster.Pods(step.Target.Namespace), step.Target.Name, step.Target.UID
	pod, err := s.podToDelete(ctx, step)
	if err != nil {
		return err
	}
	err = s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		pods := permit.Kube.Pods(step.Target.Namespace)
		if _, err := pods.From(pod).Update(ctx, name, uid, failPod, "status"); err != nil {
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
	pod, err = pods.Get(ctx, name)
	if pod != nil && pod.UID == uid && (pod.DeletionTimestamp == nil || !state.Finished(pod)) {
		return errors.New("the API server kept the pod; look for an admission webhook that protects it")
	}
	return err
}

// podToDelete reads the pod. Under somebody's fresh NoExecute taint it first waits for
// the taint manager's deletion, which goes by name and would later hit the replacement.
func (s *sequence) podToDelete(ctx context.Context, step plan.Step) (pod *corev1.Pod, err error) {
	err = whileWaiting(ctx, kubePoll, safety.EvictionTurn, func() (err error) {
		switch pod, err = s.cluster.Pods(step.Target.Namespace).Get(ctx, step.Target.Name); {
		case err != nil:
			return err
		case pod == nil || pod.UID != step.Target.UID:
			return kube.ErrGone
		case step.ControllerFirst && pod.DeletionTimestamp == nil:
			return safety.Wait.Because("the taint manager has yet to delete the pod")
		}
		return nil
	})
	if safety.Wait.Is(err) {
		err = nil
	}
	return pod, err
}

func failPod(pod *corev1.Pod) (kube.Fields, error) {
	if wellknown.Skipped(pod) {
		return nil, safety.Replan.Because("the pod is marked %s", wellknown.SkipLabel)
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
