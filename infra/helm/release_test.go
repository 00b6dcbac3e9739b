package helm_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/test/lab"
)

// release is the chart on a lab cluster.
type release struct {
	*lab.Cluster
	t         *testing.T
	namespace string
}

// newRelease has a namespace that admits only pods of the strictest security standard.
func newRelease(t *testing.T) release {
	t.Helper()
	r := release{lab.Start(t), t, "ops-" + strings.ToLower(strings.TrimPrefix(t.Name(), "Test"))}
	r.EnsureNamespace(r.namespace)
	r.run("kubectl", "label", "--overwrite", "namespace", r.namespace, "pod-security.kubernetes.io/enforce=restricted")
	return r
}

func (r release) run(name string, args ...string) {
	r.t.Helper()
	_, err := tool(r.t, r.Plane.Kubeconfig, name, append(args, "--namespace="+r.namespace)...)
	r.Must(err)
}

// install takes over the roles of an earlier test on this control plane, should it have failed.
func (r release) install(values ...string) {
	r.t.Helper()
	r.run("helm", "install", "unmoor", ".", "--take-ownership", "--set="+strings.Join(values, ","))
}

func (r release) endDryRun() {
	r.t.Helper()
	r.run("helm", "upgrade", "unmoor", ".", "--reuse-values", "--set=dryRun=false")
}

func (r release) uninstall() {
	r.t.Helper()
	r.run("helm", "uninstall", "unmoor")
}

func (r release) addSecret(name string, data map[string]string) {
	r.t.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name}, StringData: data}
	_, err := r.Client.CoreV1().Secrets(r.namespace).Create(r.Context(), secret, metav1.CreateOptions{})
	r.Must(err)
}

// waitForPods returns the scheduled pods with this verb, once they are that many
// and no rollout is under way.
func (r release) waitForPods(verb string, count int) (pods []*corev1.Pod) {
	r.t.Helper()
	deployments, err := r.Client.AppsV1().Deployments(r.namespace).List(r.Context(), metav1.ListOptions{})
	r.Must(err)
	outdated := func(pod *corev1.Pod) bool {
		return slices.ContainsFunc(deployments.Items, func(d appsv1.Deployment) bool {
			have, want := pod.Spec.Containers[0], d.Spec.Template.Spec.Containers[0]
			return want.Args[0] == verb && (!cmp.Equal(have.Args, want.Args) || !cmp.Equal(have.Env, want.Env))
		})
	}
	r.WaitFor("the pods of "+verb, func() bool {
		all, err := r.Informers.Core().V1().Pods().Lister().Pods(r.namespace).List(labels.Everything())
		r.Must(err)
		pods = slices.DeleteFunc(all, func(pod *corev1.Pod) bool {
			return pod.Spec.Containers[0].Args[0] != verb || pod.Spec.NodeName == "" || pod.DeletionTimestamp != nil
		})
		return len(pods) == count && !slices.ContainsFunc(pods, outdated)
	})
	return pods
}

// wantNothingRefused makes a missing verb fail even where unmoor can do without it.
func (r release) wantNothingRefused(children ...*lab.Child) {
	r.t.Helper()
	for _, write := range r.Writes() {
		if write.Status == http.StatusForbidden {
			r.t.Errorf("the roles do not allow: %s", write)
		}
	}
	for _, child := range children {
		if output := child.Stdout() + child.Stderr(); strings.Contains(output, "forbidden") {
			r.t.Errorf("a request was refused:\n%s", output)
		}
	}
}
