package memkube

import (
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
)

// selector returns the test that a list or a watch applies to each object.
func (v verbs[T, P, List]) selector(options metav1.ListOptions) (func(P) bool, error) {
	if v.namespace != metav1.NamespaceAll && v.namespace != v.Table.namespace {
		return func(P) bool { return false }, nil
	}
	if options.FieldSelector == "" && options.LabelSelector == "" {
		return func(P) bool { return true }, nil
	}
	byField, fieldErr := fields.ParseSelector(options.FieldSelector)
	byLabel, labelErr := labels.Parse(options.LabelSelector)
	if err := errors.Join(fieldErr, labelErr); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	return func(item P) bool {
		return byField.Matches(selectable{item}) && byLabel.Matches(labels.Set(item.GetLabels()))
	}, nil
}

// selectable has the fields by which the API server lets a client select.
type selectable struct{ object metav1.Object }

func (s selectable) Has(field string) bool { return s.Get(field) != "" }

func (s selectable) Get(field string) string {
	pod, _ := s.object.(*corev1.Pod)
	event, _ := s.object.(*corev1.Event)
	switch {
	case field == "metadata.name":
		return s.object.GetName()
	case field == "metadata.namespace":
		return s.object.GetNamespace()
	case pod != nil && field == "spec.nodeName":
		return pod.Spec.NodeName
	case pod != nil && field == "status.phase":
		return string(pod.Status.Phase)
	case event != nil:
		about := event.InvolvedObject
		return fields.Set{
			"type": event.Type, "reason": event.Reason, "source": event.Source.Component, "involvedObject.kind": about.Kind,
			"involvedObject.name": about.Name, "involvedObject.namespace": about.Namespace, "involvedObject.uid": string(about.UID),
		}[field]
	}
	panic("the API server cannot select by " + field)
}
