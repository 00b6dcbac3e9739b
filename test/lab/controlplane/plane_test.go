package controlplane_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/unmoor/unmoor/test/lab/controlplane"
)

func TestAPIServerEnforcesRBACAndKeepsItsDataOverARestart(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p, err := controlplane.Start(ctx, controlplane.Options{APIServerOnly: true})
	must(err)
	defer p.Close()
	core := p.Client.CoreV1()
	_, err = core.Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "a", Finalizers: []string{"a.example/b"}}}, metav1.CreateOptions{})
	must(err)
	_, err = core.ServiceAccounts("kube-system").Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "app"}}, metav1.CreateOptions{})
	must(err)

	account, err := p.ServiceAccountConfig(ctx, "kube-system", "app")
	must(err)
	for _, config := range []*rest.Config{account, p.UserConfig("visitor")} {
		path, err := p.WriteKubeconfig(config)
		must(err)
		saved, err := clientcmd.BuildConfigFromFlags("", path)
		must(err)
		if _, err := kubernetes.NewForConfigOrDie(saved).CoreV1().Nodes().Get(ctx, "a", metav1.GetOptions{}); !apierrors.IsForbidden(err) {
			t.Errorf("a read without a role gave %v", err)
		}
	}

	p.StopAPIServer()
	if _, err := core.Nodes().Get(ctx, "a", metav1.GetOptions{}); err == nil {
		t.Error("a stopped API server answered")
	}
	must(p.StartAPIServer(ctx))
	_, err = core.Nodes().Get(ctx, "a", metav1.GetOptions{})
	must(err)

	must(p.Reset(ctx))
	if _, err := core.Nodes().Get(ctx, "a", metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("after Reset, reading the Node gave %v", err)
	}
}
