package relay_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
)

func TestMissedHeartbeatAndResumptionAreEachSentOnce(t *testing.T) {
	withCluster(t, func(c *cluster) {
		c.join(newNode("a"), 0)
		c.join(newNode("b"), 0)
		c.startRelay()
		c.beat(2, 0, "a", "b")
		c.beat(6, 0, "b")
		c.beat(3, 0, "a", "b")
		c.expect("32s node.silent a", "90s node.resumed a")
	})
}

func TestHealthyClusterCostsOnlyItsWatches(t *testing.T) {
	for _, clockError := range []time.Duration{0, -5 * time.Second, -time.Hour, time.Hour} {
		withCluster(t, func(c *cluster) {
			c.join(newNode("a"), -clockError)
			time.Sleep(time.Millisecond)
			c.startRelay()
			c.renew(clockError, "a")
			c.ClearActions()
			c.beat(30, clockError, "a")
			c.expect()
			if requests := len(c.Actions()) - 30; requests != 0 {
				c.t.Errorf("%d requests with the node's clock %v off", requests, clockError)
			}
		})
	}
}

func TestStartUpCatchesWhatHappenedMeanwhile(t *testing.T) {
	tainted := func(name, value string) *corev1.Node {
		node := newNode(name)
		node.Spec.Taints = []corev1.Taint{{Key: corev1.TaintNodeOutOfService, Value: value, Effect: corev1.TaintEffectNoExecute}}
		return node
	}
	withCluster(t, func(c *cluster) {
		c.join(tainted("back", wellknown.TaintValue), time.Second)
		c.join(tainted("theirs", "nodeshutdown"), time.Second)
		c.join(tainted("dead", wellknown.TaintValue), time.Hour)
		c.join(newNode("dying"), 8*time.Second)
		c.startRelay()
		c.beat(3, 0, "back", "theirs")
		// The sweep at start-up covers the time until the watch has seen a Lease move or stand still.
		c.expect("10s node.resumed back", "12s node.silent dead", "12s node.silent dying")
	})
}

func TestSilenceFollowsTheLeasesDuration(t *testing.T) {
	withCluster(t, func(c *cluster) {
		c.leaseSeconds = 120
		c.join(newNode("a"), 0)
		c.startRelay()
		for range 10 {
			time.Sleep(30 * time.Second)
			c.renew(0, "a")
		}
		time.Sleep(time.Minute)
		c.expect("336s node.silent a")
	})
}

func TestANodeThatNeverGetsALeaseIsSilent(t *testing.T) {
	withCluster(t, func(c *cluster) {
		c.startRelay()
		c.must(nil, c.Tracker().Add(newNode("a")))
		time.Sleep(time.Minute)
		c.expect("12s node.silent a")
	})
}

func TestTaintThatLandsOnALiveNodeIsReported(t *testing.T) {
	withCluster(t, func(c *cluster) {
		node := newNode("a")
		c.join(node, 0)
		c.startRelay()
		c.beat(1, 0, "a")
		node.Spec.Taints = []corev1.Taint{wellknown.Taint()}
		c.must(c.CoreV1().Nodes().Update(c.t.Context(), node, metav1.UpdateOptions{}))
		c.beat(3, 0, "a")
		c.expect("10s node.resumed a")
	})
}

func TestDeletedLeaseIsSilenceOnlyWhileItsNodeStays(t *testing.T) {
	withCluster(t, func(c *cluster) {
		c.join(newNode("stays"), 0)
		c.join(newNode("goes"), 0)
		c.startRelay()
		c.must(nil, c.CoreV1().Nodes().Delete(c.t.Context(), "goes", metav1.DeleteOptions{}))
		for _, name := range []string{"stays", "goes"} {
			c.must(nil, c.CoordinationV1().Leases(corev1.NamespaceNodeLease).Delete(c.t.Context(), name, metav1.DeleteOptions{}))
		}
		time.Sleep(time.Minute)
		c.expect("0s node.deleted goes", "12s node.silent stays")
	})
}

func TestBrokenWatchStillTellsSilentNodesFromLiveOnes(t *testing.T) {
	withCluster(t, func(c *cluster) {
		c.join(newNode("a"), 0)
		c.join(newNode("b"), 0)
		c.startRelay()
		c.deaf.Store(true)
		c.beat(3, 0, "a", "b")
		c.beat(3, 0, "b")
		c.expect("48s node.silent a")
	})
}

func TestOutageOfTheAPIServerCallsNoLiveNodeSilent(t *testing.T) {
	withCluster(t, func(c *cluster) {
		for _, name := range []string{"a", "b", "died"} {
			c.join(newNode(name), 0)
		}
		c.startRelay()
		c.ClearActions()
		c.away.Store(true)
		time.Sleep(100*time.Second - time.Millisecond)
		if requests := len(c.Actions()); requests > 100 {
			c.t.Errorf("%d requests during the outage", requests)
		}
		c.away.Store(false)
		c.beat(3, 0, "a", "b")
		c.expect("112s node.silent died")
	})
}
