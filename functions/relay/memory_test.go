package relay_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
)

func liveHeap() int {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// Each list is made when it is asked for, so only the relay can keep it alive.
func hugeList(action clienttesting.Action) (bool, kuberuntime.Object, error) {
	bulky := func(i, size int) metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: action.GetNamespace(), Name: fmt.Sprint("object-", i),
			Annotations: map[string]string{"notes": strings.Repeat("x", size)},
		}
	}
	switch action.GetResource().Resource {
	case "nodes":
		list := &corev1.NodeList{}
		for i := range 5000 {
			images := []corev1.ContainerImage{{Names: []string{strings.Repeat("x", 8000)}}}
			list.Items = append(list.Items, corev1.Node{ObjectMeta: bulky(i, 8000), Status: corev1.NodeStatus{Images: images}})
		}
		return true, list, nil
	case "leases":
		list := &coordinationv1.LeaseList{}
		for i := range 5000 {
			spec := coordinationv1.LeaseSpec{RenewTime: &metav1.MicroTime{Time: time.Now()}}
			list.Items = append(list.Items, coordinationv1.Lease{ObjectMeta: bulky(i, 4000), Spec: spec})
		}
		return true, list, nil
	case "pods", "csinodes":
		return false, nil, nil
	default:
		list := &storagev1.VolumeAttachmentList{}
		for i := range 20_000 {
			list.Items = append(list.Items, storagev1.VolumeAttachment{ObjectMeta: bulky(i, 2000)})
		}
		return true, list, nil
	}
}

func TestRelayKeepsLittleOfTheLargestCluster(t *testing.T) {
	withCluster(t, func(c *cluster) {
		c.PrependReactor("list", "*", hugeList)
		before := liveHeap()
		c.startRelay()
		megabytes := (liveHeap() - before) >> 20
		if t.Logf("keeps %d MB of 140", megabytes); megabytes > 30 {
			t.Error("the relay keeps more than the fields it reads")
		}
	})
}
