package gcpfront

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/test/lab/cloud"
)

const apiRoot = "/compute/v1/"

type object = map[string]any

// refusal is an error reply of the API.
type refusal struct {
	status  int
	reason  string
	message string
}

type handler func(*http.Request) (object, *refusal)

type route struct {
	method, path, name, permission string
	serve                          handler
}

func (f *Front) api() []route {
	return []route{
		{"GET", "zones/{zone}/instances/{name}", "instances.get", "instances.get", f.getInstance},
		{"GET", "aggregated/instances", "instances.aggregatedList", "instances.list", f.listInstances},
		{"POST", "zones/{zone}/instances/{name}/detachDisk", "instances.detachDisk", "instances.detachDisk", f.detachDisk},
		{"POST", "zones/{zone}/instances/{name}/stop", "instances.stop", "instances.stop", f.stopInstance},
		{"POST", "zones/{zone}/instances/{name}/start", "instances.start", "instances.start", f.startInstance},
		{"POST", "zones/{zone}/instances/{name}/testIamPermissions", "instances.testIamPermissions", "instances.list", f.testPermissions},
		{"GET", "zones/{zone}/disks/{name}", "disks.get", "disks.get", f.getDisk},
		{"GET", "regions/{region}/disks/{name}", "regionDisks.get", "disks.get", f.getDisk},
		{"GET", "aggregated/disks", "disks.aggregatedList", "disks.list", f.listDisks},
		{"GET", "zones/{zone}/operations", "zoneOperations.list", "zoneOperations.list", f.listOperations},
		{"POST", "zones/{zone}/operations/{name}/wait", "zoneOperations.wait", "zoneOperations.get", f.waitOperation},
	}
}

var (
	powerCalls = []string{"instances.start", "instances.stop"}
	writes     = append([]string{"instances.detachDisk"}, powerCalls...)
)

// Permissions returns what IAM must grant for every call but a stop and a start.
func Permissions() []string {
	var all []string
	for _, route := range new(Front).api() {
		if !slices.Contains(powerCalls, route.name) {
			all = append(all, "compute."+route.permission)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (f *Front) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /token", issueToken)
	mux.HandleFunc("GET /computeMetadata/v1/", f.serveMetadata)
	for _, route := range f.api() {
		mux.Handle(route.method+" "+apiRoot+"projects/{project}/"+route.path, f.admit(route.name, "compute."+route.permission, route.serve))
	}
	return mux
}

func (f *Front) admit(name, permission string, serve handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		failure := f.model.Admit(r.Context(), name, slices.Contains(writes, name))
		if failure != cloud.NoFailure && failure != cloud.LostReply {
			fail(w, failure, permission)
			return
		}
		var reply object
		refused := f.check(r, permission)
		if refused == nil {
			reply, refused = serve(r)
		}
		switch {
		case failure == cloud.LostReply:
			fail(w, failure, permission)
		case refused != nil:
			if refused.status == http.StatusNotFound {
				refused.message = cmp.Or(f.currentQuirks().NotFoundMessage, refused.message)
			}
			refused.write(w)
		default:
			writeJSON(w, http.StatusOK, selectFields(reply, r.FormValue("fields")))
		}
	}
}

func (f *Front) check(r *http.Request, permission string) *refusal {
	unreachable, denied := f.limits()
	switch project := r.PathValue("project"); {
	case r.Header.Get("Authorization") != "Bearer "+AccessToken:
		return unauthorized
	case project != Project && project != ProjectNumber:
		return notFound("projects/" + project)
	case slices.Contains(denied, permission):
		return forbidden(permission)
	case slices.Contains(unreachable, r.PathValue("zone")):
		return unavailable
	}
	return nil
}

var (
	unauthorized = &refusal{http.StatusUnauthorized, "authError", "Request had invalid authentication credentials."}
	unavailable  = &refusal{http.StatusServiceUnavailable, "backendError", "Internal error. Please try again."}
)

func forbidden(permission string) *refusal {
	return &refusal{http.StatusForbidden, "forbidden", fmt.Sprintf("Required '%s' permission for 'projects/%s'", permission, Project)}
}

func notFound(path string) *refusal {
	return &refusal{http.StatusNotFound, "notFound", fmt.Sprintf("The resource '%s' was not found", path)}
}

func requested(r *http.Request) string { return strings.TrimPrefix(r.URL.Path, apiRoot) }

func fail(w http.ResponseWriter, failure cloud.Failure, permission string) {
	switch failure {
	case cloud.Unauthorized:
		unauthorized.write(w)
	case cloud.Forbidden:
		forbidden(permission).write(w)
	case cloud.RateLimited:
		w.Header().Set("Retry-After", "1")
		(&refusal{http.StatusForbidden, "rateLimitExceeded", "Quota exceeded for quota metric 'Read requests'."}).write(w)
	case cloud.EmptyBody:
		w.WriteHeader(http.StatusOK)
	case cloud.HTMLPage:
		writePage(w, http.StatusNotFound)
	case cloud.LostReply:
		writePage(w, http.StatusGatewayTimeout)
	default:
		unavailable.write(w)
	}
}

func (r *refusal) write(w http.ResponseWriter) {
	causes := []object{{"domain": "global", "reason": r.reason, "message": r.message}}
	writeJSON(w, r.status, object{"error": object{"code": r.status, "message": r.message, "errors": causes}})
}

func writePage(w http.ResponseWriter, status int) {
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<html><body><h1>"+http.StatusText(status)+"</h1></body></html>")
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
