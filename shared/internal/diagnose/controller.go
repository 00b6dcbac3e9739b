package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// controllerDown covers a provision or an attach that no driver has answered.
func (d *diagnosis) controllerDown(s *stuck) bool {
	for _, st := range s.blocked {
		driver, role := d.driverOf(st), state.Provisioner
		// untouched means that the driver has not even begun.
		var untouched bool
		switch s.stage {
		case catalogue.Provision:
			events := d.claimEvents(st)
			if !st.Unbound() || d.awaitsConsumer(st) || len(withReason(events, "ProvisioningFailed")) > 0 ||
				st.Claim.Annotations[state.ProvisionerAnnotation] == "" && len(withReason(events, "ExternalProvisioning")) == 0 {
				continue
			}
			if begun := withReason(events, "Provisioning"); len(begun) > 0 && d.Age(state.LastSeen(begun[0])) < superseded && !d.allUnwell(d.drivers().podsOf(driver, role, d.drivers().controllers)) {
				continue // it is at work, wherever it runs
			}
			untouched = len(withReason(events, "ExternalProvisioning")) > 0 && len(withReason(events, "Provisioning")) == 0
		case catalogue.Attach:
			a := st.AttachmentOn(s.pod.Spec.NodeName)
			if a == nil || a.Status.AttachError != nil || a.DeletionTimestamp != nil {
				continue
			}
			role, untouched = state.Attacher, len(a.Finalizers) == 0
		default:
			return false
		}
		if c, found := d.silentController(driver, role, untouched && d.Age(s.since) >= longWait); found {
			c.storage, c.evidence = []*model.Storage{st}, append(c.evidence, s.quotes()...)
			if class := d.classOf(st); class != nil && class.Provisioner != driver {
				c.evidence = append(c.evidence, fmt.Sprintf("StorageClass %s names %s, whose work Kubernetes now hands to that driver", class.Name, class.Provisioner))
			}
			return d.blame(s, c)
		}
	}
	return false
}

// silentController says why a driver's sidecar does not answer, if the cluster shows that.
func (d *diagnosis) silentController(driver string, role state.Role, untouched bool) (c cause, found bool) {
	if driver == "" {
		return c, false
	}
	x := d.drivers()
	c = cause{code: report.DriverNotRunning, atFault: driverObject(driver), passing: true}
	pods := x.podsOf(driver, role, x.controllers)
	switch {
	case d.allUnwell(pods):
		c.what = fmt.Sprintf("the controller of driver %s is not running: its pod %s/%s is %s", driver, pods[0].Namespace, pods[0].Name, d.unwell(pods[0]))
		c.remedy = "Get that pod running: its events and its containers' logs say why it is not. The waiting volumes then go on by themselves."
		c.evidence = []string{fmt.Sprintf("the driver has %s with its %s, and none is Ready", text.Count(len(pods), "pod"), role)}
		c.passing = !crashing(d.unwell(pods[0]))
		object := findings.Object("Pod", pods[0])
		c.commands = [][]string{kubectl("describe", object), kubectl("logs", object, "--all-containers", "--tail=50")}
	case d.notInstalled(driver):
		c = d.missingDriver(driver)
	case !untouched:
		return c, false
	case role == state.Attacher && len(pods) == 0 && x.objects[driver] == nil && d.listed("CSIDriver", len(d.Snapshot.Drivers)):
		c.what = fmt.Sprintf("driver %s has no CSIDriver object, so Kubernetes waits for an attach, and no attacher answers", driver)
		c.remedy = "Install the driver's CSIDriver object, with attachRequired: false if it has no attach step, and delete the waiting pod. If it has one, run its controller."
		c.evidence = []string{"the attachment has neither the attacher's finalizer nor an error"}
	default:
		c.what = fmt.Sprintf("no %s of %s has picked the request up, so its controller is most likely not installed or not running", role, driver)
		c.remedy = "Check that the controller's pods run, and that they serve exactly this name. If they do, the log of their " + string(role) + " shows what stops it, such as missing rights or a lost leader election."
		c.evidence = []string{fmt.Sprintf("the %s has neither begun nor reported an error", role)}
		if len(pods) > 0 {
			c.what = fmt.Sprintf("the %s of %s runs, and has not picked the request up: most likely it lacks rights, has lost its leader election or serves another name", role, driver)
			c.commands = [][]string{kubectl("logs", findings.Object("Pod", pods[0]), "--all-containers", "--tail=50")}
		}
	}
	return c, true
}

// notInstalled judges only CSI drivers, which leave traces. The names of other provisioners have a slash.
func (d *diagnosis) notInstalled(driver string) bool {
	looked := len(d.Snapshot.CSINodes) > 0 || d.Snapshot.FromFiles && len(d.Snapshot.Drivers) > 0
	return looked && !strings.Contains(driver, "/") && !d.drivers().installed(driver)
}

func (d *diagnosis) missingDriver(driver string) cause {
	x := d.drivers()
	c := cause{
		code: report.DriverNotRunning, atFault: driverObject(driver), passing: true,
		what:     fmt.Sprintf("driver %s is not installed", driver),
		remedy:   "Install the driver, with the cloud permissions that it needs, or use a StorageClass of one that is installed. The waiting volumes then go on by themselves.",
		evidence: []string{"no CSIDriver, no node's CSINode and no controller pod that was seen is this driver's"},
	}
	if others := those(slices.Sorted(maps.Keys(x.words)), x.installed); len(others) > 0 {
		c.evidence = append(c.evidence, "the cluster has "+findings.Few(others))
	}
	return c
}
