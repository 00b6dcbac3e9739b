package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// noProvisioner marks a StorageClass whose volumes are made by hand.
const noProvisioner = "kubernetes.io/no-provisioner"

// mismatch is one reason why a PV cannot be bound to a claim.
type mismatch struct {
	// what completes "volume pv-1".
	what, remedy string
	command      []string
}

func mismatches(claim *corev1.PersistentVolumeClaim, pv *corev1.PersistentVolume) (all []mismatch) {
	const again = " A claim's spec cannot be changed, so create the pending claim again, or correct the volume."
	add := func(remedy, format string, args ...any) {
		all = append(all, mismatch{what: fmt.Sprintf(format, args...), remedy: remedy})
	}
	switch ref := pv.Spec.ClaimRef; {
	case pv.Status.Phase == corev1.VolumeBound && ref != nil && (ref.Namespace != claim.Namespace || ref.Name != claim.Name):
		add("A volume has one claim only. Give this claim a volume of its own, or let the pods share the other claim.", "is bound to another claim, %s/%s", ref.Namespace, ref.Name)
	case ref != nil && (pv.Status.Phase == corev1.VolumeReleased || ref.Name == claim.Name && ref.UID != "" && claim.UID != "" && ref.UID != claim.UID):
		add("If its data is meant for this claim, make sure that its reclaim policy is Retain, then point its claimRef at the claim without the old uid. It then binds with its data.",
			"is Released: its claimRef still has the uid of an earlier claim %s/%s, so it binds to no other", ref.Namespace, ref.Name)
		if pv.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimRetain && (claim.Spec.VolumeName == pv.Name || ref.Name == claim.Name && ref.Namespace == claim.Namespace) {
			all[0].command = kubectl("patch", volumeObject(pv.Name), "--type=merge", "--patch",
				fmt.Sprintf(`{"spec":{"claimRef":{"namespace":%q,"name":%q,"uid":null,"resourceVersion":null}}}`, claim.Namespace, claim.Name))
		}
	case ref != nil && (ref.Namespace != claim.Namespace || ref.Name != claim.Name):
		add("Correct the namespace and name in the volume's claimRef, if it is meant for this claim.", "is reserved for claim %s/%s", ref.Namespace, ref.Name)
	}
	if pv.Status.Phase == corev1.VolumeBound {
		return all // the rest was not kept
	}
	if want := className(claim); want != pv.Spec.StorageClassName {
		add("Give both the same storageClassName, or \"\" for none."+again, "has storageClassName %q where the claim has %q", pv.Spec.StorageClassName, want)
	}
	if has, want := pv.Spec.Capacity.Storage(), claim.Spec.Resources.Requests.Storage(); !has.IsZero() && has.Cmp(*want) < 0 {
		add("Ask for no more than the volume has."+again, "is too small: it has %s, and the claim asks for %s", has, want)
	}
	if lacking := those(claim.Spec.AccessModes, func(mode corev1.PersistentVolumeAccessMode) bool { return !slices.Contains(pv.Spec.AccessModes, mode) }); len(lacking) > 0 {
		add("Ask for an access mode that the volume lists."+again, "lacks the access mode %s that the claim asks for", lacking[0])
	}
	if has, want := isBlock(pv.Spec.VolumeMode), isBlock(claim.Spec.VolumeMode); has != want {
		add("Give both the same volumeMode."+again, "differs from the claim in volumeMode: only one of them is Block")
	}
	if selector, err := metav1.LabelSelectorAsSelector(claim.Spec.Selector); claim.Spec.Selector != nil && claim.Spec.VolumeName == "" && err == nil && !selector.Matches(labels.Set(pv.Labels)) {
		add("Give the volume those labels.", "lacks the labels that the claim's selector asks for (%s)", selector)
	}
	return all
}

func isBlock(mode *corev1.PersistentVolumeMode) bool {
	return mode != nil && *mode == corev1.PersistentVolumeBlock
}

func (m mismatch) cause(st *model.Storage, pv *corev1.PersistentVolume) cause {
	c := cause{code: report.ClaimCannotBind, atFault: findings.ClaimObject(st), storage: []*model.Storage{st}, remedy: m.remedy}
	c.evidence = []string{fmt.Sprintf("claim %s is not bound, and volume %s is %s", st.ClaimName, pv.Name, cmp.Or(string(pv.Status.Phase), "not bound either"))}
	if m.command != nil {
		c.commands = [][]string{m.command}
	}
	return c
}

// namedVolumeUnfit covers a claim that names its PV, and does not get it.
func (d *diagnosis) namedVolumeUnfit(s *stuck) bool {
	for _, st := range s.storage {
		if st.Claim == nil || st.PVName == "" || st.Claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		// Of two claims that name one PV, the index gives it to one only.
		pv := cmp.Or(d.Storage().ByPV[st.PVName], st).PV
		if pv == nil && st.Claim.Status.Phase == corev1.ClaimPending && d.sees("PersistentVolume", len(d.Snapshot.Volumes)) {
			return d.blame(s, cause{
				code: report.ClaimCannotBind, atFault: findings.ClaimObject(st), storage: []*model.Storage{st},
				what:     fmt.Sprintf("claim %s names the PersistentVolume %s, which is not there", st.ClaimName, st.PVName),
				remedy:   "Create that PersistentVolume. To have a new, empty one provisioned instead, create the pending claim again without volumeName.",
				evidence: append([]string{"a claim with a volumeName is never provisioned"}, s.quotes()...),
			})
		}
		if pv == nil {
			continue
		}
		if all := mismatches(st.Claim, pv); len(all) > 0 && !reservedFor(pv, st.Claim) {
			c := all[0].cause(st, pv)
			c.what, c.evidence = fmt.Sprintf("volume %s, which claim %s names, %s", pv.Name, st.ClaimName, all[0].what), append(c.evidence, s.quotes()...)
			return d.blame(s, c)
		}
	}
	return false
}

// reservedFor reports whether the PV names this very claim, which Kubernetes then binds with few checks.
func reservedFor(pv *corev1.PersistentVolume, claim *corev1.PersistentVolumeClaim) bool {
	ref := pv.Spec.ClaimRef
	return ref != nil && ref.Namespace == claim.Namespace && ref.Name == claim.Name && pv.Status.Phase != corev1.VolumeReleased && (ref.UID == "" || claim.UID == "" || ref.UID == claim.UID)
}

func (d *diagnosis) listFreeVolumes() []*corev1.PersistentVolume {
	free := those(d.Snapshot.Volumes, func(pv *corev1.PersistentVolume) bool {
		return pv.Status.Phase != corev1.VolumeBound && !model.VolumeLeaving(pv)
	})
	slices.SortFunc(free, func(a, b *corev1.PersistentVolume) int { return cmp.Compare(a.Name, b.Name) })
	return free
}

// nothingToBind covers a claim that no provisioner will serve, and that no existing PV matches.
func (d *diagnosis) nothingToBind(s *stuck) bool {
	for _, st := range s.storage {
		if !st.Unbound() || st.Claim.Annotations[state.ProvisionerAnnotation] != "" {
			continue
		}
		c, static := d.whyStatic(s, st)
		if !static {
			continue
		}
		nearest, reasons := d.nearestVolume(st.Claim)
		switch {
		case nearest != nil && len(reasons) == 0:
			continue // it is the scheduler that has the last word
		case nearest != nil && nearest.Spec.StorageClassName == className(st.Claim):
			c = reasons[0].cause(st, nearest)
			c.what = fmt.Sprintf("no PersistentVolume matches claim %s: the nearest, %s, %s", st.ClaimName, nearest.Name, reasons[0].what)
		case c.what == "":
			continue
		case nearest != nil && len(reasons) == 1:
			c.what += fmt.Sprintf("; volume %s would do, but %s", nearest.Name, reasons[0].what)
			c.remedy += " To bind that volume, give both the same storageClassName."
		}
		c.code, c.storage, c.evidence = report.ClaimCannotBind, []*model.Storage{st}, append(c.evidence, s.quotes()...)
		return d.blame(s, c)
	}
	return false
}

// whyStatic reports whether the claim depends on an existing PV. The cause is
// empty if the class was not seen, so that it may yet have a provisioner.
func (d *diagnosis) whyStatic(s *stuck, st *model.Storage) (c cause, static bool) {
	name, class, classes := className(st.Claim), d.classOf(st), d.Snapshot.Classes
	seen := d.listed("StorageClass", len(classes))
	c.evidence = []string{fmt.Sprintf("claim %s is not bound, and no provisioner has been asked for a volume", st.ClaimName)}
	if seen && class == nil {
		c.evidence = append(c.evidence, "the StorageClasses are: "+cmp.Or(findings.Few(slices.Sorted(maps.Keys(d.drivers().classes))), "none"))
	}
	hasDefault := slices.ContainsFunc(classes, state.IsDefault)
	switch {
	case class != nil && class.Provisioner != noProvisioner:
		return c, false
	case s.manifest && (class != nil || st.Claim.Spec.StorageClassName != nil && name == "") && !d.sees("PersistentVolume", len(d.Snapshot.Volumes)):
		return c, false
	case class != nil:
		c.what = fmt.Sprintf("StorageClass %s has no provisioner, and no free PersistentVolume of that class exists", name)
		c.remedy = "Create a PersistentVolume of that class for each claim, or use a class that has a provisioner."
	case name != "":
		if seen && !d.awaitsConsumer(st) || s.said(`"`+name+`" not found`) && !seen {
			c.what = fmt.Sprintf("StorageClass %s does not exist", name)
			c.remedy = "Create that class, or create the pending claim again with one that exists: a claim's class cannot be changed. For a StatefulSet, correct its volumeClaimTemplates too."
		}
	case st.Claim.Spec.StorageClassName != nil:
		c.what = `its storageClassName is "", which turns provisioning off, and no free PersistentVolume without a class matches`
		c.remedy = "Create such a PersistentVolume, or create the pending claim again with a StorageClass, or without the field to get the default one."
	case hasDefault && s.manifest, !seen && !s.said("no storage class is set"):
		return c, false
	case hasDefault:
		c.what = "the claim names no StorageClass, and was created before the cluster had a default one"
		c.remedy = "Set the claim's storageClassName, or create the pending claim again. From Kubernetes 1.28 that happens by itself."
	default:
		c.what = "the claim names no StorageClass, and the cluster has no default one"
		c.remedy = "Mark a class as the default with the annotation storageclass.kubernetes.io/is-default-class, after installing a driver if there is none, or name a class in the claim."
	}
	return c, true
}

// nearestVolume returns the free PV with the least against it, preferring the claim's class.
func (d *diagnosis) nearestVolume(claim *corev1.PersistentVolumeClaim) (nearest *corev1.PersistentVolume, reasons []mismatch) {
	least := 0
	for _, pv := range d.freeVolumes() {
		all := mismatches(claim, pv)
		if len(all) == 0 || reservedFor(pv, claim) && pv.Spec.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 {
			return pv, nil
		}
		distance := 2 * len(all)
		if pv.Spec.StorageClassName != className(claim) {
			distance += 100
		}
		if ref := pv.Spec.ClaimRef; ref != nil && ref.Name == claim.Name {
			distance--
		}
		if nearest == nil || distance < least {
			nearest, reasons, least = pv, all, distance
		}
	}
	return nearest, reasons
}

// selectedNodeUnseen covers saved files that lack the node for which a claim waits. On a live cluster that has a repair.
func (d *diagnosis) selectedNodeUnseen(s *stuck) bool {
	for _, st := range s.blocked {
		if !d.Snapshot.FromFiles || len(d.Snapshot.Nodes) == 0 || !st.Unbound() || s.failure() != nil || !s.said(fmt.Sprintf("0/%d ", len(d.Snapshot.Nodes))) {
			continue
		}
		if name := st.Claim.Annotations[state.SelectedNodeAnnotation]; name != "" && (d.Node(name) == nil || d.Node(name).Object == nil) {
			return d.blame(s, cause{
				code: report.ClaimCannotBind, storage: []*model.Storage{st},
				what:     fmt.Sprintf("its claim waits for a volume on node %s, which most likely no longer exists", name),
				remedy:   "If that Node is gone, remove the claim's annotation, and the scheduler chooses another. A sweep does that.",
				evidence: append([]string{fmt.Sprintf("the annotation %s of claim %s names a node that the files do not have", state.SelectedNodeAnnotation, st.ClaimName)}, s.quotes()...),
			})
		}
	}
	return false
}

// schedulerBypassed covers a pod that names its node, whose claim waits for the scheduler to choose one.
func (d *diagnosis) schedulerBypassed(s *stuck) bool {
	i := slices.IndexFunc(s.blocked, d.awaitsConsumer)
	return s.node() != nil && i >= 0 && d.blame(s, cause{
		code: report.ClaimCannotBind, storage: s.blocked[i : i+1], passing: true,
		what:     "it sets nodeName, which bypasses the scheduler, and its claim's class is WaitForFirstConsumer, which waits for the scheduler",
		remedy:   "Replace nodeName with a nodeSelector on kubernetes.io/hostname, and create the pod again.",
		evidence: []string{fmt.Sprintf("the pod is on node %s, and claim %s has no selected node", s.node().Name, s.blocked[i].ClaimName)},
	})
}
