package observe

import (
	"maps"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/fake"
	k8stesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/state"
)

func podOn(node, name string, phase corev1.PodPhase) *corev1.Pod {
	data := corev1.Volume{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "db", Name: name, UID: types.UID(node + name)},
		Spec:       corev1.PodSpec{NodeName: node, Volumes: []corev1.Volume{data}},
		Status:     corev1.PodStatus{Phase: phase},
	}
}

// lagging is an API server whose cache still has older pods.
func lagging(cached []corev1.Pod, current ...runtime.Object) Observer {
	api := fake.NewClientset(current...)
	api.PrependReactor("list", "pods", func(action k8stesting.Action) (bool, runtime.Object, error) {
		return action.(k8stesting.ListActionImpl).ListOptions.ResourceVersion == "0", &corev1.PodList{Items: cached}, nil
	})
	return Observer{Kube: kube.New(api)}
}

func TestADeletedNodesPodsDoNotComeFromALaggingCache(t *testing.T) {
	diskless := podOn("deleted", "diskless", corev1.PodRunning)
	diskless.Spec.Volumes = nil
	o := lagging(
		[]corev1.Pod{
			*podOn("deleted", "started", corev1.PodPending), *podOn("deleted", "moved", corev1.PodRunning),
			*podOn("deleted", "gone", corev1.PodRunning), *podOn("deleted", "diskless", corev1.PodRunning),
		},
		podOn("deleted", "started", corev1.PodRunning), podOn("deleted", "new", corev1.PodRunning), podOn("b", "moved", corev1.PodPending), diskless,
		&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "b"}},
	)
	for name, each := range map[string]struct {
		scope   Scope
		started map[string]bool
	}{
		"a sweep":  {Scope{All: true}, map[string]bool{"started": true, "new": true, "moved": false}},
		"an event": {Scope{Nodes: []string{"deleted"}}, map[string]bool{"started": true}},
	} {
		s, err := o.Cluster(t.Context(), each.scope)
		if err != nil {
			t.Fatal(err)
		}
		started := map[string]bool{}
		for _, pod := range s.Pods {
			started[pod.Name] = state.Started(pod)
		}
		if len(s.Pods) != len(each.started) || !maps.Equal(started, each.started) {
			t.Errorf("%s has %d pods, started: %v; want %v", name, len(s.Pods), started, each.started)
		}
	}
}

func TestALaggingCacheConfirmsNoDeletedNode(t *testing.T) {
	seen := podOn("deleted", "pg", corev1.PodPending)
	for phase, want := range map[corev1.PodPhase]bool{corev1.PodPending: true, corev1.PodRunning: false} {
		s := &state.Snapshot{Time: time.Now().Add(-confirmAfter), Pods: []*corev1.Pod{seen}}
		lagging([]corev1.Pod{*seen}, podOn("deleted", "pg", phase)).ConfirmDeleted(t.Context(), s)
		if confirmed := !s.StillDeleted.IsZero(); confirmed != want {
			t.Errorf("with the pod now %s, confirmed is %t", phase, confirmed)
		}
	}
}
