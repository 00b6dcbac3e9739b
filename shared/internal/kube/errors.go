package kube

import (
	"crypto/tls"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// explain adds what was tried, and what a person can do about it.
func explain(verb, resource string, err error) error {
	if err == nil {
		return nil
	}
	var status apierrors.APIStatus
	fix := ""
	switch {
	case apierrors.IsUnauthorized(err):
		fix = "; the API server does not accept these credentials, so renew the kubeconfig's token or certificate"
	case apierrors.IsForbidden(err):
		fix = fmt.Sprintf("; allow this user to %s %s (`unmoor doctor` checks every verb)", verb, resource)
	case untrusted(err):
		fix = "; check the certificate authority in the kubeconfig"
	case !errors.As(err, &status):
		fix = "; check that the API server is up and that the kubeconfig has its address"
	}
	return fmt.Errorf("cannot %s %s: %w%s", verb, resource, err, fix)
}

func untrusted(err error) bool {
	_, found := errors.AsType[*tls.CertificateVerificationError](err)
	return found
}

// Refused reports whether the API server will answer the same until a person acts.
func Refused(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) || apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err) || untrusted(err)
}
