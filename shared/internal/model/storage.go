package model

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/state"
)

// Storage is a claim, its PV and their attachments, of any driver. It is linked
// by name, so it holds together where some of the objects are missing.
type Storage struct {
	// ClaimName and PVName are empty where nothing names one.
	ClaimName types.NamespacedName
	PVName    string
	Claim     *corev1.PersistentVolumeClaim
	PV        *corev1.PersistentVolume
	// Volume is nil unless this is a known cloud's disk.
	Volume      *Volume
	Pods        []*Pod
	Attachments []*storagev1.VolumeAttachment
}

// StorageIndex finds Storage by any of its parts.
type StorageIndex struct {
	// All is sorted by claim, then by PV.
	All          []*Storage
	ByClaim      map[types.NamespacedName]*Storage
	ByPV         map[string]*Storage
	ByAttachment map[string]*Storage
	ByDisk       map[string]*Storage
	ByPod        map[*Pod][]*Storage
}

// Storage is the one graph of the cluster's volumes, whatever their driver.
func (c *Cluster) Storage() *StorageIndex { return c.storage }

func newStorageIndex(snapshot *state.Snapshot) *StorageIndex {
	x := &StorageIndex{
		ByClaim: map[types.NamespacedName]*Storage{}, ByPV: map[string]*Storage{}, ByAttachment: map[string]*Storage{},
		ByDisk: map[string]*Storage{}, ByPod: map[*Pod][]*Storage{},
	}
	x.addVolumes(snapshot)
	return x
}

func (x *StorageIndex) sort() {
	slices.SortStableFunc(x.All, func(a, b *Storage) int {
		return cmp.Or(cmp.Compare(a.ClaimName.Namespace, b.ClaimName.Namespace), cmp.Compare(a.ClaimName.Name, b.ClaimName.Name), cmp.Compare(a.PVName, b.PVName))
	})
}

func (x *StorageIndex) add(s *Storage) *Storage {
	x.All = append(x.All, s)
	return s
}

func (x *StorageIndex) ofPV(name string) *Storage {
	if x.ByPV[name] == nil {
		x.ByPV[name] = x.add(&Storage{PVName: name})
	}
	return x.ByPV[name]
}

func (x *StorageIndex) addVolumes(snapshot *state.Snapshot) {
	for _, claim := range byName(snapshot.Claims) {
		var s *Storage
		if pv := claim.Spec.VolumeName; pv != "" && x.ByPV[pv] == nil {
			s = x.ofPV(pv)
		} else {
			s = x.add(&Storage{PVName: pv})
		}
		s.Claim, s.ClaimName = claim, types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}
		x.ByClaim[s.ClaimName] = s
	}
	for _, pv := range byName(snapshot.Volumes) {
		s := x.ofPV(pv.Name)
		s.PV = pv
		if ref := pv.Spec.ClaimRef; ref != nil && s.Claim == nil && pv.Status.Phase == corev1.VolumeBound {
			if name := (types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}); x.ByClaim[name] == nil {
				s.ClaimName, x.ByClaim[name] = name, s
			}
		}
	}
}

func (x *StorageIndex) ofClaim(name types.NamespacedName) *Storage {
	if x.ByClaim[name] == nil {
		x.ByClaim[name] = x.add(&Storage{ClaimName: name})
	}
	return x.ByClaim[name]
}

func (x *StorageIndex) attach(s *Storage, attachment *storagev1.VolumeAttachment) {
	s.Attachments, x.ByAttachment[attachment.Name] = append(s.Attachments, attachment), s
}

func (x *StorageIndex) use(s *Storage, pod *Pod) {
	if s != nil && !slices.Contains(x.ByPod[pod], s) {
		s.Pods, x.ByPod[pod] = append(s.Pods, pod), append(x.ByPod[pod], s)
		pod.Volumes = appendNew(pod.Volumes, s.Volume)
	}
}

// AttachmentOn returns the attachment for a node, or nil.
func (s *Storage) AttachmentOn(node string) *storagev1.VolumeAttachment {
	for _, attachment := range s.Attachments {
		if attachment.Spec.NodeName == node {
			return attachment
		}
	}
	return nil
}

// Unbound reports whether the claim is there, and has no PV yet.
func (s *Storage) Unbound() bool { return s.Claim != nil && s.PVName == "" }

// Users are the pods that have not ended.
func (s *Storage) Users() []*Pod {
	return slices.DeleteFunc(slices.Clone(s.Pods), func(pod *Pod) bool { return state.Finished(pod.Pod) })
}

// OneNodeOnly reports whether Kubernetes keeps the volume from a second node.
func (s *Storage) OneNodeOnly() bool {
	var modes []corev1.PersistentVolumeAccessMode
	if s.PV != nil {
		modes = s.PV.Spec.AccessModes
	} else if s.Claim != nil {
		modes = s.Claim.Spec.AccessModes
	}
	return len(modes) > 0 && !slices.Contains(modes, corev1.ReadWriteMany) && !slices.Contains(modes, corev1.ReadOnlyMany)
}

// Driver is the volume's CSI driver, or empty for any other kind of volume.
func (s *Storage) Driver() string {
	if s.PV == nil || s.PV.Spec.CSI == nil {
		return ""
	}
	return s.PV.Spec.CSI.Driver
}

// LocalTo reports whether the volume's data is on the node itself: it is a local or
// hostPath volume, or its driver has pinned it to that one node.
func (s *Storage) LocalTo(node *Node) bool {
	switch {
	case s.PV == nil || s.Volume != nil:
		return false
	case s.PV.Spec.Local != nil || s.PV.Spec.HostPath != nil:
		return true
	case s.PV.Spec.NodeAffinity == nil || s.PV.Spec.NodeAffinity.Required == nil:
		return false
	}
	namesNode := func(r corev1.NodeSelectorRequirement) bool {
		return r.Operator == corev1.NodeSelectorOpIn && len(r.Values) == 1 && (r.Key == corev1.LabelHostname || r.Values[0] == node.Name ||
			node.Object != nil && r.Values[0] == node.Object.Labels[corev1.LabelHostname])
	}
	terms := s.PV.Spec.NodeAffinity.Required.NodeSelectorTerms
	return len(terms) == 1 && slices.ContainsFunc(slices.Concat(terms[0].MatchExpressions, terms[0].MatchFields), namesNode)
}
