package incidents

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/kubelet"
	"github.com/unmoor/unmoor/test/lab/tools"
)

var ages = regexp.MustCompile(`( for )?\b(\d+[hms])+\b`)

// troubled is a real control plane with four causes at once.
func troubled(c *lab.Cluster) {
	hetzner := c.AddCloud(vendors["hetzner"])
	a, b := hetzner.AddNode("node-a"), hetzner.AddNode("node-b")
	gateway := hetzner.AddNode("gateway")
	db, wiki := hetzner.AddStatefulSet("db", a), hetzner.AddDeployment("wiki", b)
	db.WaitRunningOn(a)
	wiki.WaitRunningOn(b)
	hetzner.AddNode("node-c", func(config *kubelet.Config) { config.NodeID = hetzner.Front.NodeID(gateway.Machine) })
	hetzner.AddVolume("default", "spare", cloud.Disk{})
	search := hetzner.AddStatefulSet("search", nil, func(spec *lab.Spec) { spec.Pod.Spec.NodeSelector = map[string]string{"pool": "storage"} })
	_, err := c.Client.AppsV1().Deployments("default").Patch(c.Context(), "wiki", types.MergePatchType,
		[]byte(`{"spec":{"template":{"spec":{"nodeSelector":{"kubernetes.io/hostname":"gateway"}}}}}`), metav1.PatchOptions{})
	c.Must(err)
	a.Stop()
	a.Backdate(time.Minute)
	c.WaitFor("the scheduler's verdicts", func() bool {
		pods := append(search.Pods(), wiki.Pods()...)
		return len(pods) == 3 && len(pods[0].Status.Conditions) > 0 && len(pods[1].Status.ContainerStatuses)+len(pods[2].Status.ContainerStatuses) == 2
	})
}

func TestOnARealControlPlane(t *testing.T) {
	c := lab.Start(t)
	// The first run builds the command. That can take minutes, in which Kubernetes would evict the dead node's pod.
	c.Run("--version")
	troubled(c)
	const want = "BoundButUnused; DeadMachineHoldsVolume TaintNode DeletePod DetachDisk RemoveFinalizer; NodeIDMismatch; PodUnschedulable; RolloutDeadlock"
	save := func(content string) string {
		path := filepath.Join(t.TempDir(), "saved")
		must(t, os.WriteFile(path, []byte(content), 0o600))
		return path
	}

	t.Run("a snapshot gives the findings of the live run", func(t *testing.T) {
		// Time passes between the reads, and a severity may follow it.
		timeless := cmp.Options{
			cmp.Transformer("ages", func(s string) string { return ages.ReplaceAllString(s, "") }),
			cmpopts.IgnoreFields(report.Finding{}, "Severity"), cmpopts.SortSlices(func(a, b report.Finding) bool { return a.Code < b.Code }),
		}
		diagnose := func(flags ...string) report.Report {
			got := c.Run(append([]string{"diagnose", "-o", "json"}, flags...)...)
			if outline(got.Report()) != want || got.ExitCode() != 2 {
				t.Fatalf("exit code %d:\n%s", got.ExitCode(), c.Run(append([]string{"diagnose"}, flags...)...).Stdout())
			}
			return got.Report()
		}
		// Kubernetes may record an event or mark the dead node meanwhile, so a
		// snapshot counts only between two live runs that agree.
		var live, saved report.Report
		c.WaitUpTo(3*time.Minute, "the cluster to stand still", func() bool {
			live, saved = diagnose(), diagnose("-f", save(c.Run("snapshot").Stdout()))
			return cmp.Equal(live, diagnose(), timeless)
		})
		if diff := cmp.Diff(live, saved, timeless); diff != "" {
			t.Error(diff)
		}
	})

	t.Run("kubectl's own output", func(t *testing.T) {
		for _, format := range []string{"yaml", "json"} {
			dump := kubectl(t, c, "get", "nodes,csinodes,csidrivers,storageclasses,pv,pvc,volumeattachments,pods,sts,deploy,events,leases,replicasets", "-A", "-o", format)
			got := c.Run("diagnose", "-o", "json", "-f", save(dump))
			if outline := outline(got.Report()); outline != "MachineStillRunning; NodeIDMismatch; PodUnschedulable; RolloutDeadlock" {
				t.Errorf("%s: got %s", format, outline)
			}
		}
		for _, verb := range []string{"describe", "get"} {
			if got := c.Run("diagnose", "-f", save(kubectl(t, c, verb, "pods"))); got.ExitCode() != 1 || !strings.Contains(got.Stderr(), "`kubectl "+verb+"`") {
				t.Errorf("the text of kubectl %s gives %q", verb, got.Stderr())
			}
		}
	})

	t.Run("as a kubectl plugin", func(t *testing.T) {
		for args, want := range map[string]string{
			"unmoor diagnose --help":            "kubectl unmoor diagnose [pod/NAME",
			"unmoor diagnose pod/db-0":          "DeadMachineHoldsVolume",
			"__complete unmoor diagnose pod/":   "pod/search-0",
			"__complete unmoor diagnose sts/":   "sts/search",
			"__complete unmoor diagnose node/":  "node/gateway",
			"__complete unmoor diagnose -n def": "default",
			"__complete unmoor explain Roll":    "RolloutDeadlock",
		} {
			if got := kubectl(t, c, strings.Fields(args)...); !strings.Contains(got, want) {
				t.Errorf("kubectl %s: no %q in:\n%s", args, want, got)
			}
		}
	})

	t.Run("a user whose rights end at a namespace", func(t *testing.T) {
		// A control plane that is used again keeps its roles.
		_, err := c.Client.RbacV1().RoleBindings("default").Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "developer-"},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "view"}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "developer"}},
		}, metav1.CreateOptions{})
		must(t, err)
		kubeconfig := "--kubeconfig=" + c.Kubeconfig(c.Plane.UserConfig("developer"))
		c.WaitFor("the role to apply", func() bool { return c.Run("diagnose", kubeconfig, "-n", "default").ExitCode() != 1 })
		if got := c.Run("diagnose", kubeconfig, "-n", "default", "-o", "json").Report(); outline(got) != "PodUnschedulable; RolloutDeadlock" || len(got.NotChecked) == 0 {
			t.Errorf("got %+v", got)
		}
		// The pod's node is off, which this user cannot see.
		if got := c.Run("diagnose", kubeconfig, "-n", "default", "pod/db-0"); got.ExitCode() == 0 {
			t.Errorf("an all-clear without the Nodes: %s", got.Stdout())
		}
		if got := c.Run("diagnose", kubeconfig); got.ExitCode() != 1 || !strings.Contains(got.Stderr(), "name it with -n") {
			t.Errorf("without -n: %s%s", got.Stdout(), got.Stderr())
		}
	})
	if writes := c.Writes(); len(writes) > 0 {
		t.Errorf("a diagnosis wrote: %v", writes)
	}

	t.Run("a sweep unpins a claim", func(t *testing.T) {
		claims := c.Client.CoreV1().PersistentVolumeClaims("default")
		_, err := claims.Create(t.Context(), &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{Name: "logs", Annotations: map[string]string{selectedNode: "node-z"}},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: new("hetzner"),
				Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
			},
		}, metav1.CreateOptions{})
		must(t, err)
		got := c.Run("sweep")
		claim, err := claims.Get(t.Context(), "logs", metav1.GetOptions{})
		if must(t, err); claim.Annotations[selectedNode] != "" || !strings.Contains(got.Stdout(), "done     UnpinClaim") {
			t.Errorf("the claim has %v after:\n%s%s", claim.Annotations, got.Stdout(), got.Stderr())
		}
	})
}

// kubectl runs with unmoor installed as its plugin.
func kubectl(t *testing.T, c *lab.Cluster, args ...string) string {
	t.Helper()
	cmd, plugins := c.Command(args...), t.TempDir()
	for _, name := range []string{"kubectl-unmoor", "kubectl_complete-unmoor"} {
		must(t, os.Symlink(cmd.Path, filepath.Join(plugins, name)))
	}
	var err error
	cmd.Path, err = tools.Path("kubectl")
	must(t, err)
	cmd.Args[0], cmd.Env = "kubectl", append(cmd.Env, "PATH="+plugins)
	return c.Launch(cmd).Finish().Stdout()
}
