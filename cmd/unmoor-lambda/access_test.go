package main_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab/awslambda"
)

func (w world) kubeconfig(token string) string {
	w.t.Helper()
	config := w.Plane.Config()
	config.BearerToken = token
	content, err := os.ReadFile(w.Kubeconfig(config))
	w.Must(err)
	return string(content)
}

func (f function) seesTheCluster() {
	f.t.Helper()
	if a := f.handles(awslambda.Scheduled()); a.Checked.Nodes == 0 {
		f.t.Errorf("checked %+v", a.Checked)
	}
}

func TestWarmFunctionSignsANewEKSToken(t *testing.T) {
	w := newWorld(t)
	f := w.launchForEKS()
	f.seesTheCluster()
	w.eks.ExpireTokens()
	f.seesTheCluster()
}

func TestWarmFunctionReusesItsConnectionsToAWS(t *testing.T) {
	w := newWorld(t)
	w.addDatabase("db")
	env := append(w.aws.Front.Env(), awslambda.StartSecret(t, w.kubeconfig(w.Plane.Config().BearerToken)).Env()...)
	var connections atomic.Int32
	for i, variable := range env {
		if name, endpoint, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_ENDPOINT_URL") {
			target, err := url.Parse(endpoint)
			w.Must(err)
			counter := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
			counter.Config.ConnState = func(_ net.Conn, state http.ConnState) {
				if state == http.StateNew {
					connections.Add(1)
				}
			}
			counter.Start()
			t.Cleanup(counter.Close)
			env[i] = name + "=" + counter.URL
		}
	}
	const invocations = 20
	f := w.launch(env...)
	for range invocations {
		f.seesTheCluster()
	}
	if n := connections.Load(); n == 0 || n >= invocations {
		t.Errorf("%d connections for %d invocations", n, invocations)
	}
}

func TestWrongVariablesAreNamedAndNotRetried(t *testing.T) {
	w := newWorld(t)
	for variable, cause := range map[string]string{
		"UNMOOR_EKS_CLUSTER=":            "set either",
		"UNMOOR_KUBECONFIG_SECRET=other": "set either",
		"UNMOOR_EKS_ENDPOINT=127.0.0.1":  "UNMOOR_EKS_ENDPOINT",
		"UNMOOR_EKS_CA=-----BEGIN":       "UNMOOR_EKS_CA",
		"UNMOOR_DRY_RUN=perhaps":         "UNMOOR_DRY_RUN",
		"UNMOOR_EKS_CLUSTER=another":     "Unauthorized",
		"AWS_SECRET_ACCESS_KEY=another":  "Unauthorized",
	} {
		f := w.launchForEKS(variable)
		f.givesUp(awslambda.Scheduled(), cause)
		if f.alarms() != 1 {
			t.Errorf("%s: %d alarms", variable, f.alarms())
		}
	}
}

func TestAPIServerThatIsAwayIsWorthARetry(t *testing.T) {
	w := newWorld(t)
	// A load balancer with nothing behind it drops each connection.
	away := httptest.NewUnstartedServer(nil)
	away.Config.ConnState = func(conn net.Conn, _ http.ConnState) { _ = conn.Close() }
	away.Config.ErrorLog = log.New(io.Discard, "", 0)
	away.StartTLS()
	defer away.Close()
	w.launchForEKS("UNMOOR_EKS_ENDPOINT=" + away.URL).asksForRetry(awslambda.Scheduled())
}

func TestKubeconfigFromSecretsManager(t *testing.T) {
	w := newWorld(t)
	node, db := w.addDatabase("db")
	node.Destroy()
	node.Backdate(time.Minute)
	event, token := w.event(node, "terminated"), w.Plane.Config().BearerToken
	good := w.kubeconfig(token)
	secret := awslambda.StartSecret(t, w.kubeconfig("revoked"))
	f := w.launch(secret.Env()...)
	f.givesUp(event, "Unauthorized")

	const plugin = "exec: {apiVersion: client.authentication.k8s.io/v1, command: aws, interactiveMode: Never}"
	for content, cause := range map[string]string{
		base64.StdEncoding.EncodeToString([]byte(good)):      "not a kubeconfig",
		fmt.Sprintf(`{"kubeconfig":%q}`, good):               "not a kubeconfig",
		good + "\t[":                                         "not a kubeconfig",
		strings.Replace(good, "current-context: lab", "", 1): "not a complete kubeconfig",
		strings.Replace(good, "token: ", "tokenFile: ", 1):   "names no file",
		strings.Replace(good, "token: "+token, plugin, 1):    "credential plugin",
	} {
		secret.Set(content)
		f.givesUp(event, cause)
	}
	secret.Fail(http.StatusBadRequest, "AccessDeniedException")
	f.givesUp(event, "AccessDeniedException")
	secret.Fail(http.StatusInternalServerError, "InternalServiceError")
	f.asksForRetry(event)
	w.wantNoWrite()

	secret.Set(good)
	f.handles(event)
	db.WaitMovedFrom(node)

	secret.Set("\ufeff" + strings.ReplaceAll(good, "\n", "\r\n"))
	f.seesTheCluster()
	secret.SetBinary([]byte(w.kubeconfig(token + "\n")))
	f.seesTheCluster()
	if strings.Contains(f.wholeLog(), token) {
		t.Error("the token is in the log")
	}
}
