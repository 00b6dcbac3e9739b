package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// Narrow keeps the findings that bear on the subject: a pod, a workload, a claim, a volume, a
// node or, if it has no kind, its namespace. Without a namespace, the subject may be in any.
func Narrow(c *model.Cluster, result report.Report, subject report.Object) (report.Report, error) {
	if subject == (report.Object{}) {
		return result, nil
	}
	subject, err := resolve(c, subject)
	if err != nil {
		return report.Report{}, err
	}
	related, counts := relatedTo(c, subject)
	result.Checked.Nodes, result.Checked.Volumes, result.Checked.Pods = counts[kindNode], counts[kindPV], counts[kindPod]
	kept := []report.Finding{}
	explained := false
	for _, f := range result.Findings {
		bears := slices.ContainsFunc(f.Objects, func(o report.Object) bool {
			// A pod's node counts only where the node itself is at fault.
			return related[o] && (o.Kind != kindNode || o == subject || o == f.Objects[0]) || subject.Kind == "" && o.Namespace == subject.Namespace
		})
		if bears && subject.Kind != "" {
			f.Chain = Chain(c, f, subject)
		}
		if explained = explained || bears; bears || f.Code == report.CloudUnavailable {
			kept = append(kept, f)
		}
	}
	if result.Findings = kept; !explained {
		result.Chains = healthyChains(c, subject)
	}
	return result, nil
}

func resolve(c *model.Cluster, subject report.Object) (report.Object, error) {
	var namespaces []string
	consider := func(namespace, name string) {
		if name == subject.Name && (subject.Namespace == "" || namespace == subject.Namespace) && !slices.Contains(namespaces, namespace) {
			namespaces = append(namespaces, namespace)
		}
	}
	what := "node " + subject.Name
	switch subject.Kind {
	case "":
		// An all-clear for a mistyped name would mislead.
		if slices.ContainsFunc(c.Storage().All, func(s *model.Storage) bool { return namespaceOf(s) == subject.Namespace }) ||
			slices.ContainsFunc(workloads(c), func(w report.Object) bool { return w.Namespace == subject.Namespace }) {
			return subject, nil
		}
		what, subject.Kind = "claim or volume", kindClaim
	case kindNode:
		if c.Node(subject.Name) != nil {
			return report.Object{Kind: kindNode, Name: subject.Name}, nil
		}
	case kindPV:
		if what, subject.Namespace = "volume "+subject.Name, ""; c.Storage().ByPV[subject.Name] != nil {
			return subject, nil
		}
	case kindStatefulSet, kindDeployment:
		what = subject.Kind + " " + subject.Name + " with a claim or a disk"
		for _, workload := range workloads(c) {
			if workload.Kind == subject.Kind {
				consider(workload.Namespace, workload.Name)
			}
		}
	case kindPod:
		what = "pod " + subject.Name + " with a claim or a disk"
		for _, pod := range c.Pods {
			consider(pod.Namespace, pod.Name)
		}
	default:
		what = "claim " + subject.Name
		for _, s := range c.Storage().All {
			consider(s.ClaimName.Namespace, s.ClaimName.Name)
		}
	}
	switch {
	case len(namespaces) == 1:
		subject.Namespace = namespaces[0]
		return subject, nil
	case len(namespaces) > 1:
		return subject, fmt.Errorf("%s is in the namespaces %s; choose one with -n", subject.Name, strings.Join(namespaces, ", "))
	case subject.Namespace != "" && subject.Kind != kindNode:
		what += " in namespace " + subject.Namespace
	}
	if reason := c.Snapshot.Unread[subject.Kind]; reason != "" {
		return subject, fmt.Errorf("found no %s: %s", what, reason)
	}
	return subject, fmt.Errorf("found no %s", what)
}

// workloads lists those that were read or that own a pod, some of them many times.
func workloads(c *model.Cluster) (all []report.Object) {
	for _, set := range c.Snapshot.StatefulSets {
		all = append(all, findings.Object(kindStatefulSet, set))
	}
	for _, deployment := range c.Snapshot.Deployments {
		all = append(all, findings.Object(kindDeployment, deployment))
	}
	for _, pod := range c.Pods {
		all = append(all, findings.WorkloadOf(pod))
	}
	return all
}

// relatedTo returns the objects on the subject's chains, and counts them by kind.
func relatedTo(c *model.Cluster, subject report.Object) (map[report.Object]bool, map[string]int) {
	related := map[report.Object]bool{}
	if subject.Kind != "" {
		related[subject] = true
	}
	all := storageOf(c, subject)
	for _, s := range c.Storage().All {
		onNode := subject.Kind == kindNode && (s.AttachmentOn(subject.Name) != nil || slices.ContainsFunc(s.Users(), func(p *model.Pod) bool { return p.Spec.NodeName == subject.Name }))
		if onNode || subject.Kind == "" && namespaceOf(s) == subject.Namespace {
			all = append(all, s)
		}
	}
	if subject.Kind == kindStatefulSet || subject.Kind == kindDeployment {
		for _, pod := range c.Pods {
			if findings.WorkloadOf(pod) == subject {
				related[podObject(pod)] = true
			}
		}
	}
	for _, s := range all {
		for _, object := range objectsOf(s) {
			related[object] = true
		}
		for _, pod := range s.Pods {
			if subject.Kind == kindPod && podObject(pod) != subject {
				continue
			}
			if related[podObject(pod)] = true; pod.Node != nil {
				related[report.Object{Kind: kindNode, Name: pod.Node.Name}] = true
			}
		}
	}
	counts := map[string]int{}
	for object := range related {
		counts[object.Kind]++
	}
	return related, counts
}

func namespaceOf(s *model.Storage) string {
	if s.ClaimName.Namespace == "" && len(s.Pods) > 0 {
		return s.Pods[0].Namespace
	}
	return s.ClaimName.Namespace
}

// objectsOf leaves the pods out.
func objectsOf(s *model.Storage) []report.Object {
	var objects []report.Object
	if s.ClaimName.Name != "" {
		objects = append(objects, report.Object{Kind: kindClaim, Namespace: s.ClaimName.Namespace, Name: s.ClaimName.Name})
	}
	if s.PVName != "" {
		objects = append(objects, report.Object{Kind: kindPV, Name: s.PVName})
	}
	if s.Volume != nil {
		objects = append(objects, report.Object{Kind: kindDisk, Name: s.Volume.Disk.String()})
	}
	for _, a := range s.Attachments {
		objects = append(objects, report.Object{Kind: kindAttachment, Name: a.Name})
	}
	return objects
}
