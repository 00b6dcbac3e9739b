package repair

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/report"
)

// affectedBy lists what a repair of those objects can touch, and names the first
// unmoor/skip mark among them. A taint or placeholder releases all of a node's
// volumes, so a node brings in every pod, claim and PV on it, whatever the driver.
func (r *rules) affectedBy(objects []report.Object) (targets []plan.Target, hold string) {
	a := affected{index: r.Storage(), seen: map[report.Object]bool{}}
	for _, object := range objects {
		switch object.Kind {
		case "Node":
			a.addNode(r.Node(object.Name))
		case "Pod":
			if pod := r.Pod(object.Namespace, object.Name); pod != nil {
				a.add("Pod", pod)
			}
		case "PersistentVolumeClaim":
			a.addStorage(a.index.ByClaim[types.NamespacedName{Namespace: object.Namespace, Name: object.Name}])
		case "PersistentVolume":
			a.addStorage(a.index.ByPV[object.Name])
		}
	}
	return a.targets, a.hold
}

type affected struct {
	index   *model.StorageIndex
	seen    map[report.Object]bool
	targets []plan.Target
	hold    string
}

func (a *affected) add(kind string, object metav1.Object) {
	each := target(kind, object)
	if a.seen[each.Object] {
		return
	}
	a.seen[each.Object], a.targets = true, append(a.targets, each)
	if a.hold == "" && wellknown.Skipped(object) {
		a.hold = fmt.Sprintf("%s is marked %s", each, wellknown.SkipLabel)
	}
}

func (a *affected) addNode(node *model.Node) {
	if node == nil {
		return
	}
	if node.Object != nil {
		a.add("Node", node.Object)
	}
	for _, pod := range node.Pods {
		a.add("Pod", pod)
		for _, s := range a.index.ByPod[pod] {
			a.addStorage(s)
		}
	}
	for _, attachment := range node.Attachments {
		a.addStorage(a.index.ByAttachment[attachment.Name])
	}
	for _, attachment := range node.OtherAttachments {
		a.addStorage(a.index.ByAttachment[attachment.Name])
	}
}

func (a *affected) addStorage(s *model.Storage) {
	if s == nil {
		return
	}
	if s.Claim != nil {
		a.add("PersistentVolumeClaim", s.Claim)
	}
	if s.PV != nil {
		a.add("PersistentVolume", s.PV)
	}
	// A shared file system may have thousands of pods elsewhere, which no repair here touches.
	if s.Volume != nil || s.OneNodeOnly() {
		for _, pod := range s.Pods {
			a.add("Pod", pod)
		}
	}
}
