package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/cache"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/awslambda"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/controlplane"
)

const volumesPerNode = 4

// large is a healthy cluster on EC2, on an API server without controllers. Every
// Lease is renewed each 10 s, as its kubelet would.
type large struct {
	*lab.Cloud
	t lab.T

	mu    sync.Mutex
	nodes []largeNode
	// dead is how many of the nodes, from the first, have been terminated.
	dead int
}

type largeNode struct {
	machine  cloud.Machine
	leaseKey []byte
	lease    *coordinationv1.Lease
}

func startLarge(t lab.T, nodes int) *large {
	log.Printf("building a cluster of %d nodes and %d volumes", nodes, nodes*volumesPerNode)
	c := lab.On(t, startPlane(t, controlplane.Options{APIServerOnly: true}))
	specimens, err := takeSpecimens(c.Context(), c.Plane)
	c.Must(err)
	l := &large{Cloud: c.AddCloud(aws.serve), t: t}
	l.Model.SetRateLimit(2*aws.perSecond, 2*aws.burst) // EC2 has a bucket for instances, and one for volumes.
	c.Plane.StopAPIServer()
	for batch := range slices.Chunk(make([]struct{}, nodes), 32) {
		var records []controlplane.Record
		for range batch {
			records = append(records, l.addNode(specimens)...)
		}
		c.Must(c.Plane.Store(c.Context(), records))
	}
	c.Must(c.Plane.StartAPIServer(c.Context()))
	// The lab's own watches must be done with the objects before anything is timed.
	core, storage := c.Informers.Core().V1(), c.Informers.Storage().V1()
	for _, informer := range []cache.SharedIndexInformer{
		core.Nodes().Informer(), core.Pods().Informer(), core.PersistentVolumes().Informer(), core.PersistentVolumeClaims().Informer(),
		storage.CSINodes().Informer(), storage.VolumeAttachments().Informer(),
	} {
		c.WaitUpTo(10*time.Minute, "the lab to read the cluster", func() bool { return len(informer.GetStore().ListKeys()) >= nodes })
	}

	ctx, stop := context.WithCancel(c.Context())
	var beating sync.WaitGroup
	t.Cleanup(func() { stop(); beating.Wait() })
	l.renew(0, nodes, time.Now())
	beating.Go(func() { l.beat(ctx) })
	return l
}

func (l *large) addNode(s specimens) []controlplane.Record {
	n := len(l.nodes)
	node := largeNode{machine: l.Model.AddMachine(cloud.Machine{
		Created: time.Now().Add(-time.Hour), Tags: map[string]string{"kubernetes.io/cluster/lab": "owned", "eks:nodegroup-name": "databases"},
	})}
	ids := []string{nodeMark, fmt.Sprintf("%06d", n), instanceMark, l.Front.NodeID(node.machine)}
	var records []controlplane.Record
	for i, mark := range nodeVolumeMarks {
		number := fmt.Sprintf("%06d", n*volumesPerNode+i)
		handle := l.Front.VolumeHandle(l.Model.AddDisk(cloud.Disk{MadeByDriver: true, Holders: []int64{node.machine.Num}}))
		records = append(records, copies(s.volume, slices.Concat(ids[:4], []string{volumeMark, number, handleMark, handle})...)...)
		ids = append(ids, mark, handle)
	}
	own := copies(s.node, ids...)
	for _, record := range own {
		if bytes.HasPrefix(record.Key, []byte("/registry/leases/")) {
			lease, err := runtime.Decode(controlplane.StorageFormat, record.Value)
			l.Cluster().Must(err)
			node.leaseKey, node.lease = record.Key, lease.(*coordinationv1.Lease)
		}
	}
	l.nodes = append(l.nodes, node)
	return append(own, records...)
}

// beat renews a hundredth of the Leases at a time, and catches up after a delay.
func (l *large) beat(ctx context.Context) {
	const slots = 100
	next := time.Now()
	for slot := 0; ctx.Err() == nil; slot = (slot + 1) % slots {
		next = next.Add(heartbeatPeriod / slots)
		sleepUntil(next)
		l.mu.Lock()
		l.renew(max(slot*len(l.nodes)/slots, l.dead), (slot+1)*len(l.nodes)/slots, time.Now())
		l.mu.Unlock()
	}
}

func (l *large) renew(from, to int, at time.Time) {
	c := l.Cluster()
	var records []controlplane.Record
	for _, node := range l.nodes[min(from, to):to] {
		node.lease.Spec.RenewTime = new(metav1.NewMicroTime(at))
		node.lease.ManagedFields[0].Time = new(metav1.NewTime(at))
		value, err := runtime.Encode(controlplane.StorageFormat, node.lease)
		c.Must(err)
		records = append(records, controlplane.Record{Key: node.leaseKey, Value: value})
	}
	c.Must(c.Plane.Store(c.Context(), records))
}

// kill ends the next machine, whose last heartbeat was that long ago.
func (l *large) kill(silence time.Duration) largeNode {
	l.mu.Lock()
	defer l.mu.Unlock()
	node := l.nodes[l.dead]
	l.renew(l.dead, l.dead+1, time.Now().Add(-silence))
	l.Model.SetPower(node.machine.Num, cloud.Terminated)
	l.dead++
	return node
}

// terminate ends a machine whose kubelet is silent already, and returns EC2's event.
func (l *large) terminate() []byte {
	// The API server dates a heartbeat in whole seconds.
	node := l.kill(missedHeartbeat + 2*time.Second)
	return awslambda.StateChange(l.Front.NodeID(node.machine), "terminated", time.Now())
}
