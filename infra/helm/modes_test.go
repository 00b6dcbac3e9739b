package helm_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/app/natsbus/bustest"
	"github.com/unmoor/unmoor/internal/app/rbac"
	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/scenarios"
)

// breakAll strands a volume in each of the main ways. It labels two other nodes
// for onSafeNodes, since a pod on a dead node would never run.
func (r release) breakAll() []*scenarios.World {
	r.t.Helper()
	r.addSecret("hcloud", map[string]string{"token": hetznerfront.Token + "\n"})
	worlds := scenarios.BreakAll(r.t, r.AddCloud(lab.Serve(hetznerfront.Start)))
	for _, name := range []string{"hetzner-bystander-0", "hetzner-bystander-1"} {
		r.run("kubectl", "label", "node", name, "pool=system")
	}
	return worlds
}

const onSafeNodes = "nodeSelector.pool=system"

func waitRecovered(worlds []*scenarios.World) {
	for _, w := range worlds {
		w.WaitRecovered()
	}
}

// watchDryRun runs the pods until one has planned a repair.
func (r release) watchDryRun(pods ...*corev1.Pod) {
	r.t.Helper()
	var children []*lab.Child
	for _, pod := range pods {
		children = append(children, r.start(pod))
	}
	r.WaitFor("a repair to be planned", func() bool { return strings.Contains(children[0].Stderr(), `"planned":`) })
	for _, child := range children {
		child.Kill()
	}
	r.wantNothingRefused(children...)
	if len(r.Writes())+len(r.Clouds()[0].Detaches()) > 0 {
		r.t.Fatalf("the dry run tried to write:\n%s", r.Describe())
	}
}

func (r release) startReplicas(verb string) []*lab.Child {
	r.t.Helper()
	pods := r.waitForPods(verb, 2)
	if pods[0].Spec.NodeName == pods[1].Spec.NodeName {
		r.t.Errorf("both replicas of %s are on %s", verb, pods[0].Spec.NodeName)
	}
	return []*lab.Child{r.start(pods[0]), r.start(pods[1])}
}

// TestModeRun follows the manual, from the dry run to the uninstall.
func TestModeRun(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	r.namespace = metav1.NamespaceSystem
	worlds := r.breakAll()
	var notified atomic.Bool
	chat := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		if body, _ := io.ReadAll(request.Body); strings.Contains(string(body), `"text":"prod`) && request.Header.Get("Authorization") == "Bearer token" {
			notified.Store(true)
		}
	}))
	t.Cleanup(chat.Close)
	r.addSecret("chat", map[string]string{"url": chat.URL, "auth": "Bearer token"})

	r.install(hetzner, onSafeNodes, "dryRun=true,webhook.secret=chat,webhook.authorizationKey=auth,webhook.prefix=prod")
	r.watchDryRun(r.waitForPods("run", 1)...)
	r.exec(2, "ON, in pod kube-system/unmoor-", r.waitForPods("run", 1)[0], "status")
	notified.Store(false)
	r.endDryRun()
	replicas := r.startReplicas("run")
	waitRecovered(worlds)
	r.WaitFor("the webhook", notified.Load)
	r.wantNothingRefused(replicas...)

	pod := r.waitForPods("run", 2)[0]
	if out := r.Launch(r.command(pod, "doctor", "--test-webhook")).Finish().Stdout(); !strings.Contains(out, "took a test message") {
		t.Errorf("the doctor sent no test:\n%s", out)
	}
	r.exec(0, "paused by system:serviceaccount:kube-system:unmoor", pod, "pause")
	r.exec(2, "Repairs are paused", pod, "status")
	r.exec(0, "Repairs are on", pod, "resume")
	r.exec(0, "Protected.", pod, "status")

	if len(r.leftovers()) == 0 {
		t.Fatal("there is nothing for the uninstall to leave behind")
	}
	r.uninstall()
	r.waitForPods("run", 0)
	for _, replica := range replicas {
		replica.Kill()
	}
	// A detach's claim cannot be removed until it has run out.
	r.WaitFor("cleanup to leave nothing", func() bool { return r.Run("cleanup").ExitCode() == 0 && len(r.leftovers()) == 0 })
}

// exec runs the command as `kubectl exec` would, with the pod's variables and rights.
func (r release) exec(exitCode int, says string, pod *corev1.Pod, args ...string) {
	r.t.Helper()
	if child := r.Launch(r.command(pod, args...)).Finish(); child.ExitCode() != exitCode || !strings.Contains(child.Stdout(), says) {
		r.t.Errorf("%v exits %d, want %d and %q:\n%s%s", args, child.ExitCode(), exitCode, says, child.Stdout(), child.Stderr())
	}
}

func (r release) leftovers() (names []string) {
	nodes, err := r.Client.CoreV1().Nodes().List(r.Context(), metav1.ListOptions{})
	r.Must(err)
	for _, node := range nodes.Items {
		if wellknown.HasOurTaint(&node) || wellknown.IsPlaceholder(&node) {
			names = append(names, node.Name)
		}
	}
	leases, err := r.Client.CoordinationV1().Leases(wellknown.Namespace).List(r.Context(), metav1.ListOptions{})
	r.Must(err)
	for _, lease := range leases.Items {
		if strings.HasPrefix(lease.Name, wellknown.LeasePrefix) {
			names = append(names, lease.Name)
		}
	}
	return names
}

func TestModeNATS(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	worlds := r.breakAll()
	nats := bustest.Start(t, func(options *server.Options) { options.Authorization = "the-token" })
	r.addSecret("nats", map[string]string{"auth": "the-token"})

	r.install(hetzner, onSafeNodes, "mode=nats,dryRun=true,nats.clusterName=prod", "nats.url="+nats.ClientURL(),
		"nats.credentials.token.secret=nats,nats.credentials.token.key=auth")
	r.watchDryRun(r.waitForPods("subscribe", 1)[0], r.waitForPods("relay", 1)[0])
	r.endDryRun()
	replicas := slices.Concat(r.startReplicas("subscribe"), r.startReplicas("relay"))
	waitRecovered(worlds)
	r.wantNothingRefused(replicas...)
	r.uninstall()
}

func TestModeSweep(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	worlds := r.breakAll()
	r.install(hetzner, onSafeNodes, "mode=sweep,schedule=0 0 29 2 *")
	r.run("kubectl", "create", "job", "unmoor-first", "--from=cronjob/unmoor")
	pod := r.waitForPods("sweep", 1)[0]

	job := r.Launch(r.command(pod, pod.Spec.Containers[0].Args...)).Finish()
	if job.ExitCode() != 0 {
		t.Fatalf("the sweep failed:\n%s%s", job.Stdout(), job.Stderr())
	}
	waitRecovered(worlds)
	r.wantNothingRefused(job)
	r.uninstall()
}

func TestModeRBAC(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	worlds := r.breakAll()
	outsider := r.Plane.UserConfig("function", "unmoor")
	sweepOnceAllowedTo := func(purpose rbac.Purpose) *lab.Child {
		r.WaitFor("the roles to take effect", func() bool {
			missing, err := rbac.Missing(r.Context(), kubernetes.NewForConfigOrDie(outsider), purpose)
			return err == nil && len(missing) == 0
		})
		cmd := r.Command("sweep", "-o", "json")
		cmd.Env = append(cmd.Env, "KUBECONFIG="+r.Kubeconfig(outsider))
		return r.Launch(cmd).Finish()
	}

	// This function is not in a dry run, so only its role holds it back.
	r.install(function, "dryRun=true")
	held := sweepOnceAllowedTo(rbac.Read)
	failed := slices.ContainsFunc(held.Report().Findings, func(f report.Finding) bool { return f.Has(report.Failed) })
	if !failed || slices.ContainsFunc(r.Writes(), lab.Write.Done) || len(r.Clouds()[0].Detaches()) > 0 {
		t.Fatalf("want every write refused:\n%s%s", held.Stdout(), r.Describe())
	}

	r.endDryRun()
	if free := sweepOnceAllowedTo(rbac.Repair); free.ExitCode() != 0 || len(free.Report().NotChecked) > 0 {
		t.Fatalf("the sweep failed:\n%s%s", free.Stdout(), free.Stderr())
	}
	waitRecovered(worlds)
	r.uninstall()
}
