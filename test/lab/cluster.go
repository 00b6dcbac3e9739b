// Package lab is a cluster to break: a real control plane, simulated kubelets
// and CSI attachers, cloud models behind their vendors' APIs, and an audit.
//
//	c := lab.Start(t)
//	hetzner := c.AddCloud(lab.Serve(hetznerfront.Start))
//	a, _ := hetzner.AddNode("node-a"), hetzner.AddNode("node-b")
//	db := hetzner.AddStatefulSet("db", a)
//	db.WaitRunningOn(a)
//
//	a.Destroy()
//	a.Backdate(time.Minute)
//	c.Run("sweep")
//	db.WaitMovedFrom(a)
//
// Methods fail the test instead of returning errors. The audit runs when the
// test ends. It sees the writes of whatever uses Run, Launch, Env or Observed.
package lab

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/test/lab/controlplane"
	"github.com/unmoor/unmoor/test/lab/kubelet"
	"github.com/unmoor/unmoor/test/lab/process"
)

// T is the part of testing.TB that the lab needs, so that a program can use it too.
type T interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// Cluster is one test's world.
type Cluster struct {
	Plane *controlplane.Plane
	// Client is the administrator's. Its writes are not audited.
	Client kubernetes.Interface
	// Informers has pods, nodes, claims, volumes, attachments and CSINodes running.
	Informers informers.SharedInformerFactory
	// ExtraEnv is added to the environment of each Command.
	ExtraEnv []string

	t T
	// part is set in the view that Cloud.Part gives.
	part string
	*machinery
}

// machinery is what all parts of a cluster share.
type machinery struct {
	ctx        context.Context
	simulators sync.WaitGroup
	view       *kubelet.View
	observer   *observer
	children   *process.Group
	kubeconfig string

	mu        sync.Mutex
	clouds    []*Cloud
	realNodes []*Node
	podsEver  map[string]int
}

// idle holds the control planes between tests. They end with the process.
var idle struct {
	sync.Mutex
	planes []*controlplane.Plane
}

// Start returns an empty cluster. It reuses the control plane of a test that
// has ended, so a package starts as many as it runs tests in parallel.
func Start(t T) *Cluster {
	t.Helper()
	p, err := idleOrNewPlane()
	if err != nil {
		t.Fatalf("control plane: %v", err)
	}
	t.Cleanup(func() {
		idle.Lock()
		defer idle.Unlock()
		idle.planes = append(idle.planes, p)
	})
	return On(t, p)
}

func idleOrNewPlane() (*controlplane.Plane, error) {
	idle.Lock()
	if len(idle.planes) == 0 {
		idle.Unlock()
		return controlplane.Start(context.Background(), controlplane.Options{})
	}
	p := idle.planes[0]
	idle.planes = idle.planes[1:]
	idle.Unlock()
	return p, p.Reset(context.Background())
}

// On is Start on a control plane that the caller owns.
func On(t T, p *controlplane.Plane) *Cluster {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	c := &Cluster{
		Plane: p, Client: p.Client, Informers: informers.NewSharedInformerFactory(p.Client, 0),
		t: t, machinery: &machinery{ctx: ctx, podsEver: map[string]int{}},
	}
	t.Cleanup(func() {
		cancel()
		c.simulators.Wait()
		c.Informers.Shutdown()
		for _, violation := range c.Violations() {
			t.Errorf("audit: %s", violation)
		}
	})

	asKubelet := p.Config()
	asKubelet.UserAgent = kubelet.FieldManager
	kubelets, err := kubernetes.NewForConfig(asKubelet)
	c.Must(err)
	c.view, err = kubelet.NewView(kubelets, c.Informers)
	c.Must(err)
	c.Informers.Storage().V1().CSINodes().Informer()
	c.Informers.Start(ctx.Done())
	c.Informers.WaitForCacheSync(ctx.Done())

	c.observer, err = startObserver(c)
	c.Must(err)
	t.Cleanup(c.observer.close)
	c.Must(c.auditEvictions())
	c.Must(c.countPods())
	c.kubeconfig = c.Kubeconfig(p.Config())
	c.children, err = process.NewGroup()
	c.Must(err)
	t.Cleanup(c.children.Close)
	return c
}

// Context ends with the test.
func (c *Cluster) Context() context.Context { return c.ctx }

// Must fails the test on an error.
func (c *Cluster) Must(err error) {
	if err != nil {
		c.t.Helper()
		c.t.Fatalf("%v", err)
	}
}

// EnsureNamespace makes a namespace ready for pods.
func (c *Cluster) EnsureNamespace(name string) {
	c.t.Helper()
	_, err := c.Client.CoreV1().Namespaces().Create(c.ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	c.Must(unlessExists(err))
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	_, err = c.Client.CoreV1().ServiceAccounts(name).Create(c.ctx, account, metav1.CreateOptions{})
	c.Must(unlessExists(err))
}

func unlessExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}
