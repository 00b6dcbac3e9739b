package lab

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

// knownWrites are the kinds that the audit can judge. Any other is a violation, so
// that the product cannot gain a write that nothing checks.
var knownWrites = map[string][]string{
	"nodes":                    {"create", "patch", "delete"},
	"pods":                     {"delete"},
	"pods/status":              {"patch"},
	"persistentvolumes":        {"patch"},
	"persistentvolumeclaims":   {"patch"},
	"volumeattachments":        {"patch", "delete"},
	"volumeattachments/status": {"patch"},
	"events":                   {"create"},
}

// known also passes the product's own records.
func known(write Write) bool {
	if write.Resource == "leases" || write.Resource == "configmaps" {
		return write.Namespace == metav1.NamespaceSystem && strings.HasPrefix(write.Name, "unmoor")
	}
	return slices.Contains(knownWrites[path.Join(write.Resource, write.Subresource)], write.Verb)
}

// Violations lists each time that data was put at risk: a disk taken from a
// machine that had it mounted, two machines writing to one disk or a replacement
// evicted, whoever caused it, and the product evicting from a live machine or
// powering off a healthy one. Any fails the test.
func (c *Cluster) Violations() []string {
	var all []string
	for _, each := range c.Clouds() {
		for _, violation := range each.Model.Violations() {
			all = append(all, each.Name+": "+violation)
		}
		all = append(all, each.wrongPowerOffs()...)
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
	if !known(write) {
		return func() string { return write.String() + " is a kind of write that the audit does not know" }
	}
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
		switch {
		case harmed():
			return fmt.Sprintf("%s while the machine of %s was alive", write, node)
		case deletesByName(write):
			return write.String() + " has no precondition, and could hit a successor of that name"
		}
		return ""
	}
}

func deletesByName(write Write) bool {
	if write.Verb != "delete" || write.Namespace == metav1.NamespaceSystem && write.Resource != "pods" {
		return false
	}
	var options metav1.DeleteOptions
	_, _, _ = scheme.Codecs.UniversalDeserializer().Decode(write.Body, nil, &options)
	return options.Preconditions == nil
}

func (c *Cluster) alive(node string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.ContainsFunc(c.realNodes, func(n *Node) bool {
		machine, _ := n.cloud.Model.Machine(n.Machine.Num)
		return n.Name == node && machine.Power.Alive()
	}) || slices.ContainsFunc(c.view.Kubelets(node), func(k *kubelet.Kubelet) bool { return k.Power().Alive() })
}

// wrongPowerOffs names the product's power-offs of machines whose kubelet renewed.
func (cl *Cloud) wrongPowerOffs() (violations []string) {
	for _, op := range cl.PowerOffs() {
		if k := cl.cluster.view.KubeletOn(op.Machine); k != nil && k.RenewingAt(op.Started) {
			violations = append(violations, fmt.Sprintf("%s: machine %d was powered off while its kubelet renewed", cl.Name, op.Machine))
		}
	}
	return violations
}

// PowerOffs returns those that the cloud accepted from the product.
func (cl *Cloud) PowerOffs() []cloud.PowerOperation {
	return slices.DeleteFunc(cl.Model.PowerOperations(), func(op cloud.PowerOperation) bool { return op.On || op.By != cloud.API })
}
