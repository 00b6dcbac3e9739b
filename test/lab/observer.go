package lab

import (
	"bytes"
	"crypto/tls"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
)

// Write is one attempt by the product to change the cluster.
type Write struct {
	At time.Time
	// Verb is create, update, patch or delete.
	Verb                                   string
	Resource, Subresource, Namespace, Name string
	// Body is as sent: JSON or protobuf.
	Body []byte
	// Status is the API server's HTTP status.
	Status int
}

// String gives, for example, "patch pods/status default/db-0".
func (w Write) String() string {
	return w.Verb + " " + path.Join(w.Resource, w.Subresource) + " " + path.Join(w.Namespace, w.Name)
}

// Done reports whether the API server carried the write out.
func (w Write) Done() bool { return w.Status < http.StatusMultipleChoices }

// OnlyRecords reports whether the write is an Event, or one of the Leases in which
// the product keeps its election, its history and what it has told. No repair is.
func (w Write) OnlyRecords() bool {
	records := []string{"unmoor-leader", "unmoor-history", "unmoor-status", "unmoor-notified"}
	return w.Resource == "events" || w.Resource == "leases" && slices.Contains(records, w.Name)
}

// Observed returns a copy of config that goes through the lab's proxy, which
// records and audits each write. Give the product nothing else.
func (c *Cluster) Observed(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Host = c.observer.server.URL
	return config
}

// Kubeconfig saves Observed(config) and returns the path.
func (c *Cluster) Kubeconfig(config *rest.Config) string {
	c.t.Helper()
	file, err := c.Plane.WriteKubeconfig(c.Observed(config))
	c.Must(err)
	return file
}

// Writes returns the product's writes so far, refused ones too.
func (c *Cluster) Writes() []Write {
	c.observer.mu.Lock()
	defer c.observer.mu.Unlock()
	return slices.Clone(c.observer.writes)
}

// AfterWrite calls hook after each write and before the product hears the
// answer: the moment to start a machine, or to kill the product. Nil ends that.
// Concurrent writes call it concurrently.
func (c *Cluster) AfterWrite(hook func(Write)) {
	c.observer.mu.Lock()
	defer c.observer.mu.Unlock()
	c.observer.hook = hook
}

// observer is the proxy between the product and the API server.
type observer struct {
	cluster *Cluster
	server  *httptest.Server
	proxy   *httputil.ReverseProxy

	mu         sync.Mutex
	writes     []Write
	violations []string
	hook       func(Write)
	lists      []List
	fault      APIFault
}

func startObserver(c *Cluster) (*observer, error) {
	anonymous := rest.AnonymousClientConfig(c.Plane.Config())
	transport, err := rest.TransportFor(anonymous)
	if err != nil {
		return nil, err
	}
	target, err := url.Parse(anonymous.Host)
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0)
	o := &observer{cluster: c, proxy: &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(target) }, Transport: transport, ErrorLog: quiet,
		// An API server that is away drops the connection; it does not answer 502.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}}
	o.server = httptest.NewUnstartedServer(o)
	o.server.EnableHTTP2, o.server.Config.ErrorLog = true, quiet
	o.server.TLS = &tls.Config{Certificates: []tls.Certificate{c.Plane.Certificate}}
	o.server.StartTLS()
	return o, nil
}

func (o *observer) close() { _ = o.server.Config.Close() }

func (o *observer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !o.admit(w, r) {
		return
	}
	write, ok := parseWrite(r)
	if !ok {
		o.proxy.ServeHTTP(w, r)
		return
	}
	judge := o.cluster.audit(write)
	answer := httptest.NewRecorder()
	// The write is seen through even if the product dies, so that it is on record.
	o.proxy.ServeHTTP(answer, r.WithContext(o.cluster.ctx))
	write.Status = answer.Code
	violation := ""
	if write.Done() {
		violation = judge()
	}

	o.mu.Lock()
	o.writes = append(o.writes, write)
	if violation != "" {
		o.violations = append(o.violations, violation)
	}
	hook := o.hook
	o.mu.Unlock()
	if hook != nil {
		hook(write)
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}

var verbs = map[string]string{
	http.MethodPost: "create", http.MethodPut: "update", http.MethodPatch: "patch", http.MethodDelete: "delete",
}

// parseTarget reads /api/v1 or /apis/GROUP/VERSION, then
// [/namespaces/NAMESPACE]/RESOURCE[/NAME[/SUBRESOURCE]].
func parseTarget(r *http.Request) (target Write) {
	parts := strings.Split(strings.TrimPrefix(strings.Replace(r.URL.Path, "/api/", "/apis/core/", 1), "/"), "/")
	if len(parts) < 4 {
		return target
	}
	if parts = parts[3:]; len(parts) > 2 && parts[0] == "namespaces" {
		target.Namespace, parts = parts[1], parts[2:]
	}
	parts = append(parts, "", "")
	target.Resource, target.Name, target.Subresource = parts[0], parts[1], parts[2]
	return target
}

func parseWrite(r *http.Request) (Write, bool) {
	write := parseTarget(r)
	write.At, write.Verb = time.Now(), verbs[r.Method]
	// A review is a question, though it is posted.
	if write.Verb == "" || write.Resource == "" || r.URL.Query().Has("dryRun") || strings.HasSuffix(write.Resource, "reviews") {
		return Write{}, false
	}
	write.Body, _ = io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(write.Body))
	if write.Name == "" {
		if object, _, err := scheme.Codecs.UniversalDeserializer().Decode(write.Body, nil, nil); err == nil {
			write.Name, _ = meta.NewAccessor().Name(object)
		}
	}
	return write, true
}
