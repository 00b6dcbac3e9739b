// Package whatif predicts which pods would not run again if machines died. What unmoor
// would do, it learns from the real rules; what Kubernetes would do next, it works out
// itself. It is a pure function of a snapshot.
package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/diagnose"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// predictor holds what is worked out once for all losses.
type predictor struct {
	*model.Cluster
	rules     *rules
	scheduler *scheduler
	attachers map[string][]*corev1.Pod
}

// Predict takes a subject as shared.Snapshot.WhatIf does.
func Predict(c *model.Cluster, subject report.Object) (report.WhatIf, error) {
	nodes := slices.DeleteFunc(slices.Clone(c.Nodes), func(node *model.Node) bool { return node.Object == nil })
	if len(nodes) == 0 {
		return report.WhatIf{}, errors.New(cmp.Or(c.Snapshot.Unread["Node"], "there is no Node to lose; saved files need the output of: "+fetchAll))
	}
	reported := func(pod *model.Pod) bool {
		return stateful(pod) && (subject.Namespace == "" || pod.Namespace == subject.Namespace)
	}
	// An all-clear for a mistyped name would mislead.
	if subject.Namespace != "" && !slices.ContainsFunc(c.Pods, reported) {
		return report.WhatIf{}, fmt.Errorf("no pod with a volume runs in namespace %s", subject.Namespace)
	}
	losses, err := lossesOf(c, nodes, subject)
	if err != nil {
		return report.WhatIf{}, err
	}
	p := predictor{Cluster: c, rules: newRules(c), scheduler: newScheduler(c, nodes), attachers: diagnose.Attachers(c)}
	result := report.WhatIf{Version: report.Version, Losses: []report.Loss{}}
	var judged []*model.Pod
	for _, l := range losses {
		if !slices.ContainsFunc(l.nodes, func(node *model.Node) bool { return slices.ContainsFunc(node.Pods, reported) }) {
			continue
		}
		entry := report.Loss{Object: l.Object}
		for _, pod := range p.displace(l) {
			if reported(pod.Pod) {
				entry.Pods, judged = append(entry.Pods, pod.prediction()), append(judged, pod.Pod)
			}
		}
		result.Losses = append(result.Losses, entry)
	}
	result.NotChecked, result.Commands = p.notChecked()
	result.CannotKnow = p.cannotKnow(judged)
	return result, nil
}

// loss is nodes whose machines die at the same moment.
type loss struct {
	report.Object
	nodes []*model.Node
}

// String gives "node n1" or "zone hel1".
func (l loss) String() string { return strings.ToLower(l.Kind) + " " + l.Name }

func lossesOf(c *model.Cluster, nodes []*model.Node, subject report.Object) (losses []loss, err error) {
	if subject.Kind == "Zone" {
		zones := map[string][]*model.Node{}
		for _, node := range nodes {
			for zone := range zonesOf(c, node) {
				zones[zone] = append(zones[zone], node)
			}
		}
		if zones[subject.Name] == nil {
			return nil, fmt.Errorf("no node is in zone %s; %s", subject.Name, knownZones(zones))
		}
		return []loss{{report.Object{Kind: "Zone", Name: subject.Name}, zones[subject.Name]}}, nil
	}
	for _, node := range nodes {
		if subject.Kind == "" || subject.Kind == "Node" && subject.Name == node.Name {
			losses = append(losses, loss{findings.NodeObject(node), []*model.Node{node}})
		}
	}
	if len(losses) == 0 {
		return nil, fmt.Errorf("there is no node %s", subject.Name)
	}
	return losses, nil
}

// zonesOf takes the cloud's word and the drivers' own labels too, since a volume's affinity goes by those.
func zonesOf(c *model.Cluster, node *model.Node) map[string]bool {
	machine, _ := c.Machine(node.Machine())
	zones := map[string]bool{machine.Zone: true}
	for key, value := range node.Object.Labels {
		if name := path.Base(key); name == "zone" || name == "location" {
			zones[value] = true
		}
	}
	delete(zones, "")
	return zones
}

func knownZones(zones map[string][]*model.Node) string {
	if len(zones) == 0 {
		return "none has a zone label"
	}
	return "the zones are " + findings.Few(slices.Sorted(maps.Keys(zones)))
}

// movable is false for a pod that is ending anyway, and for one that belongs to its node.
func movable(pod *model.Pod) bool {
	kind := ownerKind(pod)
	return pod.Node != nil && pod.DeletionTimestamp == nil && !state.Finished(pod.Pod) && kind != "DaemonSet" && kind != "Node"
}

func stateful(pod *model.Pod) bool { return movable(pod) && state.HasStorage(pod.Pod) }

func ownerKind(pod *model.Pod) string {
	return cmp.Or(metav1.GetControllerOfNoCopy(pod), &metav1.OwnerReference{}).Kind
}

func fewNames(nodes []*model.Node) string {
	var names []string
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return findings.Few(names)
}
