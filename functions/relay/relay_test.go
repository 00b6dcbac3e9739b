package relay_test

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared"
)

func TestDeletionCarriesTheIDsThatVanishWithTheNode(t *testing.T) {
	for annotation, want := range map[string]map[string]string{
		`{"csi.hetzner.cloud":"42"}`: {"csi.hetzner.cloud": "42"},
		`{"csi.hetzner.cloud":42}`:   nil,
	} {
		withCluster(t, func(c *cluster) {
			node := newNode("a")
			node.Spec.ProviderID = "hcloud://42"
			node.Annotations = map[string]string{"csi.volume.kubernetes.io/nodeid": annotation}
			c.join(node, 0)
			c.startRelay()
			c.must(nil, c.CoreV1().Nodes().Delete(c.t.Context(), "a", metav1.DeleteOptions{}))
			c.expect("0s node.deleted a")
			if got := c.signals[0]; got.ProviderID != "hcloud://42" || !maps.Equal(got.CSINodeIDs, want) {
				c.t.Errorf("sent %+v", got)
			}
		})
	}
}

func TestNodeReplacedBetweenTwoListsCountsAsDeleted(t *testing.T) {
	withCluster(t, func(c *cluster) {
		node := newNode("a")
		node.Spec.ProviderID = "hcloud://1"
		c.join(node, 0)
		c.startRelay()
		node.UID, node.Spec.ProviderID = "another", "hcloud://2"
		c.must(c.CoreV1().Nodes().Update(c.t.Context(), node, metav1.UpdateOptions{}))
		c.expect("0s node.deleted a")
		if got := c.signals[0].ProviderID; got != "hcloud://1" {
			c.t.Errorf("sent %s", got)
		}
	})
}

func TestDeletedPlaceholderIsRelayedOnlyIfAKubeletHadAdoptedIt(t *testing.T) {
	withCluster(t, func(c *cluster) {
		c.startRelay()
		bare, adopted := newNode("bare"), newNode("adopted")
		adopted.Status.NodeInfo.KubeletVersion = "v1.34.3"
		for _, node := range []*corev1.Node{bare, adopted} {
			node.Labels = map[string]string{wellknown.PlaceholderLabel: "true"}
			c.must(nil, c.Tracker().Add(node))
			c.must(nil, c.CoreV1().Nodes().Delete(c.t.Context(), node.Name, metav1.DeleteOptions{}))
		}
		c.expect("0s node.deleted adopted")
	})
}

func TestAttachmentErrorIsSentOnceHoweverOftenTheDriverRetries(t *testing.T) {
	withCluster(t, func(c *cluster) {
		attachment := &storagev1.VolumeAttachment{ObjectMeta: metav1.ObjectMeta{Name: "csi-1"}}
		attachment.Spec.NodeName = "a"
		c.must(nil, c.Tracker().Add(attachment))
		c.startRelay()
		for _, side := range []**storagev1.VolumeError{&attachment.Status.AttachError, &attachment.Status.DetachError} {
			for try := range 20 {
				*side = &storagev1.VolumeError{Message: fmt.Sprint("attempt ", try)}
				c.must(c.StorageV1().VolumeAttachments().Update(c.t.Context(), attachment, metav1.UpdateOptions{}))
			}
		}
		c.must(nil, c.StorageV1().VolumeAttachments().Delete(c.t.Context(), "csi-1", metav1.DeleteOptions{}))
		c.expect("0s attachment.failed a", "0s attachment.failed a")
		if got := c.signals[0].Attachment; got != "csi-1" {
			c.t.Errorf("sent %s", got)
		}
	})
}

func TestCheckNamesTheWatchThatIsForbidden(t *testing.T) {
	for _, resource := range []string{"nodes", "leases", "volumeattachments"} {
		kube := fake.NewSimpleClientset()
		if _, err := shared.NewCache(t.Context(), kube, slog.New(slog.DiscardHandler)); err != nil {
			t.Fatal(err)
		}
		kube.PrependWatchReactor(resource, func(action clienttesting.Action) (bool, watch.Interface, error) {
			return true, nil, apierrors.NewForbidden(action.GetResource().GroupResource(), "", errors.New("no"))
		})
		if _, err := shared.NewCache(t.Context(), kube, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), "grant list and watch on "+resource) {
			t.Errorf("with %s forbidden: %v", resource, err)
		}
	}
}
