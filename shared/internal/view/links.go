package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

type link struct {
	report.Link
	unwell bool
}

func newLink(kind, namespace, name, state string, unwell bool) link {
	return link{report.Link{Object: report.Object{Kind: kind, Namespace: namespace, Name: name}, State: text.Plain(state)}, unwell}
}

func finish(links []link, broken int) []report.Link {
	chain := make([]report.Link, len(links))
	for i, l := range links {
		chain[i], chain[i].Broken = l.Link, i == broken
	}
	return chain
}

func (p path) links(c *model.Cluster) []link {
	var links []link
	s, node := p.storage, p.node
	if p.pod != nil {
		links = append(links, podLink(c, p.pod))
	}
	if s.ClaimName.Name != "" {
		links = append(links, claimLink(c, s))
	}
	switch {
	case s.PV != nil:
		links = append(links, newLink(kindPV, "", s.PVName, string(s.PV.Status.Phase), s.PV.Status.Phase != corev1.VolumeBound))
	case s.PVName != "":
		links = append(links, absent(c, kindPV, "", s.PVName))
	}
	if s.Volume != nil {
		links = append(links, diskLink(c, s.Volume))
	}
	if a := p.attachment; a != nil {
		links, node = append(links, attachmentLink(c, p)), c.Node(a.Spec.NodeName)
	} else if node == nil && p.pod != nil && p.pod.Node != nil {
		if node = p.pod.Node; s.Volume != nil && !c.Snapshot.Partial[kindAttachment] {
			links = append(links, newLink(kindAttachment, "", "", "none yet", true))
		}
	}
	if node == nil {
		return links
	}
	links = append(links, nodeLink(c, node))
	ref := node.Machine()
	for _, a := range node.Attachments {
		if a.VolumeAttachment == p.attachment && slices.Contains(node.AllIDs(), a.Machine) {
			ref = a.Machine
		}
	}
	if ref.Known() {
		links = append(links, machineLink(c, node, ref))
	}
	return links
}

func absent(c *model.Cluster, kind, namespace, name string) link {
	if c.Snapshot.Partial[kind] {
		return newLink(kind, namespace, name, "not seen", false)
	}
	return newLink(kind, namespace, name, "does not exist", true)
}

// lasting gives " for 5m", or nothing if the start is not known.
func lasting(c *model.Cluster, since time.Time) string {
	if since.IsZero() || c.Age(since) == 0 {
		return ""
	}
	return " for " + duration.HumanDuration(c.Age(since))
}

func podLink(c *model.Cluster, pod *model.Pod) link {
	words := "running on " + pod.Spec.NodeName
	switch {
	case pod.DeletionTimestamp != nil:
		words = "terminating on " + cmp.Or(pod.Spec.NodeName, "no node")
	case state.Finished(pod.Pod):
		words = "ended"
	case pod.Node == nil:
		words = "without a node" + lasting(c, pod.WaitingSince())
	case !state.Started(pod.Pod):
		words = "waiting on " + pod.Spec.NodeName + lasting(c, pod.WaitingSince())
	case c.Silent(pod.Node):
		words = "last seen running on " + pod.Spec.NodeName
	}
	return newLink(kindPod, pod.Namespace, pod.Name, words, pod.Waiting())
}

func claimLink(c *model.Cluster, s *model.Storage) link {
	if s.Claim == nil {
		return absent(c, kindClaim, s.ClaimName.Namespace, s.ClaimName.Name)
	}
	words := string(s.Claim.Status.Phase)
	if node := s.Claim.Annotations[state.SelectedNodeAnnotation]; node != "" && s.Unbound() {
		words += ", meant for " + node
	}
	if s.Claim.DeletionTimestamp != nil {
		words += ", being deleted"
	}
	return newLink(kindClaim, s.Claim.Namespace, s.Claim.Name, words, s.Claim.Status.Phase != corev1.ClaimBound || s.Claim.DeletionTimestamp != nil)
}

func diskLink(c *model.Cluster, volume *model.Volume) link {
	disk, read := c.Disk(volume.Disk)
	words := "on " + strings.Join(holders(c, volume.Disk.Cloud, disk, true), ", ")
	switch {
	case volume.BadID != "":
		words = "its id does not parse"
	case !read:
		words = "not read"
	case disk.NotFound:
		words = "not found"
	case len(disk.Holders) == 0:
		words = "attached to nothing"
	case disk.Holders[0].Detaching:
		words += ", detaching"
	}
	return newLink(kindDisk, "", volume.Disk.String(), words, volume.BadID != "" || disk.NotFound)
}

// holders names each machine that has the disk by its node, if it has one.
func holders(c *model.Cluster, cloud string, disk providers.Disk, spelled bool) []string {
	var names []string
	for _, holder := range disk.Holders {
		ref := model.MachineRef{Cloud: cloud, ID: holder.Machine}
		switch owner := nodeOn(c, ref); {
		case !ref.Known():
			names = append(names, "an unnamed machine")
		case spelled && owner != nil:
			names = append(names, fmt.Sprintf("machine %s (%s)", ref.ID, owner.Name))
		case spelled:
			names = append(names, "machine "+string(ref.ID))
		case owner != nil:
			names = append(names, owner.Name)
		default:
			names = append(names, string(ref.ID))
		}
	}
	return names
}

// nodeOn prefers the node whose ids all agree on the machine.
func nodeOn(c *model.Cluster, ref model.MachineRef) *model.Node {
	return best(c.RegisteredOn(ref), func(node *model.Node) bool { return node.Machine() == ref })
}

func attachmentLink(c *model.Cluster, p path) link {
	a := p.attachment
	message, since := model.Failure(a)
	words := "attached"
	switch {
	case a.DeletionTimestamp != nil && message != "":
		words = "detach failing" + lasting(c, since)
	case a.DeletionTimestamp != nil:
		words = "detaching" + lasting(c, a.DeletionTimestamp.Time)
	case message != "":
		words = "attach failing" + lasting(c, since)
	case !a.Status.Attached:
		words = "attaching" + lasting(c, a.CreationTimestamp.Time)
	case p.pod != nil && p.pod.Spec.NodeName != a.Spec.NodeName:
		return newLink(kindAttachment, "", a.Name, "still attached to "+a.Spec.NodeName, p.storage.OneNodeOnly())
	}
	return newLink(kindAttachment, "", a.Name, words, unsettled(a))
}

func nodeLink(c *model.Cluster, node *model.Node) link {
	words := "Ready"
	switch {
	case node.Deleted:
		words = "deleted"
	case node.Object == nil:
		return absent(c, kindNode, "", node.Name)
	case c.Silent(node):
		words = "silent" + lasting(c, node.Heartbeat)
	case !c.Ready(node):
		words = "not Ready"
	}
	if node.Object != nil && node.Object.Spec.Unschedulable {
		words += ", cordoned"
	}
	if ids := node.OwnIDs(); len(ids) > 1 {
		words += fmt.Sprintf(", with two ids: %s and %s", ids[0].ID, ids[1].ID)
	}
	return newLink(kindNode, "", node.Name, words, !c.Ready(node) || len(node.BadIDs) > 0)
}

func machineLink(c *model.Cluster, node *model.Node, ref model.MachineRef) link {
	machine, read := c.Machine(ref)
	words := strings.ReplaceAll(string(machine.State), "-", " ")
	switch {
	case !read:
		words = "not read"
	case machine.State == providers.Unknown:
		words = cmp.Or(machine.Status, words)
	}
	if owner := nodeOn(c, ref); owner != nil && owner != node {
		words += "; it is " + owner.Name + "'s"
	} else if now := node.Machine(); now.Known() && now != ref {
		words += "; the node is now on " + string(now.ID)
	}
	return newLink(kindMachine, "", ref.String(), words, read && machine.State != providers.Running)
}
