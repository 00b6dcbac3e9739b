package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// nodePluginDown covers a volume whose driver does not run, or has not registered, on the pod's node.
func (d *diagnosis) nodePluginDown(s *stuck) bool {
	m := s.decisive(catalogue.Specific)
	if s.pod == nil || s.stage == catalogue.Schedule || m != nil && m.entry.Code != report.DriverNotRunning || m == nil && s.stage == catalogue.Provision {
		return false
	}
	for _, st := range s.blocked {
		node := s.node()
		if m != nil && m.storage != nil && m.storage != st {
			continue // the message is about another of the pod's volumes
		}
		if node == nil && st.Claim != nil {
			node = d.Node(st.Claim.Annotations[state.SelectedNodeAnnotation])
		}
		driver := d.driverOf(st)
		// A cluster may still serve an in-tree volume itself.
		if isCSI := st.PV != nil && st.PV.Spec.CSI != nil || len(st.Attachments) > 0 || m != nil; node == nil || driver == "" || !isCSI {
			continue
		}
		if c, found := d.pluginFault(node, driver); found {
			c.storage, c.evidence = []*model.Storage{st}, append(c.evidence, s.quotes()...)
			return d.blame(s, c)
		}
	}
	return false
}

func (d *diagnosis) pluginFault(node *model.Node, driver string) (c cause, found bool) {
	x := d.drivers()
	pods := x.podsOf(driver, state.Registrar, x.plugins[node.Name])
	unregistered := node.CSINode != nil && !slices.ContainsFunc(node.CSINode.Spec.Drivers, func(each storagev1.CSINodeDriver) bool { return each.Name == driver })
	c = cause{code: report.DriverNotRunning, atFault: findings.NodeObject(node), passing: true}
	if unregistered {
		c.evidence = []string{fmt.Sprintf("the CSINode of node %s does not list the driver, and those of %s do", node.Name, text.Count(x.registered[driver], "other node"))}
	}
	switch taints := ownTaints(node); {
	case d.allUnwell(pods):
		c.what = fmt.Sprintf("the node plugin of driver %s is not running on node %s: its pod %s/%s is %s", driver, node.Name, pods[0].Namespace, pods[0].Name, d.unwell(pods[0]))
		c.remedy = "Get that pod running: its events and its containers' logs say why it is not. The kubelet then tries again by itself."
		c.evidence = append(c.evidence, "the plugin's pod is not Ready")
		c.passing = !crashing(d.unwell(pods[0]))
		object := findings.Object("Pod", pods[0])
		c.commands = [][]string{kubectl("describe", object), kubectl("logs", object, "--all-containers", "--tail=50")}
	case !unregistered:
		return c, false
	case len(pods) > 0:
		c.what = fmt.Sprintf("the node plugin of driver %s runs on node %s but has not registered, most likely because it expects the kubelet in another directory", driver, node.Name)
		c.remedy = "Set the driver's kubelet directory to the node's --root-dir, which k0s, MicroK8s and some others move from /var/lib/kubelet. If it is right, read the registrar's log and restart the plugin's pod."
		for _, volume := range pods[0].Spec.Volumes {
			if volume.HostPath != nil {
				c.evidence = append(c.evidence, "the plugin uses the host's "+volume.HostPath.Path)
			}
		}
		c.commands = [][]string{kubectl("logs", findings.Object("Pod", pods[0]), "--all-containers", "--tail=50")}
	case d.notInstalled(driver):
		return d.missingDriver(driver), true
	case len(taints) > 0:
		c.what = fmt.Sprintf("driver %s is not registered on node %s, most likely because its DaemonSet does not tolerate the taint %s", driver, node.Name, findings.Few(taints))
		c.remedy = "Add that toleration to the DaemonSet of the driver's node plugin. If its pod does run there, read the registrar's log."
	default:
		c.what = fmt.Sprintf("driver %s is not registered on node %s, most likely because its node plugin does not run there", driver, node.Name)
		c.remedy = "Check the nodeSelector, affinity and events of the driver's DaemonSet, or keep the pod to nodes that have the driver. If the plugin does run there, check that it has the kubelet's directory."
	}
	if len(pods) == 0 && (d.Snapshot.PluginsOf[node.Name] || d.Snapshot.FromFiles && len(d.Snapshot.Plugins) > 0) {
		c.evidence = append(c.evidence, "no pod of the driver's node plugin was seen on that node")
	}
	return c, true
}

// ownTaints leaves out those that Kubernetes lets every DaemonSet tolerate.
func ownTaints(node *model.Node) (taints []string) {
	for _, taint := range cmp.Or(node.Object, &corev1.Node{}).Spec.Taints {
		if repels(&taint) && !strings.HasPrefix(taint.Key, "node.kubernetes.io/") {
			taints = append(taints, taint.ToString())
		}
	}
	return taints
}
