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

// Storage builds the index when it is first needed, which it is not in a healthy cluster's sweep.
func (c *Cluster) Storage() *StorageIndex {
	c.storageOnce.Do(func() {
		x := &StorageIndex{
			ByClaim: map[types.NamespacedName]*Storage{}, ByPV: map[string]*Storage{}, ByAttachment: map[string]*Storage{},
			ByDisk: map[string]*Storage{}, ByPod: map[*Pod][]*Storage{},
		}
		x.addVolumes(c)
		x.addUsers(c)
		slices.SortStableFunc(x.All, func(a, b *Storage) int {
			return cmp.Or(cmp.Compare(a.ClaimName.Namespace, b.ClaimName.Namespace), cmp.Compare(a.ClaimName.Name, b.ClaimName.Name), cmp.Compare(a.PVName, b.PVName))
		})
		c.storage = x
	})
	return c.storage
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

func (x *StorageIndex) addVolumes(c *Cluster) {
	for _, claim := range byName(c.Snapshot.Claims) {
		var s *Storage
		if pv := claim.Spec.VolumeName; pv != "" && x.ByPV[pv] == nil {
			s = x.ofPV(pv)
		} else {
			s = x.add(&Storage{PVName: pv})
		}
		s.Claim, s.ClaimName = claim, types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}
		x.ByClaim[s.ClaimName] = s
	}
	for _, pv := range byName(c.Snapshot.Volumes) {
		s := x.ofPV(pv.Name)
		s.PV = pv
		if ref := pv.Spec.ClaimRef; ref != nil && s.Claim == nil && pv.Status.Phase == corev1.VolumeBound {
			if name := (types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}); x.ByClaim[name] == nil {
				s.ClaimName, x.ByClaim[name] = name, s
			}
		}
	}
	for _, volume := range c.Volumes {
		var s *Storage
		if volume.PV != nil {
			s = x.ofPV(volume.PV.Name)
		} else {
			s = x.add(&Storage{Pods: volume.Pods})
			for _, attachment := range volume.Attachments {
				x.attach(s, attachment.VolumeAttachment)
			}
			for _, pod := range volume.Pods {
				x.ByPod[pod] = append(x.ByPod[pod], s)
			}
		}
		s.Volume, x.ByDisk[volume.Disk.String()] = volume, s
	}
}

func (x *StorageIndex) attach(s *Storage, attachment *storagev1.VolumeAttachment) {
	s.Attachments, x.ByAttachment[attachment.Name] = append(s.Attachments, attachment), s
}

func (x *StorageIndex) addUsers(c *Cluster) {
	for _, attachment := range byName(c.Snapshot.Attachments) {
		if pv := attachment.Spec.Source.PersistentVolumeName; pv != nil {
			x.attach(x.ofPV(*pv), attachment)
		}
	}
	for _, pod := range c.Pods {
		for _, claim := range state.ClaimNames(pod.Pod) {
			name := types.NamespacedName{Namespace: pod.Namespace, Name: claim}
			if x.ByClaim[name] == nil {
				x.ByClaim[name] = x.add(&Storage{ClaimName: name})
			}
			if s := x.ByClaim[name]; !slices.Contains(x.ByPod[pod], s) {
				s.Pods, x.ByPod[pod] = append(s.Pods, pod), append(x.ByPod[pod], s)
			}
		}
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
