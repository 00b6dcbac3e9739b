package vsphere

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/vmware/govmomi/fault"
	"github.com/vmware/govmomi/vim25/soap"
	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
)

const callTimeout = 60 * time.Second

var (
	errLoggedOut = fmt.Errorf("%w: vCenter has ended the login", providers.ErrCredentials)
	errRejected  = fmt.Errorf("%w: vCenter rejects the user or password", providers.ErrCredentials)
)

// statusError is an HTTP reply that cannot carry SOAP.
type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", int(s), http.StatusText(int(s)))
}

// transport counts requests, and keeps the status that govmomi's error hides.
// It replaces govmomi's own, whose TLS dial ignores the context.
type transport struct {
	*http.Transport
	onCall func()
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.onCall()
	response, err := t.Transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if status := response.StatusCode; status != http.StatusOK && status != http.StatusInternalServerError {
		_ = response.Body.Close()
		return nil, statusError(status)
	}
	return response, nil
}

// service is one of vCenter's SOAP endpoints. It never repeats a call.
type service struct{ soap *soap.Client }

func newService(client *soap.Client, t transport) service {
	client.Transport, client.Timeout, client.UserAgent = t, callTimeout, "unmoor"
	return service{client}
}

func (s service) RoundTrip(ctx context.Context, request, response soap.HasFault) error {
	err := s.soap.RoundTrip(ctx, request, response)
	body := reflect.ValueOf(response).Elem()
	if err == nil && body.FieldByName("Res").IsNil() {
		// govmomi passes an envelope with nothing in it as a success.
		err = errors.New("the reply is empty")
	}
	if err != nil {
		return fmt.Errorf("%s: %w", strings.TrimSuffix(body.Type().Name(), "Body"), classify(err))
	}
	return nil
}

// classify marks the errors that only a person can cure.
func classify(err error) error {
	var (
		status    statusError
		untrusted *tls.CertificateVerificationError
		denied    *types.NoPermission
	)
	switch {
	case fault.Is(err, &types.NotAuthenticated{}):
		return errLoggedOut
	case fault.Is(err, &types.InvalidLogin{}):
		return errRejected
	case errors.As(err, &status) && (status == http.StatusUnauthorized || status == http.StatusForbidden):
		return fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	case errors.As(err, &untrusted):
		return fmt.Errorf("%w: %w; give vCenter's CA or thumbprint in GOVC_TLS_CA_CERTS or GOVC_TLS_KNOWN_HOSTS, or as ca-file or thumbprint in csi-vsphere.conf",
			providers.ErrCredentials, err)
	}
	if _, ok := fault.As(err, &denied); ok {
		// vSphere 8 has deprecated the first field for the second.
		lacking := []string{denied.PrivilegeId}
		for _, entity := range denied.MissingPrivileges {
			lacking = append(lacking, entity.PrivilegeIds...)
		}
		lacking = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(lacking))), func(id string) bool { return id == "" })
		return fmt.Errorf("%w: the vCenter user lacks the privilege %q", providers.ErrCredentials, strings.Join(lacking, ", "))
	}
	return err
}

// faultError turns a fault inside a successful reply into an error.
func faultError(f *types.LocalizedMethodFault) error {
	if f.Fault == nil {
		return fmt.Errorf("fault %q", f.LocalizedMessage)
	}
	err := soap.WrapVimFault(f.Fault)
	if classed := classify(err); errors.Is(classed, providers.ErrCredentials) {
		return classed
	}
	return fmt.Errorf("%w %q", err, f.LocalizedMessage)
}
