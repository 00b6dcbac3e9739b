package observe

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Scope says where to look.
type Scope struct {
	All         bool
	Nodes       []string
	Machines    []model.MachineRef
	Attachments []string
}

// Empty reports whether there is nowhere to look.
func (s Scope) Empty() bool {
	return !s.All && len(s.Nodes)+len(s.Machines)+len(s.Attachments) == 0
}

// around reads the pods and volumes of a few nodes only. It still needs every
// node and attachment, for the brake and for ids that two nodes share.
func (o Observer) around(ctx context.Context, scope Scope) (*state.Snapshot, error) {
	s := &state.Snapshot{}
	if err := together(ctx, append(o.nodes(s), o.fenceRecords(s), list(&s.Attachments, o.Kube.Attachments(), state.TrimAttachment))...); err != nil {
		return nil, err
	}
	s.Focus = withNeighbours(s.Attachments, o.named(s, scope))
	if manyInFocus(s) {
		return s, together(ctx, o.workloads(s)...)
	}
	return s, o.workloadsInFocus(ctx, s)
}

// manyInFocus reports whether lists are cheaper than reads by name.
func manyInFocus(s *state.Snapshot) bool {
	return len(s.Focus) > readsAtOnce && len(s.Focus)*10 > len(s.Nodes)
}

// named returns the nodes that the scope names.
func (o Observer) named(s *state.Snapshot, scope Scope) map[string]bool {
	focus := map[string]bool{}
	for _, name := range scope.Nodes {
		focus[name] = true
	}
	if len(scope.Machines) > 0 {
		named := func(ref model.MachineRef) bool { return slices.Contains(scope.Machines, ref) }
		for _, node := range model.Build(s, o.Catalog).Nodes {
			if slices.ContainsFunc(node.Spellings(), named) {
				focus[node.Name] = true
			}
		}
	}
	for _, attachment := range s.Attachments {
		if slices.Contains(scope.Attachments, attachment.Name) {
			focus[attachment.Spec.NodeName] = true
		}
	}
	return focus
}

// withNeighbours adds the nodes that share a volume with those in focus.
func withNeighbours(attachments []*storagev1.VolumeAttachment, focus map[string]bool) map[string]bool {
	volumes := volumesOn(attachments, focus)
	for _, attachment := range attachments {
		if name := attachment.Spec.Source.PersistentVolumeName; name != nil && volumes[*name] {
			focus[attachment.Spec.NodeName] = true
		}
	}
	return focus
}

// holdersOutOfFocus names the nodes that still have a volume for which a pod in focus
// waits. That pod's node has no attachment yet, so withNeighbours does not find them.
func (o Observer) holdersOutOfFocus(s *state.Snapshot) (nodes []string) {
	claims, wanted := map[types.NamespacedName]bool{}, map[string]bool{}
	for _, pod := range s.Pods {
		if s.Focus[pod.Spec.NodeName] && (&model.Pod{Pod: pod}).Waiting() {
			for _, name := range state.ClaimNames(pod) {
				claims[types.NamespacedName{Namespace: pod.Namespace, Name: name}] = true
			}
		}
	}
	if len(claims) == 0 {
		return nil
	}
	for _, claim := range s.Claims {
		if claims[types.NamespacedName{Namespace: claim.Namespace, Name: claim.Name}] {
			wanted[claim.Spec.VolumeName] = true
		}
	}
	attachments := s.Attachments
	if o.cached != nil {
		attachments = o.cached.attachments.all()
	}
	for _, attachment := range attachments {
		if name := attachment.Spec.Source.PersistentVolumeName; name != nil && wanted[*name] && !s.Focus[attachment.Spec.NodeName] {
			nodes = append(nodes, attachment.Spec.NodeName)
		}
	}
	return nodes
}

func volumesOn(attachments []*storagev1.VolumeAttachment, nodes map[string]bool) map[string]bool {
	volumes := map[string]bool{}
	for _, attachment := range attachments {
		if name := attachment.Spec.Source.PersistentVolumeName; name != nil && nodes[attachment.Spec.NodeName] {
			volumes[*name] = true
		}
	}
	return volumes
}

func (o Observer) workloadsInFocus(ctx context.Context, s *state.Snapshot) (err error) {
	attached := volumesOn(s.Attachments, s.Focus)
	if s.Pods, err = each(ctx, s.Focus, o.podsOn); err != nil {
		return err
	}
	if s.Volumes, err = each(ctx, attached, o.volume); err != nil {
		return err
	}
	claims := map[types.NamespacedName]bool{}
	for _, pod := range s.Pods {
		for _, name := range state.ClaimNames(pod) {
			claims[types.NamespacedName{Namespace: pod.Namespace, Name: name}] = true
		}
	}
	for _, pv := range s.Volumes {
		if ref := pv.Spec.ClaimRef; ref != nil {
			claims[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}] = true
		}
	}
	if s.Claims, err = each(ctx, claims, o.claim); err != nil {
		return err
	}
	unattached := map[string]bool{}
	for _, claim := range s.Claims {
		if name := claim.Spec.VolumeName; name != "" && !attached[name] {
			unattached[name] = true
		}
	}
	more, err := each(ctx, unattached, o.volume)
	s.Volumes = append(s.Volumes, more...)
	return err
}

// podsOn asks the API server's cache, which has an index by node. A pod never
// changes its node, and each is read again before it is written.
func (o Observer) podsOn(ctx context.Context, node string) ([]*corev1.Pod, error) {
	options := metav1.ListOptions{ResourceVersion: "0", FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String()}
	return o.Kube.Pods(metav1.NamespaceAll).List(ctx, options, state.TrimPod)
}

func (o Observer) volume(ctx context.Context, name string) ([]*corev1.PersistentVolume, error) {
	return getter(o.Kube.Volumes(), state.TrimVolume)(ctx, name)
}

func (o Observer) claim(ctx context.Context, name types.NamespacedName) ([]*corev1.PersistentVolumeClaim, error) {
	return getter(o.Kube.Claims(name.Namespace), state.TrimClaim)(ctx, name.Name)
}

func each[Key comparable, T any](ctx context.Context, keys map[Key]bool, get func(context.Context, Key) ([]*T, error)) ([]*T, error) {
	results := make([][]*T, len(keys))
	var reads []read
	for i, key := range slices.Collect(maps.Keys(keys)) {
		reads = append(reads, func(ctx context.Context) (err error) {
			results[i], err = get(ctx, key)
			return err
		})
	}
	err := together(ctx, reads...)
	return slices.Concat(results...), err
}
