package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	translation "k8s.io/csi-translation-lib"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
)

// MachineRef is a machine's id in its cloud. The zero value is no machine.
type MachineRef struct {
	Cloud string
	ID    providers.MachineID
}

func (r MachineRef) String() string { return r.Cloud + "/" + string(r.ID) }

// Known reports whether the reference names a machine.
func (r MachineRef) Known() bool { return r.ID != "" }

func (r MachineRef) isName() bool {
	_, named := r.ID.Name()
	return named
}

// DiskRef is a disk's id in its cloud. The zero value is no disk.
type DiskRef struct {
	Cloud string
	ID    providers.DiskID
}

func (r DiskRef) String() string { return r.Cloud + "/" + string(r.ID) }

// Catalog reduces every spelling of a machine or a volume to a cloud's id.
type Catalog struct {
	all      []providers.Provider
	byName   map[string]providers.Provider
	byDriver map[string]string
}

// NewCatalog indexes the providers.
func NewCatalog(all []providers.Provider) Catalog {
	catalog := Catalog{all: all, byName: map[string]providers.Provider{}, byDriver: map[string]string{}}
	for _, provider := range all {
		traits := provider.Traits()
		catalog.byName[traits.Name] = provider
		for _, driver := range traits.Drivers {
			catalog.byDriver[driver] = traits.Name
		}
	}
	return catalog
}

// Provider returns a cloud's provider, or nil.
func (c Catalog) Provider(cloud string) providers.Provider { return c.byName[cloud] }

// CloudOf returns the cloud of a CSI driver, or "" for one that is not known.
func (c Catalog) CloudOf(driver string) string { return c.byDriver[driver] }

// Drivers lists the known CSI drivers.
func (c Catalog) Drivers() []string { return slices.Sorted(maps.Keys(c.byDriver)) }

// ProviderID returns no machine, and no error, for an id that names no known cloud.
func (c Catalog) ProviderID(providerID string) (MachineRef, error) {
	if providerID == "" {
		return MachineRef{}, nil
	}
	for _, provider := range c.all {
		id, err := provider.ParseProviderID(providerID)
		if errors.Is(err, providers.ErrNotMine) {
			continue
		}
		if err != nil {
			return MachineRef{}, fmt.Errorf("providerID %q: %w", providerID, err)
		}
		return MachineRef{provider.Traits().Name, id}, nil
	}
	return MachineRef{}, nil
}

// NodeID returns no machine, and no error, for a driver that is not known, or a
// machine that its provider leaves alone.
func (c Catalog) NodeID(driver, nodeID string) (MachineRef, error) {
	cloud := c.byDriver[driver]
	if cloud == "" || nodeID == "" {
		return MachineRef{}, nil
	}
	id, err := c.byName[cloud].ParseNodeID(nodeID)
	if errors.Is(err, providers.ErrNotMine) {
		return MachineRef{}, nil
	}
	if err != nil {
		return MachineRef{}, fmt.Errorf("node id %q of %s: %w", nodeID, driver, err)
	}
	return MachineRef{cloud, id}, nil
}

var translator = translation.New()

// disk returns no cloud for a volume that is no known cloud's disk.
func (c Catalog) disk(pv *corev1.PersistentVolume) (DiskRef, error) {
	if pv.Spec.CSI == nil {
		inTree, err := translator.GetInTreePluginNameFromSpec(pv, nil)
		driver, _ := translator.GetCSINameFromInTreeName(inTree)
		if err != nil || c.byDriver[driver] == "" {
			return DiskRef{}, nil //nolint:nilerr // the error says only that this is another kind of volume
		}
		if pv, err = translator.TranslateInTreePVToCSI(logr.Discard(), pv); err != nil {
			return DiskRef{Cloud: c.byDriver[driver]}, fmt.Errorf("in-tree volume: %w", err)
		}
	}
	cloud := c.byDriver[pv.Spec.CSI.Driver]
	if cloud == "" {
		return DiskRef{}, nil
	}
	id, err := c.byName[cloud].ParseVolumeHandle(pv.Spec.CSI.VolumeHandle)
	switch {
	case errors.Is(err, providers.ErrNotMine):
		return DiskRef{}, nil
	case err != nil:
		return DiskRef{Cloud: cloud}, fmt.Errorf("volume handle %q: %w", pv.Spec.CSI.VolumeHandle, err)
	}
	return DiskRef{cloud, id}, nil
}

// inlineAsPV returns nil unless the pod's volume is an in-tree disk.
func inlineAsPV(pod *corev1.Pod, volume *corev1.Volume) *corev1.PersistentVolume {
	if volume.PersistentVolumeClaim != nil || !translator.IsInlineMigratable(volume) {
		return nil
	}
	pv, err := translator.TranslateInTreeInlineVolumeToCSI(logr.Discard(), volume, pod.Namespace)
	if err != nil {
		return nil // Kubernetes cannot have attached it either
	}
	return pv
}

// annotatedNodeIDs reads the copy of the CSINode's ids that the kubelet keeps on the Node.
func annotatedNodeIDs(node *corev1.Node) (map[string]string, error) {
	value := node.Annotations[wellknown.NodeIDsAnnotation]
	if value == "" {
		return nil, nil
	}
	var ids map[string]string
	if err := json.Unmarshal([]byte(value), &ids); err != nil {
		return nil, fmt.Errorf("annotation %s: %w", wellknown.NodeIDsAnnotation, err)
	}
	return ids, nil
}

func appendNew[T comparable](list []T, item T) []T {
	var zero T
	if item == zero || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
