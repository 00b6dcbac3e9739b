package main

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// script is the floor: the writes that a recovery needs, by someone who knows
// all in advance and checks nothing. It waits only where a write would come too
// early to have its effect, and leaves no Events.
type script struct {
	cloud *lab.Cloud
	// spare is needed by detach only.
	dead, spare *lab.Node
	db, crowd   *lab.Workload
	chores      *sync.WaitGroup
}

func (s script) evict() {
	pods := s.db.Pods()
	s.dead.Patch(`{"spec":{"taints":[{"key":"node.kubernetes.io/out-of-service","effect":"NoSchedule"}]}}`)
	s.deletePods(pods)
	// The node's other pods must move too, but nothing waits for them.
	if s.crowd != nil {
		s.chores.Go(func() { s.deletePods(s.crowd.Pods()) })
	}
}

func (s script) standIn() {
	c := s.cloud.Cluster()
	s.deletePods(s.db.Pods())
	placeholder := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.dead.Name}, Spec: corev1.NodeSpec{Unschedulable: true}}
	_, err := c.Client.CoreV1().Nodes().Create(c.Context(), placeholder, metav1.CreateOptions{})
	c.Must(err)
	s.dead.Delete()
}

func (s script) deletePods(pods []*corev1.Pod) {
	c := s.cloud.Cluster()
	for _, pod := range pods {
		api := c.Client.CoreV1().Pods(pod.Namespace)
		_, err := api.Patch(c.Context(), pod.Name, types.MergePatchType, []byte(`{"status":{"phase":"Failed"}}`), metav1.PatchOptions{}, "status")
		c.Must(err)
		// The pod's controller may be quicker, and its successor has the same name.
		err = api.Delete(c.Context(), pod.Name, metav1.DeleteOptions{
			GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions(string(pod.UID)),
		})
		if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			c.Must(err)
		}
	}
}

func (s script) detach() {
	c, volume := s.cloud.Cluster(), s.db.Volumes[0]
	s.evict()
	_, err := s.cloud.Model.Detach(volume.Disk.Num, s.dead.Machine.Num, false, cloud.API)
	c.Must(err)
	c.WaitFor("the detach", func() bool {
		return !slices.Contains(volume.Holders(), s.dead.Machine.Num) && volume.AttachmentOn(s.dead).DeletionTimestamp != nil
	})
	s.patchAttachment(s.dead, `{"metadata":{"finalizers":null}}`)
	if waiting := volume.AttachmentOn(s.spare); waiting != nil && waiting.Status.AttachError != nil {
		s.patchAttachment(s.spare, `{"metadata":{"annotations":{"retry":"now"}}}`)
	}
}

func (s script) reattach() { s.patchAttachment(s.dead, `{"status":{"attached":false}}`, "status") }

func (s script) patchAttachment(on *lab.Node, patch string, subresource ...string) {
	c := s.cloud.Cluster()
	_, err := c.Client.StorageV1().VolumeAttachments().
		Patch(c.Context(), s.db.Volumes[0].AttachmentName(on), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresource...)
	c.Must(err)
}

func sleepUntil(moment time.Time) { time.Sleep(time.Until(moment)) }
