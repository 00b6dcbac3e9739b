package azurefront

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

type object = map[string]any

// signature stands for the parameters with which Azure signs the link to an operation.
const signature = "Signed-By_Azure"

type reply struct {
	status int
	body   any
	// operation, if set, is the name of the operation to poll.
	operation string
}

type handler func(*http.Request) reply

func ok(body any) reply { return reply{status: http.StatusOK, body: body} }

func refuse(status int, code, message string) reply {
	return reply{status: status, body: object{"error": object{"code": code, "message": message}}}
}

var failures = map[cloud.Failure]reply{
	cloud.Unauthorized: refuse(http.StatusUnauthorized, "InvalidAuthenticationToken", "The access token is invalid."),
	cloud.Forbidden:    refuse(http.StatusForbidden, "AuthorizationFailed", "The client does not have authorization to perform this action."),
	cloud.RateLimited:  refuse(http.StatusTooManyRequests, "OperationNotAllowed", "Too many requests have been received."),
	cloud.ServerError:  refuse(http.StatusServiceUnavailable, "ServiceUnavailable", "The service is unavailable."),
}

// The names of the model's calls that tests tell apart.
const (
	GetVM   = "get VM"
	ListVMs = "list VMs"
)

func (f *Front) routes() http.Handler {
	const (
		subscription = "/subscriptions/{subscription}/providers/microsoft.compute/"
		group        = "/subscriptions/{subscription}/resourcegroups/{group}/providers/microsoft.compute/"
		permissions  = "/providers/microsoft.authorization/permissions"
	)
	mux := http.NewServeMux()
	add := func(pattern, name string, answer handler) { mux.Handle(pattern, f.route(name, answer)) }
	// A PUT of a whole VM has no route, so a test that sends one fails.
	add("/", "unknown route", func(*http.Request) reply {
		return refuse(http.StatusBadRequest, "InvalidResourceType", "The front has no such route.")
	})
	for _, vms := range []string{group + "virtualmachines", group + "virtualmachinescalesets/{set}/virtualmachines"} {
		add("GET "+vms, ListVMs, f.listVMs)
		add("GET "+vms+"/{vm}", GetVM, f.onVM(f.getVM))
		add("POST "+vms+"/{vm}/attachdetachdatadisks", "detach", f.onVM(f.detach))
		add("POST "+vms+"/{vm}/poweroff", "power off", f.onVM(f.powerOff))
		add("POST "+vms+"/{vm}/start", "start", f.onVM(f.powerOn))
	}
	add("GET "+subscription+"virtualmachines", "list power states", f.listStatuses)
	add("GET "+subscription+"locations/{location}/operations/{operation}", "get operation", f.getOperation)
	add("GET "+group+"virtualmachinescalesets", "list scale sets", f.listScaleSets)
	add("GET "+group+"disks", "list disks", f.listDisks)
	add("GET "+group+"disks/{disk}", "get disk", f.getDisk)
	add("GET "+group+"virtualmachines/{vm}"+permissions, "list permissions", f.listPermissions)
	add("GET "+group+"virtualmachinescalesets/{set}"+permissions, "list permissions", f.listPermissions)
	mux.HandleFunc("GET /"+Tenant+"/v2.0/.well-known/openid-configuration", f.describeTenant)
	mux.HandleFunc("POST /"+Tenant+"/oauth2/v2.0/token", issueToken)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path, r.URL.RawPath = strings.ToLower(r.URL.Path), ""
		mux.ServeHTTP(w, r)
	})
}

func (f *Front) route(name string, answer handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The server notices that a caller has left only once the body is read.
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		failure := f.model.Admit(r.Context(), name, r.Method != http.MethodGet)
		if failure == cloud.NoFailure && r.Header.Get("Authorization") != "Bearer "+AccessToken {
			failure = cloud.Unauthorized
		}
		switch failure {
		case cloud.NoFailure:
			f.write(w, r, f.inAccount(r, answer))
		case cloud.Hang:
			panic(http.ErrAbortHandler)
		case cloud.EmptyBody:
			w.Header().Set("Content-Type", "application/json")
		case cloud.HTMLPage:
			proxyPage(w, r, http.StatusNotFound)
		case cloud.LostReply:
			f.inAccount(r, answer)
			proxyPage(w, r, http.StatusGatewayTimeout)
		default:
			f.write(w, r, failures[failure])
		}
	}
}

func (f *Front) inAccount(r *http.Request, answer handler) reply {
	switch subscription, group := r.PathValue("subscription"), r.PathValue("group"); {
	case r.URL.Query().Get("api-version") == "":
		return refuse(http.StatusBadRequest, "MissingApiVersionParameter", "The api-version query parameter is required.")
	case subscription != "" && subscription != Subscription:
		return refuse(http.StatusNotFound, "SubscriptionNotFound", "The subscription could not be found.")
	case group != "" && !strings.EqualFold(group, Group):
		return refuse(http.StatusNotFound, "ResourceGroupNotFound", "Resource group '"+group+"' could not be found.")
	}
	return answer(r)
}

func (f *Front) write(w http.ResponseWriter, r *http.Request, reply reply) {
	switch reply.status {
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer authorization_uri="`+f.server.URL+"/"+Tenant+`", error="invalid_token"`)
	}
	if reply.operation != "" {
		w.Header().Set("Azure-AsyncOperation", f.server.URL+"/subscriptions/"+Subscription+"/providers/Microsoft.Compute/locations/"+Location+
			"/operations/"+reply.operation+"?api-version="+r.URL.Query().Get("api-version")+"&s="+signature)
	}
	writeJSON(w, reply.status, reply.body)
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	if body == nil {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// proxyPage quotes the request's headers, as some proxies do.
func proxyPage(w http.ResponseWriter, r *http.Request, status int) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<html><pre>")
	_ = r.Header.Write(w)
	_, _ = io.WriteString(w, "</pre></html>")
}
