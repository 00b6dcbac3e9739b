package lab

import (
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

// CloudLabel holds each node's cloud, and keeps a volume's pods in its cloud.
const CloudLabel = "lab.example/cloud"

// partLabel keeps a part's pods on its nodes.
const partLabel = "lab.example/part"

// Vendor starts a front for a model.
type Vendor func(*cloud.Model) (cloud.Front, error)

// Serve makes a Vendor of a front package's Start.
func Serve[F cloud.Front](start func(*cloud.Model) (F, error)) Vendor {
	return func(model *cloud.Model) (cloud.Front, error) { return start(model) }
}

// Cloud is one account, with its CSI driver installed in the cluster.
type Cloud struct {
	// Name is the provider's, and also that of the StorageClass.
	Name  string
	Model *cloud.Model
	Front cloud.Front
	// Driver can be made to fail or hang, with SetFaults.
	Driver *csi.Driver

	cluster  *Cluster
	attacher *csi.Attacher
}

// AddCloud starts an empty account. A cluster takes one of each vendor.
func (c *Cluster) AddCloud(vendor Vendor) *Cloud {
	c.t.Helper()
	model := cloud.New(int64(len(c.Clouds())+1) * 100_000)
	front, err := vendor(model)
	c.Must(err)
	c.t.Cleanup(front.Close)

	added := &Cloud{Name: front.Provider().Traits().Name, Model: model, Front: front, Driver: csi.NewDriver(model, front), cluster: c}
	_, err = c.Client.StorageV1().CSIDrivers().Create(c.ctx, &storagev1.CSIDriver{
		ObjectMeta: metav1.ObjectMeta{Name: added.Driver.Name},
	}, metav1.CreateOptions{})
	c.Must(err)
	_, err = c.Client.StorageV1().StorageClasses().Create(c.ctx, &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{Name: added.Name}, Provisioner: added.Driver.Name,
		VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
	}, metav1.CreateOptions{})
	c.Must(err)
	added.attacher, err = csi.NewAttacher(added.Driver, c.Client, c.Informers)
	c.Must(err)
	c.simulators.Go(func() { added.attacher.Run(c.ctx) })

	c.mu.Lock()
	defer c.mu.Unlock()
	c.clouds = append(c.clouds, added)
	return added
}

// Part lets a subtest share the cloud and its cluster with others. Pods added
// through the result run only on nodes added through it, and failures go to t.
// Start every name with "NAME-": a failure describes only those objects.
func (cl *Cloud) Part(t T, name string) *Cloud {
	cluster, part := *cl.cluster, *cl
	cluster.t, cluster.part, part.cluster = t, name, &cluster
	return &part
}

// Cluster returns the cluster that the cloud belongs to.
func (cl *Cloud) Cluster() *Cluster { return cl.cluster }

// Clouds returns the clouds in the order they were added.
func (c *Cluster) Clouds() []*Cloud {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.clouds)
}

// Providers returns the product's providers, for an engine in this process.
func (c *Cluster) Providers() []providers.Provider {
	var all []providers.Provider
	for _, each := range c.Clouds() {
		all = append(all, each.Front.Provider())
	}
	return all
}

// Detaches returns the detaches that the cloud accepted from the product.
func (cl *Cloud) Detaches() []cloud.Operation {
	return slices.DeleteFunc(cl.Model.Operations(), func(op cloud.Operation) bool { return op.Attach || op.By != cloud.API })
}
