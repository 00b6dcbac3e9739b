package news

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/report"
)

// Current is the pod's replacement, if it has one.
func Current(pod report.PodOutcome) report.Object {
	return report.Object{Kind: "Pod", Namespace: pod.Pod.Namespace, Name: cmp.Or(pod.Replacement, pod.Pod.Name)}
}

// PodsDown returns those that a repair has not brought back. Before a repair, they
// are those that need a silent node's volumes, or a pod that is itself at fault.
func PodsDown(f report.Finding) (down []report.Object) {
	switch {
	case Over(f), f.Severity == report.Info:
	case len(f.Pods) > 0:
		for _, pod := range f.Pods {
			if !pod.Ready {
				down = append(down, Current(pod))
			}
		}
	case f.Code == report.MachineStillRunning, f.Code == report.DeadMachineHoldsVolume, f.Code == report.BrakeEngaged, f.Code == report.MachineFenced:
		down = slices.DeleteFunc(slices.Clone(f.Objects), func(o report.Object) bool { return o.Kind != "Pod" })
	case Subject(f).Kind == "Pod":
		down = append(down, Subject(f))
	}
	return down
}

// Name gives "db/pg-0" for a pod, and "Node n1" for any other kind.
func Name(object report.Object) string {
	name := strings.TrimPrefix(object.Namespace+"/"+object.Name, "/")
	if object.Kind == "Pod" {
		return name
	}
	return object.Kind + " " + name
}

// Span gives "14 s" or, from two minutes, "3m20s".
func Span(seconds float64) string {
	if seconds < 120 {
		return fmt.Sprintf("%.0f s", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}

// PodLine says in a sentence what became of a pod.
func PodLine(pod report.PodOutcome) string {
	name := Name(pod.Pod)
	if current := Current(pod); current.Name != pod.Pod.Name {
		name += ", now " + current.Name + ","
	}
	if pod.Ready {
		return fmt.Sprintf("%s runs on %s after %s.", name, pod.Node, Span(pod.DownSeconds))
	}
	return fmt.Sprintf("%s is NOT back: %s.", name, strings.TrimSuffix(pod.Reason, "."))
}

// Tally gives "4 of 7 pods are NOT back", or "all 7 pods are back".
func Tally(pods []report.PodOutcome) string {
	down := len(slices.DeleteFunc(slices.Clone(pods), func(pod report.PodOutcome) bool { return pod.Ready }))
	switch {
	case len(pods) == 1 && down == 0:
		return "its pod is back"
	case len(pods) == 1:
		return "its pod is NOT back"
	case down == 0:
		return fmt.Sprintf("all %d pods are back", len(pods))
	case down == 1:
		return fmt.Sprintf("1 of %d pods is NOT back", len(pods))
	}
	return fmt.Sprintf("%d of %d pods are NOT back", down, len(pods))
}

// Commands are what a person should run next about a finding that needs one.
func Commands(f report.Finding) []string {
	if f.Outcome == report.PodsDown {
		// One command for each namespace covers its pods, and still works if one of them is gone.
		var commands []string
		for _, pod := range PodsDown(f) {
			if command := text.Command("unmoor", "diagnose", "-n", pod.Namespace); !slices.Contains(commands, command) {
				commands = append(commands, command)
			}
		}
		return commands
	}
	switch subject := Subject(f); {
	case len(f.Commands) > 0:
		return f.Commands
	case subject.Kind == "Node":
		return []string{text.Command("unmoor", "diagnose", "node/"+subject.Name)}
	case subject.Kind == "Pod":
		return []string{text.Command("unmoor", "diagnose", "pod/"+subject.Name, "-n", subject.Namespace)}
	}
	return []string{"unmoor diagnose"}
}
