package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Unread says which reads failed.
func Unread(s *state.Snapshot) []string {
	var lines []string
	for _, kind := range slices.Sorted(maps.Keys(s.Unread)) {
		lines = append(lines, text.Plain(s.Unread[kind]))
	}
	return lines
}

// NotChecked says all that a diagnosis could not look at, and gives the commands that fetch what files lack.
func NotChecked(c *model.Cluster) (lines, commands []string) {
	s := c.Snapshot
	if s.FromFiles {
		return notInFiles(c)
	}
	lines = Unread(s)
	if s.Listed == nil && len(c.WaitingPods()) > 0 {
		lines = append(lines, "StorageClasses, CSIDrivers and the drivers' pods, which the release that saved this snapshot did not read")
	}
	for _, name := range slices.Sorted(maps.Keys(s.Clouds)) {
		if cloud := s.Clouds[name]; cloud.Error != "" {
			lines = append(lines, fmt.Sprintf("machines and disks in %s, which could not all be read", name))
		} else if cloud.UnnamedError != "" {
			lines = append(lines, text.Plain(fmt.Sprintf("disks in %s that no volume names: %s", name, cloud.UnnamedError)))
		}
	}
	return lines, nil
}

func notInFiles(c *model.Cluster) (lines, commands []string) {
	s := c.Snapshot
	lines = []string{"machines and disks, since files hold only Kubernetes' view; `unmoor snapshot` saves the cloud's too"}
	lines = append(lines, Unread(s)...)
	var lacking []string
	for resource, count := range map[string]int{
		"nodes": len(s.Nodes), "csinodes": len(s.CSINodes), "pods": len(s.Pods), "pvc": len(s.Claims), "pv": len(s.Volumes), "volumeattachments": len(s.Attachments),
	} {
		if count == 0 {
			lacking = append(lacking, resource)
		}
	}
	if slices.Sort(lacking); len(lacking) > 0 {
		lines = append(lines, strings.Join(lacking, ", ")+": the files have none")
		commands = append(commands, text.Command("kubectl", "get", strings.Join(lacking, ","), "-A", "-o", "yaml"))
	}
	named, namespaces := unseenReferences(c)
	if len(named) > 0 {
		const most = 6
		lines = append(lines, fmt.Sprintf("%s that the files refer to and do not hold, and that may or may not exist", text.Count(len(named), "object")))
		for _, args := range named[:min(len(named), most)] {
			commands = append(commands, text.Command(slices.Concat([]string{"kubectl", "get"}, args, []string{"-o", "yaml"})...))
		}
	}
	if len(namespaces) > 0 && len(s.Classes)+len(s.Drivers) == 0 {
		lines = append(lines, "the StorageClasses and CSIDrivers of the waiting pods' volumes")
		commands = append(commands, text.Command("kubectl", "get", "storageclasses,csidrivers", "-o", "yaml"))
	}
	if len(namespaces) > 0 && len(s.Events) == 0 {
		lines = append(lines, "the events of the waiting pods")
		scope := "-A"
		if len(namespaces) == 1 {
			scope = "--namespace=" + namespaces[0]
		}
		commands = append(commands, text.Command("kubectl", "get", "events", scope, "-o", "yaml"))
	}
	return lines, commands
}

// unseenReferences lists, as kubectl's arguments, what the troubled objects name and
// the files lack, unless they lack the whole kind. It also gives the waiting pods' namespaces.
func unseenReferences(c *model.Cluster) (named [][]string, namespaces []string) {
	s := c.Snapshot
	seen := map[string]bool{}
	add := func(kindIsThere bool, args ...string) {
		if key := strings.Join(args, " "); kindIsThere && !seen[key] {
			seen[key], named = true, append(named, args)
		}
	}
	node := func(name string) {
		if n := c.Node(name); name != "" && (n == nil || n.Object == nil) {
			add(len(s.Nodes) > 0, "node/"+name)
		}
	}
	for _, each := range c.Storage().All {
		for _, a := range each.Attachments {
			node(a.Spec.NodeName)
		}
		if each.Unbound() {
			node(each.Claim.Annotations[state.SelectedNodeAnnotation])
		}
		for _, pod := range each.Pods {
			if !pod.Waiting() {
				continue
			}
			node(pod.Spec.NodeName)
			if namespaces = append(namespaces, pod.Namespace); each.Claim == nil && each.ClaimName.Name != "" {
				add(len(s.Claims) > 0, "pvc/"+each.ClaimName.Name, "--namespace="+pod.Namespace)
			}
			if each.PV == nil && each.PVName != "" {
				add(len(s.Volumes) > 0, "pv/"+each.PVName)
			}
		}
	}
	return named, slices.Compact(namespaces)
}
