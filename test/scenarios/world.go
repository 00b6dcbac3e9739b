// Package scenarios tests the unmoor binary against the lab. It exports the main
// ways to strand a volume, for packages that test other ways to run unmoor:
//
//	c := lab.Start(t)
//	worlds := scenarios.BreakAll(t, c.AddCloud(vendor))
//	c.Launch(command) // any trigger, arguments or credentials
//	for _, w := range worlds {
//		w.WaitRecovered()
//	}
package scenarios

import (
	"fmt"
	"regexp"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
)

// World is two nodes, a volume and a pod, in a cluster that it may share.
type World struct {
	*lab.Cloud
	// A is the node that things happen to, and B the one that the pod can move to.
	A, B *lab.Node
	// Volume and DB are set by AddDB and RunDB.
	Volume *lab.Volume
	DB     *lab.Workload

	id string
}

var (
	worlds atomic.Int64
	// anyWorld matches the names that Named makes.
	anyWorld = regexp.MustCompile(`\bw\d+-`)
)

// NewWorld adds the nodes.
func NewWorld(t lab.T, cl *lab.Cloud) *World {
	t.Helper()
	id := fmt.Sprint("w", worlds.Add(1))
	w := &World{Cloud: cl.Part(t, id), id: id}
	w.A, w.B = w.AddNode(w.Named("a")), w.AddNode(w.Named("b"))
	return w
}

// AddBystanders adds enough healthy nodes that the dead ones of a cluster's
// worlds do not engage the brake.
func AddBystanders(cl *lab.Cloud) {
	for i := range 9 {
		cl.AddNode(fmt.Sprintf("%s-bystander-%d", cl.Name, i))
	}
}

// Named makes a name that no other world uses.
func (w *World) Named(name string) string { return w.id + "-" + name }

// AddDB adds a StatefulSet that prefers a node. It uses Volume, which is made if
// it is not set.
func (w *World) AddDB(on *lab.Node, edits ...func(*lab.Spec)) {
	if w.Volume == nil {
		w.Volume = w.AddVolume("default", w.Named("data"), cloud.Disk{})
	}
	w.DB = w.AddStatefulSet(w.Named("db"), on, append(edits, Using(w.Volume))...)
}

// RunDB is AddDB on A, and returns once the pod runs there.
func (w *World) RunDB(edits ...func(*lab.Spec)) {
	w.AddDB(w.A, edits...)
	w.DB.WaitRunningOn(w.A)
}

// Using gives a workload this volume and no other.
func Using(volume *lab.Volume) func(*lab.Spec) {
	return func(spec *lab.Spec) { spec.Disks, spec.Shared = nil, []*lab.Volume{volume} }
}

// WithInitContainer gives a workload one. Its status outlasts a reboot.
func WithInitContainer(spec *lab.Spec) {
	spec.Pod.Spec.InitContainers = []corev1.Container{{Name: "init", Image: "busybox"}}
}

// TooSlow matches the ways in which a write on an overloaded machine outlasts the 10 s
// that its proof is good for. A conflict is reported only if its retries did.
var TooSlow = regexp.MustCompile(`context deadline exceeded|answered too slowly|the object has been modified`)

// BreakDetach makes each of the driver's detaches of the volume fail.
func (w *World) BreakDetach() {
	w.Volume.SetFaults(csi.Faults{Detach: csi.Fault{Error: "failed to unpublish volume"}})
}

// Recovered reports whether the pod runs with its volume, and nothing is left
// of an attachment to a node that it has moved from.
func (w *World) Recovered() bool {
	node := w.DB.RunningOn()
	return node == w.A.Name || node != "" && w.Volume.AttachmentOn(w.A) == nil
}

// WaitRecovered waits until Recovered.
func (w *World) WaitRecovered() { w.Cluster().WaitFor(w.DB.Name+" to recover", w.Recovered) }

func (w *World) waitForDetachError() {
	w.Cluster().WaitFor("the driver's detach to fail", func() bool {
		va := w.Volume.AttachmentOn(w.A)
		return va != nil && va.Status.DetachError != nil
	})
}

func (w *World) waitForAttachError(on *lab.Node) {
	w.Cluster().WaitFor("the driver's attach to fail", func() bool {
		va := w.Volume.AttachmentOn(on)
		return va != nil && va.Status.AttachError != nil
	})
}

// waitForMountFailure waits until the pod is shown as waiting for its volume.
func (w *World) waitForMountFailure() {
	w.Cluster().WaitFor("the pod to wait for its volume", w.DB.Waiting)
}
