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
)

func (l *lane) taint(ctx context.Context, step plan.Step) error {
	return l.onDeath(ctx, step, func(ctx context.Context) error {
		node, err := l.kube.Nodes().Update(ctx, step.Target.Name, step.Target.UID, func(node *corev1.Node) (kube.Fields, error) {
			if marks.OutOfService(node) {
				return nil, needless("the node is tainted already")
			}
			taint := marks.Taint()
			taint.TimeAdded = new(metav1.Now())
			// A CSI controller tolerates NoExecute. Without this its next pod can land
			// here again, since Kubernetes calls the node Ready for another 40 s.
			keepOff := marks.Taint()
			keepOff.Effect, keepOff.TimeAdded = corev1.TaintEffectNoSchedule, taint.TimeAdded
			return taints(append(node.Spec.Taints, taint, keepOff)), nil
		})
		if err == nil && !marks.HasOurTaint(node) {
			return errors.New("the API server did not keep the taint; look for an admission webhook that removes it")
		}
		return err
	})
}

func (l *lane) untaint(ctx context.Context, step plan.Step) error {
	node, err := l.kube.Nodes().Update(ctx, step.Target.Name, step.Target.UID, func(node *corev1.Node) (kube.Fields, error) {
		if !marks.HasOurTaint(node) {
			return nil, needless("the taint is gone already")
		}
		return taints(slices.DeleteFunc(node.Spec.Taints, marks.IsOurTaint)), nil
	})
	if err == nil && marks.HasOurTaint(node) {
		return errors.New("the API server kept the taint; look for an admission webhook that restores it")
	}
	return err
}

func taints(all []corev1.Taint) kube.Fields { return kube.Fields{"spec": kube.Fields{"taints": all}} }

// createPlaceholder never fails by its write: deleting the attachment works too, only slower.
func (l *lane) createPlaceholder(ctx context.Context, step plan.Step) error {
	return l.onDeath(ctx, step, func(ctx context.Context) error {
		_, err := l.kube.Nodes().Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: step.Target.Name, Labels: map[string]string{marks.PlaceholderLabel: "true"}},
			Spec:       corev1.NodeSpec{Unschedulable: true},
		})
		if err != nil {
			l.unprompted = true
			return needless("going on without it: " + err.Error())
		}
		return nil
	})
}

// deletePlaceholder deletes by version, so that it cannot hit a Node that a kubelet has just adopted.
func (l *lane) deletePlaceholder(ctx context.Context, step plan.Step) error {
	ctx, cancel := lastWrite(ctx)
	defer cancel()
	return l.kube.Nodes().DeleteIf(ctx, step.Target.Name, step.Target.UID, func(node *corev1.Node) error {
		switch {
		case !marks.IsPlaceholder(node):
			return halted("a kubelet has registered under that name")
		case node.DeletionTimestamp != nil:
			return needless("it is being deleted already")
		}
		return nil
	})
}

func (l *lane) removeLabel(ctx context.Context, step plan.Step) error {
	_, err := l.kube.Nodes().Update(ctx, step.Target.Name, step.Target.UID, func(*corev1.Node) (kube.Fields, error) {
		return kube.Fields{"metadata": kube.Fields{"labels": kube.Fields{step.Mark: nil}}}, nil
	})
	return err
}
