package kube

import (
	"context"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reader is a Resource without its writes.
type Reader[T any] interface {
	Get(ctx context.Context, name string) (*T, error)
	List(ctx context.Context, options metav1.ListOptions, trim func(*T) *T) ([]*T, error)
}

// ReadOnly is all of the cluster that code outside the gate can reach.
type ReadOnly struct{ client Client }

// ReadOnly drops the client's writes.
func (c Client) ReadOnly() ReadOnly { return ReadOnly{c} }

func (r ReadOnly) Clock() *Clock                            { return r.client.Clock }
func (r ReadOnly) Nodes() Reader[corev1.Node]               { return r.client.Nodes() }
func (r ReadOnly) OwnLeases() Reader[coordinationv1.Lease]  { return r.client.OwnLeases() }
func (r ReadOnly) Pods(namespace string) Reader[corev1.Pod] { return r.client.Pods(namespace) }
func (r ReadOnly) Attachments() Reader[storagev1.VolumeAttachment] {
	return r.client.Attachments()
}

// NodeWebhooks names the admission webhooks through which an update of a Node passes.
// The right to list them is optional, so without it there are none.
func (r ReadOnly) NodeWebhooks(ctx context.Context) []string {
	var names []string
	note := func(name string, rules []admissionv1.RuleWithOperations) {
		if slices.ContainsFunc(rules, matchesNodeUpdate) {
			names = append(names, name)
		}
	}
	api := r.client.API.AdmissionregistrationV1()
	if all, err := api.MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{}); err == nil {
		for _, configuration := range all.Items {
			for _, webhook := range configuration.Webhooks {
				note(webhook.Name, webhook.Rules)
			}
		}
	}
	if all, err := api.ValidatingWebhookConfigurations().List(ctx, metav1.ListOptions{}); err == nil {
		for _, configuration := range all.Items {
			for _, webhook := range configuration.Webhooks {
				note(webhook.Name, webhook.Rules)
			}
		}
	}
	return names
}

func matchesNodeUpdate(rule admissionv1.RuleWithOperations) bool {
	return anyOf(rule.APIGroups, "", "*") && anyOf(rule.Resources, "nodes", "*", "*/*") && anyOf(rule.Operations, admissionv1.Update, admissionv1.OperationAll)
}

func anyOf[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(item T) bool { return slices.Contains(wanted, item) })
}
