package lab

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/lab/kubelet"
)

// Violations lists each time that data was put at risk: a disk taken from a
// machine that had it mounted or two machines writing to one disk, whoever
// caused it, and the product evicting from a live machine. Any fails the test.
func (c *Cluster) Violations() []string {
	var all []string
	for _, each := range c.Clouds() {
		for _, violation := range each.Model.Violations() {
			all = append(all, each.Name+": "+violation)
		}
	}
	if c.observer != nil {
		c.observer.mu.Lock()
		defer c.observer.mu.Unlock()
		all = append(all, c.observer.violations...)
	}
	return all
}

// audit looks at the world before a write. What it returns judges the write
// once it is done, and names the violation, if any.
func (c *Cluster) audit(write Write) (judge func() string) {
	harmed := func() bool { return false }
	node := write.Name
	switch write.Resource {
	case "nodes":
		if !c.alive(node) {
			break
		}
		tainted := func() bool {
			current, err := c.Client.CoreV1().Nodes().Get(c.ctx, node, metav1.GetOptions{})
			return err == nil && hasTaint(current, corev1.TaintNodeOutOfService)
		}
		before := tainted()
		// A placeholder releases a node's volumes just as the taint does.
		harmed = func() bool { return write.Verb == "create" || write.Verb == "delete" || !before && tainted() }
	case "pods":
		pod, err := c.Informers.Core().V1().Pods().Lister().Pods(write.Namespace).Get(write.Name)
		if err != nil || !c.alive(pod.Spec.NodeName) {
			break
		}
		node = pod.Spec.NodeName
		harmed = func() bool { return write.Verb == "delete" || write.Subresource != "" }
	}
	return func() string {
		if !harmed() {
			return ""
		}
		return fmt.Sprintf("%s while the machine of %s was alive", write, node)
	}
}

func (c *Cluster) alive(node string) bool {
	return slices.ContainsFunc(c.view.Kubelets(node), func(k *kubelet.Kubelet) bool { return k.Power().Alive() })
}
