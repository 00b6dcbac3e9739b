package shared

import "slices"

// Blind reports whether a kind that it takes to judge a pod could not be read,
// so that a diagnosis with no finding is no proof that all is well.
func (s *Snapshot) Blind() bool {
	needed := []string{"Pod", "PersistentVolumeClaim", "PersistentVolume", "VolumeAttachment", "Node"}
	return slices.ContainsFunc(needed, func(kind string) bool { return s.cluster.Snapshot.Unread[kind] != "" })
}
