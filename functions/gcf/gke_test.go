package gcf_test

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
)

const (
	clusterName    = "projects/" + gcpfront.Project + "/locations/us-central1/clusters/prod"
	serviceAccount = "unmoor@" + gcpfront.Project + ".iam.gserviceaccount.com"
)

// gke plays, on loopback, what a Cloud Run function sees of Google: its metadata
// server, the GKE API, and a cluster endpoint that takes Google's tokens.
type gke struct {
	world    *world
	api      *httptest.Server
	endpoint *httptest.Server
	// apiStatus and endpointStatus, if set, are the answers to every request.
	apiStatus, endpointStatus atomic.Int32
	emailScope                atomic.Bool
}

func (w *world) onGKE() *gke {
	w.t.Helper()
	g := &gke{world: w}
	upstream := w.Observed(w.Plane.Config())
	transport, err := rest.TransportFor(upstream)
	w.Must(err)
	target, err := url.Parse(upstream.Host)
	w.Must(err)
	proxy := &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Header.Del("Authorization")
		// Without that scope, GKE knows only the account's number.
		r.Out.Header.Set("Impersonate-User", map[bool]string{true: serviceAccount, false: "104729183746501928374"}[g.emailScope.Load()])
	}}
	g.endpoint = httptest.NewTLSServer(signedIn(&g.endpointStatus, proxy))
	w.t.Cleanup(g.endpoint.Close)

	mux := http.NewServeMux()
	mux.HandleFunc("GET /computeMetadata/v1/project/project-id", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, gcpfront.Project)
	})
	mux.HandleFunc("GET /computeMetadata/v1/instance/service-accounts/default/token", func(w http.ResponseWriter, r *http.Request) {
		g.emailScope.Store(strings.Contains(r.FormValue("scopes"), "/auth/userinfo.email"))
		_, _ = w.Write(toJSON(object{"access_token": gcpfront.AccessToken, "token_type": "Bearer", "expires_in": 3599}))
	})
	mux.Handle("GET /v1/"+clusterName, signedIn(&g.apiStatus, http.HandlerFunc(g.describe)))
	g.api = httptest.NewServer(mux)
	w.t.Cleanup(g.api.Close)
	return g
}

func signedIn(failure *atomic.Int32, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		status := int(failure.Load())
		if r.Header.Get("Authorization") != "Bearer "+gcpfront.AccessToken {
			status = http.StatusUnauthorized
		}
		if status == 0 {
			next.ServeHTTP(w, r)
			return
		}
		w.WriteHeader(status)
		_, _ = w.Write(toJSON(object{"error": object{"code": status, "message": http.StatusText(status)}}))
	}
}

func (g *gke) describe(w http.ResponseWriter, _ *http.Request) {
	_, _ = w.Write(toJSON(object{
		"endpoint":   g.endpoint.Listener.Addr().String(),
		"masterAuth": object{"clusterCaCertificate": pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: g.endpoint.Certificate().Raw})},
	}))
}

// env takes the lab's kubeconfig and key away.
func (g *gke) env() []string {
	return []string{
		"KUBECONFIG=", "GOOGLE_APPLICATION_CREDENTIALS=", "GCE_METADATA_HOST=" + g.api.Listener.Addr().String(),
		"UNMOOR_GKE_CLUSTER=" + clusterName, "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER=" + g.api.URL + "/",
	}
}

func (g *gke) grantRBAC() {
	w := g.world
	w.t.Helper()
	bindings := w.Client.RbacV1().ClusterRoleBindings()
	_, err := bindings.Create(w.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "unmoor"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: serviceAccount}},
	}, metav1.CreateOptions{})
	w.Must(err)
	w.t.Cleanup(func() { w.Must(bindings.Delete(w.Context(), "unmoor", metav1.DeleteOptions{})) })
	account := kubernetes.NewForConfigOrDie(w.Plane.UserConfig(serviceAccount))
	w.WaitFor("the binding to take effect", func() bool {
		_, err := account.CoreV1().Nodes().List(w.Context(), metav1.ListOptions{})
		return err == nil
	})
}

func TestGKEByTheFunctionsOwnIdentity(t *testing.T) {
	w := newWorld(t)
	g := w.onGKE()
	f := w.start(g.env()...)
	event := viaSink(logged(deleted, "node-a"))

	g.apiStatus.Store(http.StatusForbidden)
	f.dropped(event, "container.clusters.get")
	g.apiStatus.Store(http.StatusNotFound)
	f.dropped(event, "Not Found")
	g.apiStatus.Store(http.StatusTooManyRequests)
	f.leftToSweeps(sweepOf(time.Now()))
	g.apiStatus.Store(0)
	f.dropped(event, serviceAccount)

	g.grantRBAC()
	w.kill((*lab.Node).Destroy)
	g.endpointStatus.Store(http.StatusServiceUnavailable)
	f.leftToSweeps(sweepOf(time.Now()))
	w.wantNoWrite()

	g.endpointStatus.Store(0)
	f.handled(event)
	w.db.WaitMovedFrom(w.node)
	if strings.Contains(f.Stderr(), gcpfront.AccessToken) {
		t.Error("the log has the access token")
	}
}

func TestAWrongSetUpIsNamedAndNotRetried(t *testing.T) {
	w := newWorld(t)
	const secret = "token: s3cret"
	broken := filepath.Join(t.TempDir(), "kubeconfig")
	w.Must(os.WriteFile(broken, []byte("users: [\n"+secret), 0o600))
	for cause, env := range map[string][]string{
		"set either":           {"KUBECONFIG="},
		"not projects/PROJECT": {"KUBECONFIG=", "UNMOOR_GKE_CLUSTER=prod"},
		"no such file":         {"KUBECONFIG=" + broken + ".absent"},
		"is not a kubeconfig":  {"KUBECONFIG=" + broken},
		"not its content":      {"KUBECONFIG=kind: Config\n" + secret},
		"UNMOOR_DRY_RUN":       {"UNMOOR_DRY_RUN=perhaps"},
	} {
		f := w.start(env...)
		f.dropped(sweepOf(time.Now()), cause)
		if strings.Contains(f.Stderr(), "s3cret") {
			t.Errorf("the log quotes the kubeconfig: %s", f.Stderr())
		}
	}
}
