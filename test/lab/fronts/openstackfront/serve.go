package openstackfront

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/jsonfront"
)

type object = map[string]any

// call is a request, with its body read.
type call struct {
	*http.Request
	body []byte
	// replyHeader is that of the reply.
	replyHeader http.Header
}

// minor is the second number of the microversion that was asked for.
func (c call) minor() (minor int) {
	_, version, _ := strings.Cut(c.Header.Get("OpenStack-API-Version"), ".")
	_, _ = fmt.Sscan(version, &minor)
	return minor
}

type handler func(call) (status int, body any)

const (
	loginRoute  = "POST /identity/v3/auth/tokens"
	computePath = "/compute/v2.1"
	volumePath  = "/volume/v3/" + ProjectID
)

func (f *Front) serve() {
	const server = computePath + "/servers/{id}"
	mux := http.NewServeMux()
	for pattern, answer := range map[string]handler{
		loginRoute:                                             f.login,
		"GET " + computePath + "/servers/detail":               f.listServers,
		"GET " + server:                                        f.onServer(f.getServer),
		"GET " + server + "/os-volume_attachments":             f.onServer(f.listServerVolumes),
		"DELETE " + server + "/os-volume_attachments/{volume}": f.onServer(f.detach),
		"POST " + server + "/action":                           f.onServer(f.power),
		"GET " + server + "/os-instance-actions":               f.onHistory(listActions),
		"GET " + server + "/os-instance-actions/{request}":     f.onHistory(getAction),
		"GET " + volumePath + "/volumes/detail":                f.listVolumes,
		"GET " + volumePath + "/volumes/{id}":                  f.getVolume,
		"GET " + volumePath + "/attachments":                   f.listAttachments,
		"DELETE " + volumePath + "/attachments/{id}":           f.deleteAttachment,
	} {
		mux.Handle(pattern, f.route(pattern, answer))
	}
	ctx, stop := context.WithCancel(context.Background())
	f.server, f.stop = httptest.NewUnstartedServer(mux), stop
	f.server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	f.server.Start()
}

func (f *Front) route(name string, answer handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c := call{Request: r, replyHeader: w.Header()}
		c.body, _ = io.ReadAll(r.Body)
		write := r.Method != http.MethodGet && name != loginRoute
		if act := f.beforeWrite.Load(); write && act != nil {
			(*act)()
		}
		var status int
		var body any
		switch f.model.Admit(r.Context(), name, write) {
		case cloud.NoFailure:
			status, body = f.answer(c, name, write, answer)
		case cloud.Unauthorized:
			status, body = unauthorized()
		case cloud.Forbidden:
			status, body = forbidden()
		case cloud.RateLimited:
			w.Header().Set("Retry-After", "1")
			status, body = fail(http.StatusTooManyRequests, "This request was rate-limited.")
		case cloud.ServerError:
			status, body = fail(http.StatusServiceUnavailable, "The service is unavailable.")
		case cloud.Hang:
			panic(http.ErrAbortHandler)
		case cloud.EmptyBody:
			status = http.StatusOK
		case cloud.HTMLPage:
			proxyPage(w, c, http.StatusNotFound)
			return
		case cloud.LostReply:
			f.answer(c, name, write, answer)
			proxyPage(w, c, http.StatusGatewayTimeout)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		if body != nil {
			_ = json.NewEncoder(w).Encode(body)
		}
	}
}

func (f *Front) answer(c call, name string, write bool, answer handler) (int, any) {
	defer f.lock()()
	switch {
	case name != loginRoute && !f.tokens[c.Header.Get("X-Auth-Token")]:
		return unauthorized()
	case write && f.readOnly:
		return forbidden()
	}
	return answer(c)
}

func (f *Front) lock() (unlock func()) {
	f.mu.Lock()
	return f.mu.Unlock
}

// proxyPage quotes the request, as some proxies do.
func proxyPage(w http.ResponseWriter, c call, status int) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<html><h1>%s</h1><pre>%v\n%s</pre></html>", http.StatusText(status), c.Header, c.body)
}

var faultNames = map[int]string{
	http.StatusBadRequest: "badRequest", http.StatusForbidden: "forbidden", http.StatusNotFound: "itemNotFound",
	http.StatusConflict: "conflictingRequest", http.StatusTooManyRequests: "overLimit",
	http.StatusInternalServerError: "computeFault", http.StatusServiceUnavailable: "serviceUnavailable",
}

func fail(status int, format string, args ...any) (int, any) {
	return status, object{faultNames[status]: object{"code": status, "message": fmt.Sprintf(format, args...)}}
}

func forbidden() (int, any) { return fail(http.StatusForbidden, "Policy does not allow this.") }

// unauthorized is Keystone's, whichever service was called.
func unauthorized() (int, any) {
	return http.StatusUnauthorized, object{"error": object{"code": http.StatusUnauthorized, "title": "Unauthorized", "message": "The request you have made requires authentication."}}
}

// page lists newest first. A full page links to the next, under an address that only
// the service itself can reach, as one behind a proxy may.
func page[T any](c call, collection string, all []T, marker int64, num func(T) int64, render func(T) object) (int, any) {
	const maxLimit = 1000
	limit := min(jsonfront.Number(c.URL.Query(), "limit", maxLimit), maxLimit)
	items := []object{}
	for _, item := range slices.Backward(all) {
		if len(items) < limit && (marker == 0 || num(item) < marker) {
			items = append(items, render(item))
		}
	}
	body := object{collection: items}
	if len(items) == limit {
		body[collection+"_links"] = []object{{"rel": "next", "href": fmt.Sprintf("http://127.0.0.1:1/%s/detail?marker=%s", collection, items[limit-1]["id"])}}
	}
	return http.StatusOK, body
}
