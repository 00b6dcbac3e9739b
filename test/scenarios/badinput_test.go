package scenarios

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

// wrongSecret has the length of a Hetzner token, so that only the API can refuse it.
var wrongSecret = strings.Repeat("wrongSecret", 6)[:64]

func badKubeconfig(s *stage) {
	s.RunDB()
	NodeStays.Break(s.World)

	missing, garbled := filepath.Join(s.t.TempDir(), "missing"), filepath.Join(s.t.TempDir(), "garbled")
	s.c.Must(os.WriteFile(garbled, []byte("clusters: [\n"), 0o600))
	s.cannotRun(s.sweepCommand("--kubeconfig", missing), "--kubeconfig", "no such file")
	s.cannotRun(s.sweepCommand("--kubeconfig", garbled), "--kubeconfig", "line 1")
	// With no kubeconfig, kubectl's default server is used. Here that is the lab's.
	unset := s.sweepCommand()
	unset.Env = append(unset.Env, "KUBECONFIG="+missing, "KUBERNETES_MASTER="+s.c.Plane.Config().Host)
	s.cannotRun(unset, "no kubeconfig", "KUBECONFIG")

	rejected := s.c.Plane.Config()
	rejected.BearerToken = wrongSecret
	s.cannotRun(s.sweepCommand("--kubeconfig", s.c.Kubeconfig(rejected)), "credentials")

	s.c.Plane.StopAPIServer()
	s.cannotRun(s.sweepCommand("--kubeconfig", s.c.Plane.Kubeconfig), s.c.Plane.Config().Host, "connection refused")
}

func (s *stage) cannotRun(cmd *exec.Cmd, words ...string) {
	s.t.Helper()
	run := invoke(s.c, cmd)
	unsaid := slices.DeleteFunc(words, func(word string) bool { return strings.Contains(run.Stderr(), word) })
	if run.ExitCode() != 1 || slices.ContainsFunc(run.writes, func(w lab.Write) bool { return !w.OnlyRecords() }) || len(unsaid) > 0 || strings.Contains(run.Stderr(), wrongSecret) {
		s.t.Errorf("%v: exit code %d, writes %v, not mentioned %q:\n%s", cmd.Args[1:], run.ExitCode(), run.writes, unsaid, run.Stderr())
	}
}

func forbiddenVerb(s *stage) {
	s.RunDB()
	NodeStays.Break(s.World)
	s.cannotRun(s.sweepCommand("--kubeconfig", s.userWho()), "forbidden", "list")

	o := s.sweepWith(s.sweepCommand("--kubeconfig", s.userWho("get", "list", "create", "delete"))).
		exited(1).found(report.DeadMachineHoldsVolume, "forbidden", "nodes")
	if !o.has(report.Failed, report.TaintNode) || slices.ContainsFunc(o.writes, func(w lab.Write) bool { return w.Resource == "pods" }) {
		o.failf("the taint must fail, and the pod, which depends on it, must stay")
	}

	// Without the right to create a placeholder, the slower route is left.
	s.A.Delete()
	s.sweepWith(s.sweepCommand("--kubeconfig", s.userWho("get", "list", "patch", "update", "delete")))
	s.waitReleased()
}

// userWho returns the kubeconfig of a user with these verbs on every resource.
func (s *stage) userWho(verbs ...string) string {
	name := s.Named("may-" + strings.Join(verbs, "-"))
	rbac, ctx, meta := s.c.Client.RbacV1(), s.c.Context(), metav1.ObjectMeta{Name: name}
	// A rule needs a verb, and watching is of no use to a sweep.
	rule := rbacv1.PolicyRule{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: append(verbs, "watch")}
	_, err := rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: []rbacv1.PolicyRule{rule}}, metav1.CreateOptions{})
	s.c.Must(err)
	_, err = rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
		RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name},
	}, metav1.CreateOptions{})
	s.c.Must(err)
	return s.c.Kubeconfig(s.c.Plane.UserConfig(name))
}

func badCloudToken(s *stage) {
	s.RunDB()
	NodeStays.Break(s.World)
	variable := map[string]string{"aws": "AWS_ACCESS_KEY_ID", "hetzner": "HCLOUD_TOKEN"}[s.Name]
	for _, value := range []string{wrongSecret, ""} {
		cmd := s.sweepCommand()
		cmd.Env = append(cmd.Env, variable+"="+value)
		o := s.sweepWith(cmd).found(report.CloudUnavailable, s.Front.Provider().Traits().Credentials).wroteNothing().exited(1)
		if strings.Contains(o.run.Stdout()+o.run.Stderr(), wrongSecret) {
			o.failf("the secret was printed")
		}
	}
}

func unparsableProviderID(s *stage) {
	var garbled string
	s.A = s.AddNode(s.Named("garbled"), func(config *kubelet.Config) {
		config.ProviderID += "-typo"
		garbled = config.ProviderID
	})
	s.RunDB()
	NodeStays.Break(s.World)
	s.sweep().found(report.UnreadableID, s.A.Name, garbled).wroteNothing()
}

func unparsableHandle(s *stage) {
	s.Volume = s.AddVolume("default", s.Named("data"), cloud.Disk{}, func(pv *corev1.PersistentVolume) {
		pv.Spec.CSI.VolumeHandle += "-typo"
	})
	s.AddDB(s.A)
	s.waitForAttachError(s.A)
	s.sweep().found(report.UnreadableID, s.Volume.Name, s.Volume.Handle).wroteNothing()
}
