package view

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// Table has a row for each volume of the namespace, or of all. Findings come worst first.
func Table(c *model.Cluster, findings []report.Finding, namespace string) []report.Volume {
	worst := map[report.Object]int{}
	for i, f := range slices.Backward(findings) {
		for _, object := range f.Objects {
			if f.Code != report.Leftover {
				worst[object] = i
			}
		}
	}
	rows := []report.Volume{}
	for _, s := range c.Storage().All {
		if s.PVName == "" && s.Volume == nil || namespace != "" && namespaceOf(s) != namespace {
			continue
		}
		row, first := rowOf(c, s), len(findings)
		for _, object := range objectsOf(s) {
			if i, named := worst[object]; named && i < first {
				first, row.Verdict = i, string(findings[i].Code)
			}
		}
		rows = append(rows, row)
	}
	for _, cloud := range slices.Sorted(maps.Keys(c.Snapshot.Clouds)) {
		for _, disk := range c.Snapshot.Clouds[cloud].Unnamed {
			name := model.DiskRef{Cloud: cloud, ID: disk.ID}.String()
			if _, orphan := worst[report.Object{Kind: kindDisk, Name: name}]; orphan && namespace == "" {
				rows = append(rows, report.Volume{Disk: name, Kubernetes: "none", Cloud: cloudCell(c, cloud, disk), Verdict: string(report.OrphanVolume)})
			}
		}
	}
	return rows
}

func rowOf(c *model.Cluster, s *model.Storage) report.Volume {
	row := report.Volume{Name: s.PVName, Namespace: namespaceOf(s), Claim: s.ClaimName.Name, Cloud: "unknown", Verdict: "unchecked"}
	for _, pod := range s.Users() {
		row.Pods = append(row.Pods, pod.Name)
	}
	var nodes []string
	for _, a := range s.Attachments {
		switch {
		case a.DeletionTimestamp != nil:
			nodes = append(nodes, "leaving "+a.Spec.NodeName)
		case !a.Status.Attached:
			nodes = append(nodes, "joining "+a.Spec.NodeName)
		default:
			nodes = append(nodes, a.Spec.NodeName)
		}
	}
	partial := c.Snapshot.Partial[kindAttachment]
	if row.Kubernetes = cmp.Or(strings.Join(nodes, ", "), "none"); len(nodes) == 0 && partial {
		row.Kubernetes = "unknown"
	}
	if s.Volume == nil {
		return row
	}
	row.Disk = s.Volume.Disk.String()
	disk, read := c.Disk(s.Volume.Disk)
	if !read {
		return row
	}
	row.Cloud = cloudCell(c, s.Volume.Disk.Cloud, disk)
	switch {
	case partial, disk.NotFound:
	case slices.ContainsFunc(s.Attachments, unsettled), len(disk.Holders) != len(s.Attachments), slices.ContainsFunc(s.Pods, (*model.Pod).Waiting):
		row.Verdict = "moving"
	default:
		row.Verdict = "ok"
	}
	return row
}

func cloudCell(c *model.Cluster, cloud string, disk providers.Disk) string {
	if disk.NotFound {
		return "not found"
	}
	return cmp.Or(strings.Join(holders(c, cloud, disk, false), ", "), "none")
}
