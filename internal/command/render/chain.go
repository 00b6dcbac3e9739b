package render

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/report"
)

var linkLabels = map[string]string{
	"Pod": "pod", "PersistentVolumeClaim": "claim", "PersistentVolume": "volume", "Disk": "disk",
	"VolumeAttachment": "attachment", "Node": "node", "Machine": "machine",
}

// longestLinkName leaves room for the state.
const longestLinkName = 32

var generatedName = regexp.MustCompile(`\b((csi|pvc)-[0-9a-f]{8})[0-9a-f-]{28,}`)

// brief cuts the names that Kubernetes generates to a start that is still unique, and can be searched for.
func brief(s string) string { return generatedName.ReplaceAllString(text.Plain(s), "$1...") }

func qualified(object report.Object) string {
	return brief(strings.TrimPrefix(object.Namespace+"/"+object.Name, "/"))
}

func (s Style) chain(links []report.Link) (block string) {
	names, room := make([]string, len(links)), 0
	for i, link := range links {
		names[i] = abbreviate(qualified(link.Object), longestLinkName)
		room = max(room, columns(names[i]))
	}
	for i, link := range links {
		mark, colour := "  ", ""
		if link.Broken {
			mark, colour = "=>", red
		}
		block += s.paint(colour, wrap(fmt.Sprintf("  %s %-10s  %s  ", mark, linkLabels[link.Kind], pad(names[i], room)), link.State))
	}
	return block
}

// otherPods names those that the chain does not show.
func otherPods(f report.Finding) string {
	var pods []string
	for _, object := range f.Objects {
		if object.Kind == "Pod" && !slices.ContainsFunc(f.Chain, func(link report.Link) bool { return link.Object == object }) {
			pods = append(pods, qualified(object))
		}
	}
	if len(pods) == 0 {
		return ""
	}
	listed := strings.Join(pods[:min(len(pods), mostPods)], ", ")
	if len(pods) > mostPods {
		listed += fmt.Sprintf(" and %d more", len(pods)-mostPods)
	}
	if len(f.Chain) == 0 {
		return wrap("  Pods: ", listed)
	}
	return wrap("     other pods  ", listed)
}
