package rbac

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// Missing asks the API server, which stores nothing of it, and returns the
// purpose's requests that this user may not make.
func Missing(ctx context.Context, client kubernetes.Interface, purpose Purpose) ([]string, error) {
	var missing []string
	for _, right := range Rights() {
		if right.Purpose != purpose {
			continue
		}
		resource, subresource, _ := strings.Cut(right.Resource, "/")
		for _, verb := range right.Verbs {
			review := &authorizationv1.SelfSubjectAccessReview{}
			review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
				Verb: verb, Group: right.Group, Resource: resource, Subresource: subresource, Namespace: right.Namespace, Name: right.Name,
			}
			review, err := client.AuthorizationV1().SelfSubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
			if err != nil {
				return nil, fmt.Errorf("cannot ask the API server about rights: %w", err)
			}
			if !review.Status.Allowed {
				missing = append(missing, right.describe(verb))
			}
		}
	}
	return missing, nil
}

func (r Right) describe(verb string) string {
	request := strings.TrimSpace(verb + " " + r.Resource + " " + r.Name)
	if r.Namespace != "" {
		request += " in " + r.Namespace
	}
	return request
}
