package whatif

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/internal/view"
)

const fetchAll = "kubectl get nodes,csinodes,pods,pvc,pv,volumeattachments -A -o yaml"

// notChecked says what this input lacks, and gives the command that fetches it for files.
func (p *predictor) notChecked() (lines, commands []string) {
	s := p.Snapshot
	// Without the other kinds of object that a diagnosis reads, the prediction is the same.
	relevant := *s
	relevant.Unread = maps.Clone(s.Unread)
	maps.DeleteFunc(relevant.Unread, func(kind, _ string) bool {
		return slices.Contains([]string{"Event", "Deployment", "StatefulSet", "StorageClass", "CSIDriver", "EndpointSlice", "DetachClaim"}, kind)
	})
	lines = view.Unread(&relevant)
	if s.FromFiles {
		lines = append(lines,
			"the cloud, the pause and the brake's count of stopped machines, which files do not hold: the credentials are taken to work, and each node's ids to name its machine",
			"nodes and pods that the files leave out: capacity is judged by those that are there")
		var lacking []string
		for resource, count := range map[string]int{"csinodes": len(s.CSINodes), "pods": len(s.Pods), "pvc": len(s.Claims), "pv": len(s.Volumes), "volumeattachments": len(s.Attachments)} {
			if count == 0 {
				lacking = append(lacking, resource)
			}
		}
		if slices.Sort(lacking); len(lacking) > 0 {
			lines = append(lines, strings.Join(lacking, ", ")+": the files have none")
			commands = append(commands, text.Command("kubectl", "get", strings.Join(lacking, ","), "-A", "-o", "yaml"))
		}
	}
	if homeless := slices.DeleteFunc(slices.Clone(p.Pods), func(pod *model.Pod) bool { return !stateful(pod) || pod.Node.Object != nil }); len(homeless) > 0 {
		lines = append(lines, text.Count(len(homeless), "pod")+" with volumes whose Node was not seen")
	}
	if s.Scheduling == nil {
		return append(lines, "the pods' selectors, affinities, tolerations, requests and finalizers, and the nodes' capacity, which the release that saved this snapshot did not keep"), commands
	}
	unsized := slices.DeleteFunc(slices.Clone(p.scheduler.nodes), func(node *model.Node) bool { return s.Scheduling.Allocatable[node.Name] != nil || !p.Ready(node) })
	if len(unsized) > 0 {
		lines = append(lines, "the capacity of nodes that state none: "+fewNames(unsized))
	}
	if slices.ContainsFunc(p.scheduler.groups, func(group *state.PodGroup) bool {
		return slices.ContainsFunc(group.AntiAffinity, selectsNamespacesByLabel)
	}) {
		lines = append(lines, "pod anti-affinity towards namespaces that are selected by their labels")
	}
	return lines, commands
}

// cannotKnow says what the outcome for these pods also depends on.
func (p *predictor) cannotKnow(pods []*model.Pod) []string {
	lines := []string{
		"whether an autoscaler would add a node, or pods without volumes would take the free room first",
		"whether unmoor is running and may detach disks; `unmoor doctor` checks its rights",
		"whether each new pod passes admission and quota, gets its image, and recovers its data",
	}
	operators, drivers, schedulers := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, pod := range pods {
		if kind := ownerKind(pod); kind != "StatefulSet" && (kind == "Job" || !slices.Contains(renamesPods, kind)) {
			operators[kind] = true
		}
		for _, s := range p.Storage().ByPod[pod] {
			if s.Volume == nil && len(s.Attachments) > 0 {
				drivers[driverOf(p.Cluster, s)] = true
			}
		}
		schedulers[p.scheduler.groupOf(pod).Scheduler] = true
	}
	add := func(format string, names map[string]bool) {
		if delete(names, ""); len(names) > 0 {
			lines = append(lines, fmt.Sprintf(format, findings.Few(slices.Sorted(maps.Keys(names)))))
		}
	}
	add("whether these kinds of owner replace a failed pod, as is assumed: %s", operators)
	add("whether these drivers detach a volume from a dead machine, which unmoor cannot do for them: %s", drivers)
	add("what these schedulers ask beyond the default one: %s", schedulers)
	return lines
}
