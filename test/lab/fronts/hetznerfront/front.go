// Package hetznerfront serves the lab's cloud model as the Hetzner Cloud API.
package hetznerfront

import (
	"net/http"
	"strconv"

	"github.com/hetznercloud/hcloud-go/v2/hcloud/schema"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/hetzner"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/jsonfront"
)

// Token is the only token that the front accepts.
const Token = "labHetznerToken0labHetznerToken0labHetznerToken0labHetznerToken0"

// Front is a running API.
type Front struct {
	account jsonfront.Account
	server  *jsonfront.Server
}

var _ cloud.Front = (*Front)(nil)

// Start serves the model on loopback.
func Start(model *cloud.Model) (*Front, error) {
	f := &Front{account: jsonfront.Account{Model: model}}
	model.SetLocksMachine(true)
	f.server = jsonfront.Start(model, jsonfront.API{Token: Token, Error: errorBody, Header: f.rateLimitHeaders, Routes: map[string]jsonfront.Handler{
		"GET /v1/servers":                        f.listServers,
		"GET /v1/servers/{id}":                   f.getServer,
		"GET /v1/servers/{id}/actions":           f.listServerActions,
		"POST /v1/servers/{id}/actions/poweroff": f.power(model.PowerOff),
		"POST /v1/servers/{id}/actions/poweron":  f.power(model.PowerOn),
		"GET /v1/volumes":                        f.listVolumes,
		"GET /v1/volumes/{id}":                   f.getVolume,
		"GET /v1/volumes/actions":                f.listActions,
		"GET /v1/volumes/actions/{id}":           f.getAction,
		"POST /v1/volumes/{id}/actions/detach":   f.detach,
	}})
	return f, nil
}

func (f *Front) rateLimitHeaders(header http.Header) {
	left, limit := f.account.Model.Allowance()
	if limit == 0 {
		left, limit = 3599, 3600
	}
	header.Set("RateLimit-Limit", strconv.Itoa(limit))
	header.Set("RateLimit-Remaining", strconv.Itoa(left))
}

// Endpoint is the API's address.
func (f *Front) Endpoint() string { return f.server.URL + "/v1" }

// ProviderID implements cloud.Front.
func (f *Front) ProviderID(machine cloud.Machine) string { return "hcloud://" + f.NodeID(machine) }

// NodeID implements cloud.Front.
func (*Front) NodeID(machine cloud.Machine) string { return strconv.FormatInt(machine.Num, 10) }

// VolumeHandle implements cloud.Front.
func (*Front) VolumeHandle(disk cloud.Disk) string { return strconv.FormatInt(disk.Num, 10) }

// Provider implements cloud.Front.
func (f *Front) Provider() providers.Provider {
	return hetzner.New(hetzner.Config{Token: Token, Endpoint: f.Endpoint()})
}

// Env implements cloud.Front.
func (f *Front) Env() []string {
	return []string{"HCLOUD_TOKEN=" + Token, "HCLOUD_ENDPOINT=" + f.Endpoint()}
}

// Close implements cloud.Front.
func (f *Front) Close() { f.server.Close() }

var apiErrors = map[int]schema.Error{
	http.StatusUnauthorized:        {Code: "unauthorized", Message: "unable to authenticate"},
	http.StatusForbidden:           {Code: "forbidden", Message: "insufficient permissions for this request"},
	http.StatusNotFound:            {Code: "not_found", Message: "resource not found"},
	http.StatusUnprocessableEntity: {Code: "invalid_input", Message: "volume is not attached to a server"},
	http.StatusLocked:              {Code: "locked", Message: "cannot perform operation because server is locked"},
	http.StatusTooManyRequests:     {Code: "rate_limit_exceeded", Message: "limit of 3600 requests per hour reached"},
	http.StatusServiceUnavailable:  {Code: "unavailable", Message: "the service is unavailable"},
}

func errorBody(status int) any { return schema.ErrorResponse{Error: apiErrors[status]} }

func fail(status int) (int, any) { return status, errorBody(status) }

func page[T, Out any](r *http.Request, key string, all []T, render func(T) Out) (int, any) {
	query := r.URL.Query()
	number, size := jsonfront.Number(query, "page", 1), min(jsonfront.Number(query, "per_page", 25), 50)
	items, pages := jsonfront.Page(all, number, size, render)
	paging := schema.MetaPagination{Page: number, PerPage: size, PreviousPage: number - 1, LastPage: pages, TotalEntries: len(all)}
	if number < pages {
		paging.NextPage = number + 1
	}
	return http.StatusOK, map[string]any{key: items, "meta": schema.Meta{Pagination: &paging}}
}
