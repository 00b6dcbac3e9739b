package scheduling

import (
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	clienttesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/providers"
)

// clusterWideLists names the lists of a whole kind since the actions were cleared.
func (w *world) clusterWideLists() (lists []string) {
	for _, action := range w.Actions() {
		list, is := action.(clienttesting.ListAction)
		everywhere := action.GetNamespace() == "" || action.GetNamespace() == corev1.NamespaceNodeLease
		if is && everywhere && list.GetListRestrictions().Fields.Empty() {
			lists = append(lists, action.GetResource().Resource)
		}
	}
	return lists
}

func TestAnEventListsNoKindAcrossTheCluster(t *testing.T) {
	for name, trouble := range map[string]func(*world){
		"silent":  func(w *world) { w.destroy("a") },
		"deleted": func(w *world) { w.destroy("a"); w.must(w.Tracker().Delete(nodes, "", "a")) },
		"drift": func(w *world) {
			w.putPod(newPod("db", "old", "a", false))
			w.cloud.do(func() { delete(w.cloud.holders, "db") })
		},
	} {
		withWorld(t, func(w *world) {
			w.run()
			w.ClearActions()
			trouble(w)
			time.Sleep(time.Minute)
			wrote := false
			for _, action := range w.Actions() {
				wrote = wrote || action.GetVerb() == "patch"
			}
			if lists := w.clusterWideLists(); len(lists) > 0 || !wrote {
				w.t.Errorf("%s: wrote %t, and listed %v", name, wrote, lists)
			}
		})
	}
}

func TestARoleWithoutTheOptionalWatchesStillRepairs(t *testing.T) {
	withWorld(t, func(w *world) {
		for _, resource := range []string{"pods", "csinodes"} {
			w.PrependWatchReactor(resource, clienttesting.DefaultWatchReactor(nil, apierrors.NewForbidden(corev1.Resource(resource), "", errors.New("an old role"))))
		}
		w.run()
		w.destroy("a")
		w.within(15*time.Second, "the eviction", w.evicted("db"))
	})
}

// freeze makes a watch that is about to start deliver nothing.
func (w *world) freeze(resource string) {
	w.PrependWatchReactor(resource, func(clienttesting.Action) (bool, watch.Interface, error) { return true, watch.NewFake(), nil })
}

func TestAStaleCacheCausesNoWrite(t *testing.T) {
	// Each time the cache has node a on the dead machine a, and the cluster has it on a live one.
	for stale, change := range map[string]func(*world){
		"volumeattachments": func(w *world) {
			w.addVolume("logs")
			pod := newPod("logs", "logs", "a", true)
			pod.Spec.Volumes[0].PersistentVolumeClaim.ClaimName = "logs"
			w.add(pod)
			w.attachVia("logs", "a", "successor")
			w.must(w.Tracker().Delete(nodes, "", "a"))
		},
		"nodes": func(w *world) {
			object, err := w.Tracker().Get(nodes, "", "a")
			w.must(err)
			object.(*corev1.Node).Spec.ProviderID = "cloud://successor"
			w.must(w.Tracker().Update(nodes, object, ""))
		},
	} {
		withWorld(t, func(w *world) {
			w.freeze(stale)
			w.run()
			w.destroy("a")
			w.cloud.set("successor", providers.Machine{State: providers.Running})
			change(w)
			if time.Sleep(2 * time.Minute); w.evicted("db")() || w.tainted("a")() {
				w.t.Errorf("with stale %s, node a was repaired", stale)
			}
		})
	}
}
