package apply

import (
	"context"
	"errors"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/gate"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

func (s *sequence) taint(ctx context.Context, step plan.Step) error {
	var asked *corev1.Node
	err := s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		asked = permit.Node
		node, err := permit.Kube.Nodes().From(permit.Node).Update(ctx, step.Target.Name, step.Target.UID, func(node *corev1.Node) (kube.Fields, error) {
			if wellknown.OutOfService(node) {
				return nil, safety.Skip.Because("the node is tainted already")
			}
			all := slices.DeleteFunc(node.Spec.Taints, wellknown.IsOurTaint)
			for _, taint := range wellknown.Taints() {
				taint.TimeAdded = &metav1.Time{Time: permit.Kube.Clock.Now()}
				all = append(all, taint)
			}
			return taints(all), nil
		})
		if err == nil && !wellknown.OutOfService(node) {
			return errors.New("the API server did not keep the taint; look for an admission webhook that removes it")
		}
		return err
	})
	if err == nil || safety.Skip.Is(err) {
		s.session.NeedTaint(step.Death.Silence)
	}
	unanswered := errors.Is(err, gate.ErrExpired) || apierrors.IsInternalError(err) && strings.Contains(err.Error(), "failed calling webhook")
	if asked != nil && unanswered {
		return s.withoutTaint(ctx, asked, err)
	}
	return err
}

// withoutTaint deals with a taint that gets no answer within its permit, as behind an
// admission webhook that hangs. Deleting the pods and attachments works too, but
// must wait until the node is NotReady, or the scheduler would put the pods back on it.
func (s *sequence) withoutTaint(ctx context.Context, node *corev1.Node, cause error) error {
	why := cause.Error() + "; look for an admission webhook on Nodes that does not answer"
	if webhooks := s.cluster.NodeWebhooks(ctx); len(webhooks) > 0 {
		why += ": " + strings.Join(webhooks, ", ")
	}
	if !safety.Unreachable(node) {
		return safety.RetryLater.Because("%s", why)
	}
	s.notReleased = true
	s.log.Warn("going on without the taint", "node", node.Name, "cause", why)
	return safety.Skip.Because("going on without it: %s", why)
}

func (s *sequence) untaint(ctx context.Context, step plan.Step) error {
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		node, err := permit.Kube.Nodes().Update(ctx, step.Target.Name, step.Target.UID, func(node *corev1.Node) (kube.Fields, error) {
			if !wellknown.HasOurTaint(node) {
				return nil, safety.Skip.Because("the taint is gone already")
			}
			return taints(slices.DeleteFunc(node.Spec.Taints, wellknown.IsOurTaint)), nil
		})
		if err == nil && wellknown.HasOurTaint(node) {
			return errors.New("the API server kept the taint; look for an admission webhook that restores it")
		}
		return err
	})
}

func taints(all []corev1.Taint) kube.Fields { return kube.Fields{"spec": kube.Fields{"taints": all}} }

// createPlaceholder never fails by its write: deleting the attachment works too, only slower.
func (s *sequence) createPlaceholder(ctx context.Context, step plan.Step) error {
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		// Without the second label, the service controller would update every load balancer twice.
		labels := map[string]string{wellknown.PlaceholderLabel: "true", corev1.LabelNodeExcludeBalancers: "true"}
		_, err := permit.Kube.Nodes().Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: step.Target.Name, Labels: labels},
			Spec:       corev1.NodeSpec{Unschedulable: true},
		})
		if err != nil {
			s.notReleased = true
			return safety.Skip.Because("going on without it: %v", err)
		}
		return nil
	})
}

// deletePlaceholder deletes by version, so that it cannot hit a Node that a kubelet has just adopted.
func (s *sequence) deletePlaceholder(ctx context.Context, step plan.Step) error {
	ctx, cancel := lastWrite(ctx)
	defer cancel()
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		return permit.Kube.Nodes().DeleteIf(ctx, step.Target.Name, step.Target.UID, func(node *corev1.Node) error {
			switch {
			case !wellknown.IsPlaceholder(node):
				return safety.Replan.Because("a kubelet has registered under that name")
			case node.DeletionTimestamp != nil:
				return safety.Skip.Because("it is being deleted already")
			}
			return nil
		})
	})
}

// removeLabel cleans an adopted placeholder of both labels that it was created with.
func (s *sequence) removeLabel(ctx context.Context, step plan.Step) error {
	return s.session.Pass(ctx, step, func(ctx context.Context, permit gate.Permit) error {
		_, err := permit.Kube.Nodes().Update(ctx, step.Target.Name, step.Target.UID, func(*corev1.Node) (kube.Fields, error) {
			return kube.Fields{"metadata": kube.Fields{"labels": kube.Fields{step.Mark: nil, corev1.LabelNodeExcludeBalancers: nil}}}, nil
		})
		return err
	})
}
