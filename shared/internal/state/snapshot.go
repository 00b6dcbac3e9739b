// Package state is what was read from Kubernetes and the clouds, as plain data.
package state

import (
	"maps"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/providers"
)

// Snapshot is everything that the rules see.
type Snapshot struct {
	// Time is the earliest that the API server's clock can have shown just before
	// the Leases were read, so that no Lease looks older than it is.
	Time time.Time `json:"time"`
	// Uncertainty is how much later that clock may have been.
	Uncertainty time.Duration `json:"-"`
	// ReadAt is the same moment by our own clock.
	ReadAt time.Time `json:"-"`
	// RenewedBy holds, by the clock of Time, when a watch first showed a node's Lease as it is here.
	RenewedBy map[string]time.Time `json:"-"`

	Nodes       []*corev1.Node                  `json:"nodes,omitempty"`
	Leases      []*coordinationv1.Lease         `json:"leases,omitempty"`
	CSINodes    []*storagev1.CSINode            `json:"csiNodes,omitempty"`
	Attachments []*storagev1.VolumeAttachment   `json:"volumeAttachments,omitempty"`
	Volumes     []*corev1.PersistentVolume      `json:"persistentVolumes,omitempty"`
	Claims      []*corev1.PersistentVolumeClaim `json:"persistentVolumeClaims,omitempty"`
	Pods        []*corev1.Pod                   `json:"pods,omitempty"`
	// OtherPods are the pods of silent nodes that have no bearing on any volume.
	OtherPods []corev1.Pod `json:"otherPods,omitempty"`
	// OwnLeases are unmoor's own, such as detach locks.
	OwnLeases []*coordinationv1.Lease `json:"ownLeases,omitempty"`
	Settings  Settings                `json:"settings,omitzero"`
	Diagnostics

	// Survey marks a read for a person, who is also told of what merely lies unused.
	Survey bool `json:"survey,omitempty"`
	// FromFiles marks objects that somebody saved, in which any kind is Partial.
	FromFiles bool `json:"fromFiles,omitempty"`

	// Partial holds the kinds, such as "Node", of which the snapshot may lack
	// objects that exist. For any other kind, absent means deleted.
	Partial map[string]bool `json:"partial,omitempty"`
	// Unread holds the error that made a kind Partial.
	Unread map[string]string `json:"unread,omitempty"`
	// Focus, if not nil, names the only nodes whose pods and volumes were read.
	Focus map[string]bool `json:"focus,omitempty"`

	// Clouds holds each cloud that was asked, by name.
	Clouds map[string]*Cloud `json:"clouds,omitempty"`
	// Pending names the clouds that have yet to answer.
	Pending map[string]bool `json:"-"`

	// Changed names the PVs and attachments that changed while the clouds
	// were read. The two views of those cannot be compared.
	Changed map[string]bool `json:"unsettled,omitempty"`
	// StillDeleted, if set, is a time after ReadAt at which all of this still held for the deleted Nodes.
	StillDeleted time.Time `json:"-"`
	// SeenDead is when, by the clock of Time, a node's machine was first seen dead.
	SeenDead map[string]time.Time `json:"seenDead,omitempty"`

	// Watch is empty outside a pass that may write.
	Watch Watch `json:"-"`

	Policy Policy `json:"policy,omitzero"`
}

// Missed notes that a kind could not be read, unless err is nil or that is known.
func (s *Snapshot) Missed(kind string, err error) {
	if err == nil || s.Unread[kind] != "" {
		return
	}
	// Copies of the snapshot share the maps.
	partial, unread := map[string]bool{kind: true}, map[string]string{kind: err.Error()}
	maps.Copy(partial, s.Partial)
	maps.Copy(unread, s.Unread)
	s.Partial, s.Unread = partial, unread
}

// Cloud is one cloud's answers. An id that is absent was not read.
type Cloud struct {
	providers.Inventory
	// Error says why some or all of it could not be read.
	Error string `json:"error,omitempty"`
	// BadCredentials means that the error will not pass by itself.
	BadCredentials bool `json:"badCredentials,omitempty"`
	// NoCredentials means that, moreover, none are configured.
	NoCredentials bool `json:"noCredentials,omitempty"`
	// Sighted are the machines, now not found, that these credentials have seen
	// running while their kubelets renewed.
	Sighted map[providers.MachineID]bool `json:"sighted,omitempty"`

	// Power holds the machines that were read again with all that fencing needs.
	Power      map[providers.MachineID]providers.Machine `json:"power,omitempty"`
	PowerError string                                    `json:"powerError,omitempty"`

	// Unnamed are the driver's disks that no volume names. They are kept out of
	// the inventory, since they do not show that the credentials see this cluster.
	Unnamed      []providers.Disk `json:"unnamedDisks,omitempty"`
	UnnamedError string           `json:"unnamedDisksError,omitempty"`
}

// Policy is the part of the configuration that the rules obey.
type Policy struct {
	NoPlaceholder bool `json:"noPlaceholder,omitempty"`
	// ClusterTags, all together, mark a machine as this cluster's.
	ClusterTags map[string]string `json:"clusterTags,omitempty"`
	// Fence is never saved, since it tells of the machine that unmoor runs on.
	Fence FencePolicy `json:"-"`
	// IgnoredDrivers are the CSI drivers whose pods are never moved.
	IgnoredDrivers []string `json:"ignoredDrivers,omitempty"`
}
