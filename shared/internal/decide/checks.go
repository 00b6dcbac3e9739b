package decide

import (
	"fmt"
	"strings"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/report"
)

// These judge, on a quiet day, whether the rules would have what they need.

func failedBy(name string, finding plan.Finding) report.Check {
	return report.Check{Name: name, Health: report.Broken, Detail: finding.Summary + " (" + strings.Join(finding.Evidence, "; ") + ")", Fix: finding.Remedy}
}

// CheckSight says whether a cloud's credentials see the live nodes' machines and disks.
func CheckSight(c *model.Cluster, p plan.Plan, cloud string) report.Check {
	name := cloud + " credentials"
	for _, finding := range p.Findings {
		if finding.Code == report.CloudUnavailable && finding.Objects[0].Name == cloud {
			return failedBy(name, finding)
		}
	}
	machines, disks := 0, 0
	var hidden []string
	for _, node := range c.Nodes {
		if node.Machine().Cloud != cloud || !c.Ready(node) || c.Hidden(node) {
			continue
		}
		if machine, _ := c.Machine(node.Machine()); machine.State == providers.Running {
			machines++
		} else {
			hidden = append(hidden, fmt.Sprintf("machine %s of Ready node %s is %s", node.Machine().ID, node.Name, strings.TrimSpace(string(machine.State)+" "+machine.Status)))
		}
	}
	for _, volume := range c.Volumes {
		if disk, read := c.Disk(volume.Disk); volume.Disk.Cloud != cloud || !read {
			continue
		} else if !disk.NotFound {
			disks++
		} else if len(volume.Attachments) > 0 {
			hidden = append(hidden, fmt.Sprintf("disk %s is not found", volume.Disk.ID))
		}
	}
	check := report.Check{Name: name, Health: report.Healthy}
	check.Detail = fmt.Sprintf("They see %s and %s.", text.Count(machines, "running machine"), text.Count(disks, "disk"))
	if len(hidden) > 0 {
		check.Health, check.Detail = report.Broken, check.Detail+" But "+findings.Few(hidden)+"."
		check.Fix = fmt.Sprintf("Let the credentials (%s) read all of the cluster's machines and disks; see docs/clouds/%s.md.", c.Provider(cloud).Traits().Credentials, cloud)
	}
	return check
}

// NoCloud is the check for a cluster that has nothing for unmoor to protect.
func NoCloud(c *model.Cluster) report.Check {
	return report.Check{
		Name: "clouds", Health: report.Doubtful,
		Detail: "No volume belongs to a driver that unmoor knows, so no credentials were tried.",
		Fix:    "Run this again when there is a volume of " + strings.Join(c.Drivers(), ", ") + ".",
	}
}

// CheckIDs says whether each node with a volume could be proven dead.
func CheckIDs(c *model.Cluster, p plan.Plan) []report.Check {
	const name = "ids"
	var checks []report.Check
	for _, finding := range p.Findings {
		if finding.Code == report.NodeIDMismatch || finding.Code == report.UnreadableID {
			checks = append(checks, failedBy(name, finding))
		}
	}
	var unsure []string
	for _, node := range c.Nodes {
		if node.Object == nil || len(node.Attachments) == 0 || len(node.BadIDs) > 0 || c.Conflicted(node) {
			continue
		}
		if _, read := c.Machine(node.Machine()); !node.Machine().Known() || read && !c.TiedTo(node, node.Machine()) {
			unsure = append(unsure, node.Name)
		}
	}
	if len(unsure) > 0 {
		checks = append(checks, report.Check{
			Name: name, Health: report.Broken,
			Detail: "No providerID, name or address ties these nodes to a machine: " + findings.Few(unsure) + ".",
			Fix:    "Run the cloud's controller manager, set the kubelet's --provider-id, or name each node as its machine.",
		})
	}
	if len(checks) == 0 {
		checks = append(checks, report.Check{Name: name, Health: report.Healthy, Detail: "Every providerID, CSI node id and volume handle parses, and they agree."})
	}
	return append(checks, checkHidden(c)...)
}

// checkHidden names the nodes that the cloud runs for its customer, and whose machines it does not show.
func checkHidden(c *model.Cluster) []report.Check {
	var names []string
	var cloud string
	for _, node := range c.Nodes {
		if c.Hidden(node) {
			names, cloud = append(names, node.Name), node.Machine().Cloud
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []report.Check{{
		Name: cloud + " " + c.Provider(cloud).Traits().HiddenNodes, Health: report.Doubtful,
		Detail: "The cloud does not show the machines of " + findings.Few(names) + ". Their stuck pods are explained, but not repaired or fenced.",
		Fix:    "Run the workloads that need a fast failover on ordinary nodes; see docs/clouds/" + cloud + ".md.",
	}}
}
