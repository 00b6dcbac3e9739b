package lab

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// patience is far above anything expected, so that a loaded machine fails no test.
const patience = 2 * time.Minute

// WaitFor polls until done, and fails the test with the cluster's state after two minutes.
func (c *Cluster) WaitFor(what string, done func() bool) {
	c.t.Helper()
	c.WaitUpTo(patience, what, done)
}

// WaitUpTo is WaitFor with a limit of the caller's.
func (c *Cluster) WaitUpTo(limit time.Duration, what string, done func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(limit); !done(); time.Sleep(20 * time.Millisecond) {
		c.Must(c.Plane.Err())
		if time.Now().After(deadline) {
			c.t.Fatalf("waited %s for %s\n%s", limit, what, c.Describe())
		}
	}
}

// Describe returns the state of the cluster and its clouds, for a failure message.
func (c *Cluster) Describe() string {
	var out strings.Builder
	nodes, _ := c.Informers.Core().V1().Nodes().Lister().List(labels.Everything())
	for _, node := range nodes {
		fmt.Fprintf(&out, "node %s:", node.Name)
		for _, taint := range node.Spec.Taints {
			fmt.Fprintf(&out, " %s", taint.ToString())
		}
		fmt.Fprintf(&out, " in use %v, attached %v\n", node.Status.VolumesInUse, node.Status.VolumesAttached)
	}
	pods, _ := c.Informers.Core().V1().Pods().Lister().List(labels.Everything())
	for _, pod := range pods {
		fmt.Fprintf(&out, "pod %s on %q: %s, deleted %t\n", pod.Name, pod.Spec.NodeName, pod.Status.Phase, pod.DeletionTimestamp != nil)
	}
	attachments, _ := c.Informers.Storage().V1().VolumeAttachments().Lister().List(labels.Everything())
	for _, va := range attachments {
		fmt.Fprintf(&out, "attachment %.12s on %s: attached %t, deleted %t, errors %v %v\n",
			va.Name, va.Spec.NodeName, va.Status.Attached, va.DeletionTimestamp != nil, va.Status.AttachError, va.Status.DetachError)
	}
	for _, each := range c.Clouds() {
		for _, machine := range each.Model.Machines() {
			fmt.Fprintf(&out, "%s machine %d (%s): %s\n", each.Name, machine.Num, machine.Name, machine.Power)
		}
		for _, disk := range each.Model.Disks() {
			fmt.Fprintf(&out, "%s disk %d (%s): on %v\n", each.Name, disk.Num, disk.Name, disk.Holders)
		}
	}
	for _, write := range c.Writes() {
		if write.Resource == "leases" && write.Verb == "update" {
			continue // The leader renews its Lease every second.
		}
		fmt.Fprintf(&out, "%s %s: %d\n", write.At.Format("15:04:05.000"), write, write.Status)
	}
	if c.part == "" {
		return out.String()
	}
	elsewhere := func(line string) bool { return !strings.Contains(line, c.part+"-") }
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(out.String())), elsewhere), "")
}
