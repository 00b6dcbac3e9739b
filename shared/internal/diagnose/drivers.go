package diagnose

import (
	"cmp"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// driverIndex is what the cluster shows of its storage drivers.
type driverIndex struct {
	classes map[string]*storagev1.StorageClass
	objects map[string]*storagev1.CSIDriver
	// registered counts the nodes whose CSINode lists each driver.
	registered map[string]int
	// words holds, for each driver that anything names, the words that its pods may bear.
	words       map[string][]string
	controllers []*corev1.Pod
	plugins     map[string][]*corev1.Pod
}

func (d *diagnosis) indexDrivers() *driverIndex {
	x := &driverIndex{
		classes: map[string]*storagev1.StorageClass{}, objects: map[string]*storagev1.CSIDriver{},
		registered: map[string]int{}, words: map[string][]string{}, plugins: map[string][]*corev1.Pod{},
	}
	for _, class := range d.Snapshot.Classes {
		x.classes[class.Name] = class
		x.words[state.CSIName(class.Provisioner)] = nil
	}
	for _, driver := range d.Snapshot.Drivers {
		x.objects[driver.Name], x.words[driver.Name] = driver, nil
	}
	for _, node := range d.Snapshot.CSINodes {
		for _, driver := range node.Spec.Drivers {
			x.registered[driver.Name]++
			x.words[driver.Name] = nil
		}
	}
	for name := range x.words {
		x.words[name] = catalogue.PodWords(name)
	}
	for _, pod := range d.Pods {
		if len(pod.Spec.Containers) > 0 {
			x.controllers = append(x.controllers, pod.Pod)
		}
	}
	for _, pod := range d.Snapshot.Plugins {
		x.plugins[pod.Spec.NodeName] = append(x.plugins[pod.Spec.NodeName], pod)
	}
	return x
}

// serves reports whether a pod is the driver's. Nothing in Kubernetes says so,
// so the pod goes to the driver whose name it resembles most.
func (x *driverIndex) serves(pod *corev1.Pod, driver string) bool {
	about := pod.Namespace + " " + pod.Name
	for _, container := range pod.Spec.Containers {
		about += " " + container.Name + " " + path.Base(container.Image)
	}
	for _, volume := range pod.Spec.Volumes {
		if volume.HostPath != nil {
			about += " " + volume.HostPath.Path
		}
	}
	likeness := func(words []string) int {
		return len(those(words, func(word string) bool { return strings.Contains(about, word) }))
	}
	own := likeness(catalogue.PodWords(driver))
	for _, words := range x.words {
		if likeness(words) > own {
			return false
		}
	}
	_, known := x.words[driver]
	return own > 0 || known && len(x.words) == 1 && x.registered[driver] > 0
}

func (x *driverIndex) podsOf(driver string, role state.Role, among []*corev1.Pod) []*corev1.Pod {
	return those(among, func(pod *corev1.Pod) bool {
		return state.HasRole(pod, role) && !state.Finished(pod) && x.serves(pod, driver)
	})
}

// installed reports whether anything shows that the driver is there.
func (x *driverIndex) installed(driver string) bool {
	return x.objects[driver] != nil || x.registered[driver] > 0 ||
		slices.ContainsFunc(x.controllers, func(pod *corev1.Pod) bool { return x.serves(pod, driver) })
}

func className(claim *corev1.PersistentVolumeClaim) string {
	return *cmp.Or(claim.Spec.StorageClassName, new(string))
}

func (d *diagnosis) classOf(st *model.Storage) *storagev1.StorageClass {
	if st.Claim == nil {
		return nil
	}
	return d.drivers().classes[className(st.Claim)]
}

// driverOf returns the CSI driver or external provisioner of a volume, or "".
func (d *diagnosis) driverOf(st *model.Storage) string {
	switch {
	case st == nil:
		return ""
	case st.PV != nil:
		return state.DriverOf(st.PV)
	case len(st.Attachments) > 0:
		return st.Attachments[0].Spec.Attacher
	case st.Claim != nil && st.Claim.Annotations[state.ProvisionerAnnotation] != "":
		return state.CSIName(st.Claim.Annotations[state.ProvisionerAnnotation])
	case d.classOf(st) != nil && d.classOf(st).Provisioner != noProvisioner:
		return state.CSIName(d.classOf(st).Provisioner)
	}
	return ""
}

func (d *diagnosis) theDriver(st *model.Storage) string {
	if driver := d.driverOf(st); driver != "" {
		return "driver " + driver
	}
	return "the driver"
}

// needsAttach is false where nothing shows that it does.
func (d *diagnosis) needsAttach(st *model.Storage) bool {
	if driver := d.drivers().objects[d.driverOf(st)]; driver != nil && st.PV != nil {
		return driver.Spec.AttachRequired == nil || *driver.Spec.AttachRequired
	}
	return st.Volume != nil || len(st.Attachments) > 0
}

// unwell says why a driver's pod does not work, or is empty.
func (d *diagnosis) unwell(pod *corev1.Pod) string {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && waiting.Reason != "" {
			return "in " + waiting.Reason
		}
	}
	switch node := d.Node(pod.Spec.NodeName); {
	case pod.Spec.NodeName == "" && pod.Status.Phase == corev1.PodPending:
		return "without a node"
	case node != nil && d.down(node):
		return "on node " + node.Name + ", which is down"
	case pod.Status.Phase == corev1.PodPending, state.PodCondition(pod, corev1.PodReady).Status == corev1.ConditionFalse:
		return "not Ready"
	}
	return ""
}

// allUnwell reports whether there are pods, and none works.
func (d *diagnosis) allUnwell(pods []*corev1.Pod) bool {
	return len(pods) > 0 && !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return d.unwell(pod) == "" })
}

// crashing tells a pod that has failed from one that is only starting.
func crashing(unwell string) bool {
	return strings.HasSuffix(unwell, "BackOff") || strings.Contains(unwell, "Err")
}
