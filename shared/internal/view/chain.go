// Package view arranges a cluster and its findings for a person: the chain
// behind a finding, the table of volumes, and what could not be checked.
package view

import (
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// The kinds that a chain links.
const (
	kindPod        = "Pod"
	kindClaim      = "PersistentVolumeClaim"
	kindPV         = "PersistentVolume"
	kindDisk       = "Disk"
	kindAttachment = "VolumeAttachment"
	kindNode       = "Node"
	kindMachine    = "Machine"
)

// The kinds of workload that can be a subject.
const (
	kindStatefulSet = "StatefulSet"
	kindDeployment  = "Deployment"
)

// atFault lists, for each code, the kinds of link to blame: the first that the chain has.
var atFault = map[report.Code][]string{
	report.DeadMachineHoldsVolume:     {kindMachine},
	report.BrakeEngaged:               {kindMachine},
	report.DetachStuck:                {kindAttachment},
	report.AttachmentMissingInCloud:   {kindAttachment},
	report.DriverCannotReachCloud:     {kindAttachment, kindClaim},
	report.AttachmentUnknownToCluster: {kindDisk},
	report.HeldByForeignMachine:       {kindDisk},
	report.VolumeGone:                 {kindDisk},
	report.ClaimPinnedToMissingNode:   {kindClaim},
	report.MachineStillRunning:        {kindNode},
	report.NodeIDMismatch:             {kindNode},
	report.AttachLimitReached:         {kindMachine, kindNode, kindPod},
	report.PodUnschedulable:           {kindPod},
	report.RolloutDeadlock:            {kindAttachment, kindClaim},
	report.VolumeInUseElsewhere:       {kindAttachment, kindClaim},
	report.ClaimMissing:               {kindClaim},
	report.ClaimCannotBind:            {kindClaim},
	report.ResizeStuck:                {kindClaim},
	report.NodeDown:                   {kindNode},
	report.NodeMisconfigured:          {kindNode, kindClaim},
	report.FilesystemDamaged:          {kindDisk, kindPV},
	report.AttachmentRecordWrong:      {kindAttachment, kindNode},
	report.UnmountStuck:               {kindAttachment, kindPod},
	report.PodKeptByFinalizer:         {kindPod},
	report.OwnershipChangeSlow:        {kindPod},
	// These blame the first link that is not well.
	report.CloudUnavailable:    nil,
	report.UnreadableID:        nil,
	report.Unexplained:         nil,
	report.SourceNotReady:      nil,
	report.DriverNotRunning:    nil,
	report.StorageAccessDenied: nil,
	report.StorageLimitReached: nil,
	report.StorageUnavailable:  nil,
	report.VolumeMisconfigured: nil,
	report.DeletionStuck:       nil,
}

// path is one way from a pod to a machine. Any part may be nil.
type path struct {
	pod        *model.Pod
	storage    *model.Storage
	attachment *storagev1.VolumeAttachment
	node       *model.Node
}

// Chain follows the volume that best shows the finding, or returns nil if it is
// about none. It prefers the volumes of subject, which may be the zero value.
func Chain(c *model.Cluster, f report.Finding, subject report.Object) []report.Link {
	blame, chained := atFault[f.Code]
	if !chained {
		return nil
	}
	p := choose(c, f, subject)
	if p.storage == nil {
		return nil
	}
	links := p.links(c)
	broken := slices.IndexFunc(links, func(l link) bool { return l.unwell && l.Kind != kindPod })
	for _, kind := range slices.Backward(blame) {
		if i := slices.IndexFunc(links, func(l link) bool { return l.Kind == kind }); i >= 0 {
			broken = i
		}
	}
	if broken < 0 && f.Code != report.CloudUnavailable && f.Code != report.UnreadableID {
		broken = 0
	}
	return finish(links, broken)
}

func storageOf(c *model.Cluster, object report.Object) []*model.Storage {
	var s *model.Storage
	switch x := c.Storage(); object.Kind {
	case kindPod:
		return x.ByPod[c.Pod(object.Namespace, object.Name)]
	case kindStatefulSet, kindDeployment:
		var all []*model.Storage
		for _, pod := range c.Pods {
			if findings.WorkloadOf(pod) == object {
				all = append(all, slices.DeleteFunc(slices.Clone(x.ByPod[pod]), func(s *model.Storage) bool { return slices.Contains(all, s) })...)
			}
		}
		return all
	case kindClaim:
		s = x.ByClaim[types.NamespacedName{Namespace: object.Namespace, Name: object.Name}]
	case kindPV:
		s = x.ByPV[object.Name]
	case kindAttachment:
		s = x.ByAttachment[object.Name]
	case kindDisk:
		s = x.ByDisk[object.Name]
	}
	if s == nil {
		return nil
	}
	return []*model.Storage{s}
}

// best returns the first of the items that passes the most important tests, or nil.
func best[T any](items []*T, tests ...func(*T) bool) *T {
	for _, test := range tests {
		if passing := slices.DeleteFunc(slices.Clone(items), func(item *T) bool { return !test(item) }); len(passing) > 0 {
			items = passing
		}
	}
	if len(items) == 0 {
		return nil
	}
	return items[0]
}

func choose(c *model.Cluster, f report.Finding, subject report.Object) path {
	fault := f.Objects[0]
	named := map[report.Object]bool{}
	var direct, ofPods []*model.Storage
	for _, object := range f.Objects {
		if named[object] = true; object.Kind == kindPod {
			ofPods = append(ofPods, storageOf(c, object)...)
		} else {
			direct = append(direct, storageOf(c, object)...)
		}
	}
	if len(direct) == 0 {
		direct = ofPods
	}
	among := func(object report.Object) func(*model.Storage) bool {
		all := storageOf(c, object)
		return func(s *model.Storage) bool { return slices.Contains(all, s) }
	}
	p := path{storage: best(direct, among(subject), among(fault),
		func(s *model.Storage) bool { return slices.ContainsFunc(s.Pods, (*model.Pod).Waiting) },
		func(s *model.Storage) bool { return s.PVName == "" || slices.ContainsFunc(s.Attachments, unsettled) })}
	if p.storage == nil {
		return p
	}
	p.pod = best(p.storage.Pods, func(pod *model.Pod) bool { return podObject(pod) == subject }, func(pod *model.Pod) bool { return podObject(pod) == fault },
		func(pod *model.Pod) bool { return named[podObject(pod)] }, (*model.Pod).Waiting)
	p.attachment = best(p.storage.Attachments,
		func(a *storagev1.VolumeAttachment) bool {
			return fault == report.Object{Kind: kindAttachment, Name: a.Name} || fault == report.Object{Kind: kindNode, Name: a.Spec.NodeName}
		},
		unsettled, func(a *storagev1.VolumeAttachment) bool {
			return p.pod != nil && a.Spec.NodeName == p.pod.Spec.NodeName
		})
	if fault.Kind == kindNode {
		if p.node = c.Node(fault.Name); p.attachment != nil && p.attachment.Spec.NodeName != fault.Name {
			p.attachment = nil
		}
	}
	return p
}

func unsettled(a *storagev1.VolumeAttachment) bool {
	return !a.Status.Attached || a.DeletionTimestamp != nil
}

func podObject(pod *model.Pod) report.Object {
	return report.Object{Kind: kindPod, Namespace: pod.Namespace, Name: pod.Name}
}

// healthyChains follows each volume of the subject.
func healthyChains(c *model.Cluster, subject report.Object) [][]report.Link {
	var chains [][]report.Link
	for _, s := range storageOf(c, subject) {
		p := path{storage: s, pod: best(s.Pods, func(pod *model.Pod) bool { return podObject(pod) == subject })}
		p.attachment = best(s.Attachments, func(a *storagev1.VolumeAttachment) bool {
			return p.pod != nil && a.Spec.NodeName == p.pod.Spec.NodeName
		})
		chains = append(chains, finish(p.links(c), -1))
	}
	return chains
}
