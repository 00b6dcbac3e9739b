// Package linodefront serves the lab's cloud model as the Linode API.
package linodefront

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/linode/linodego"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/linode"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/jsonfront"
)

// Token is the only token that the front accepts.
const Token = "1ab11ab21ab31ab41ab51ab61ab71ab81ab11ab21ab31ab41ab51ab61ab71ab8"

// Front is a running API.
type Front struct {
	account jsonfront.Account
	server  *jsonfront.Server
	user    atomic.Pointer[User]
}

var _ cloud.Front = (*Front)(nil)

// Start serves the model on loopback, to an unrestricted user with every scope.
func Start(model *cloud.Model) (*Front, error) {
	f := &Front{account: jsonfront.Account{Model: model}}
	f.SetUser(User{})
	model.SetLocksMachine(true)
	f.server = jsonfront.Start(model, jsonfront.API{
		Token:  Token,
		Error:  func(status int) any { return errorBody(reasons[status]) },
		Header: func(header http.Header) { header.Set("X-OAuth-Scopes", f.user.Load().scopeHeader()) },
		Routes: map[string]jsonfront.Handler{
			"GET /v4/linode/instances":                f.scoped(f.listInstances, "linodes:read_only"),
			"GET /v4/linode/instances/{id}":           f.scoped(f.getInstance, "linodes:read_only"),
			"GET /v4/linode/instances/{id}/configs":   f.scoped(f.listConfigs, "linodes:read_only"),
			"GET /v4/linode/instances/{id}/volumes":   f.scoped(f.listInstanceVolumes, "linodes:read_only"),
			"POST /v4/linode/instances/{id}/shutdown": f.scoped(f.power(model.PowerOff), "linodes:read_write"),
			"POST /v4/linode/instances/{id}/boot":     f.scoped(f.power(model.PowerOn), "linodes:read_write"),
			"GET /v4/volumes":                         f.scoped(f.listVolumes, "volumes:read_only"),
			"GET /v4/volumes/{id}":                    f.scoped(f.getVolume, "volumes:read_only"),
			"POST /v4/volumes/{id}/detach":            f.scoped(f.detach, "volumes:read_write", "linodes:read_write"),
			"GET /v4/account/events":                  f.scoped(f.listEvents, "events:read_only"),
			"GET /v4/profile/grants":                  f.grants,
		},
	})
	return f, nil
}

// Endpoint is the API's address, without the version.
func (f *Front) Endpoint() string { return f.server.URL }

// ProviderID implements cloud.Front.
func (f *Front) ProviderID(machine cloud.Machine) string { return "linode://" + f.NodeID(machine) }

// NodeID implements cloud.Front.
func (*Front) NodeID(machine cloud.Machine) string { return strconv.FormatInt(machine.Num, 10) }

// VolumeHandle implements cloud.Front.
func (*Front) VolumeHandle(disk cloud.Disk) string {
	return fmt.Sprintf("%d-%s", disk.Num, label(disk))
}

// Provider implements cloud.Front.
func (f *Front) Provider() providers.Provider {
	return linode.New(linode.Config{Token: Token, Endpoint: f.Endpoint()})
}

// Env implements cloud.Front.
func (f *Front) Env() []string {
	return []string{"LINODE_TOKEN=" + Token, "LINODE_URL=" + f.Endpoint()}
}

// Close implements cloud.Front.
func (f *Front) Close() { f.server.Close() }

var reasons = map[int]string{
	http.StatusUnauthorized:       "Invalid Token",
	http.StatusForbidden:          "Unauthorized",
	http.StatusNotFound:           "Not found",
	http.StatusTooManyRequests:    "Too many requests",
	http.StatusServiceUnavailable: "Service unavailable",
}

func errorBody(reason string) any {
	return linodego.APIError{Errors: []linodego.APIErrorReason{{Reason: reason}}}
}

// queued answers a request for a job, which the model has accepted or refused.
func queued(err error) (int, any) {
	switch {
	case err == nil:
		return http.StatusOK, struct{}{}
	case errors.Is(err, cloud.ErrLocked):
		return http.StatusBadRequest, errorBody("Linode busy.")
	}
	return http.StatusBadRequest, errorBody(err.Error())
}

// timestamp is in UTC, and does not say so.
func timestamp(at time.Time) string { return at.UTC().Format("2006-01-02T15:04:05") }

func fail(status int) (int, any) { return status, errorBody(reasons[status]) }

func page[T, Out any](r *http.Request, all []T, render func(T) Out) (int, any) {
	number, size := jsonfront.Number(r.URL.Query(), "page", 1), jsonfront.Number(r.URL.Query(), "page_size", 100)
	if size < 25 || size > 500 {
		return http.StatusBadRequest, errorBody("page_size must be 25-500")
	}
	items, pages := jsonfront.Page(all, number, size, render)
	return http.StatusOK, map[string]any{"data": items, "page": number, "pages": pages, "results": len(all)}
}
