package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/diagnose/catalogue"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// slowCloud is how long a cloud that works may keep a driver timing out.
const slowCloud = time.Minute

// call is a driver's attach, detach or provision that fails.
type call struct {
	storage *model.Storage
	// attachment is nil for a provision.
	attachment *storagev1.VolumeAttachment
	message    string
	since      time.Time
}

// driversCutOff tells a driver that reaches nothing from a volume that is stuck by itself.
func (d *diagnosis) driversCutOff() {
	byDriver := d.failingCalls()
	for _, driver := range slices.Sorted(maps.Keys(byDriver)) {
		calls := byDriver[driver]
		unanswered := slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return !model.NoAnswer(c.message) || d.reachedCloud(c) || c.hasOwnCause(driver) })
		cloud := d.Snapshot.Clouds[d.CloudOf(driver)]
		switch ready, known := d.dnsEndpoints(); {
		case len(unanswered) > 0 && known && ready == 0:
			d.cutOff(driver, unanswered)
		case cloud != nil && cloud.Error != "" && !cloud.BadCredentials:
			d.shareOutage(d.outage(d.CloudOf(driver)), calls)
		case d.allUnanswered(driver, unanswered):
			d.cutOff(driver, unanswered)
		}
	}
}

func (d *diagnosis) failingCalls() map[string][]call {
	byDriver := map[string][]call{}
	for _, a := range d.Snapshot.Attachments {
		if message, since := model.Failure(a); message != "" && d.InFocus(d.Node(a.Spec.NodeName)) {
			s := cmp.Or(d.Storage().ByAttachment[a.Name], &model.Storage{})
			byDriver[a.Spec.Attacher] = append(byDriver[a.Spec.Attacher], call{s, a, message, since})
		}
	}
	if len(d.Snapshot.Events) > 0 {
		for _, s := range d.Storage().All {
			if !s.Unbound() {
				continue
			}
			if driver, failures := s.Claim.Annotations[state.ProvisionerAnnotation], withReason(d.claimEvents(s), "ProvisioningFailed"); driver != "" && len(failures) > 0 {
				byDriver[driver] = append(byDriver[driver], call{s, nil, failures[0].Message, s.Claim.CreationTimestamp.Time})
			}
		}
	}
	for _, calls := range byDriver {
		slices.SortFunc(calls, func(a, b call) int {
			return cmp.Or(a.since.Compare(b.since), cmp.Compare(a.object().String(), b.object().String()))
		})
	}
	return byDriver
}

func (c call) object() report.Object {
	if c.attachment == nil {
		return findings.ClaimObject(c.storage)
	}
	return findings.Object("VolumeAttachment", c.attachment)
}

func (c call) verb() string {
	switch {
	case c.attachment == nil:
		return "provision"
	case c.attachment.DeletionTimestamp != nil:
		return "detach"
	}
	return "attach"
}

// hasOwnCause reports whether the message says more than that the call got no answer.
func (c call) hasOwnCause(driver string) bool {
	entry := catalogue.Lookup(c.message, catalogue.Stage(c.verb()), driver)
	return entry != nil && entry.Tier == catalogue.Specific
}

func (d *diagnosis) diskRead(c call) bool {
	if c.storage.Volume == nil {
		return false
	}
	_, read := d.Disk(c.storage.Volume.Disk)
	return read
}

// reachedCloud reports whether the cloud is at work on the call, which then timed out waiting for that.
func (d *diagnosis) reachedCloud(c call) bool {
	if c.storage.Volume == nil || model.NoRoute(c.message) {
		return false
	}
	disk, _ := d.Disk(c.storage.Volume.Disk)
	for _, holder := range disk.Holders {
		if holder.Detaching || c.verb() == "attach" {
			return true
		}
	}
	return disk.Busy
}

// allUnanswered reports whether the timeouts are too widespread to be one guest's or one disk's doing.
func (d *diagnosis) allUnanswered(driver string, calls []call) bool {
	places := map[string]bool{}
	var latest time.Time
	outright := false
	for _, c := range calls {
		switch age := d.Age(c.since); {
		case model.NoRoute(c.message) && age >= usualWait:
			outright = true
		case age < slowCloud:
			continue
		case c.verb() == "detach" && !d.diskRead(c):
			places["guests"] = true // each may be holding its disk
		case c.verb() == "detach":
			places[c.attachment.Spec.NodeName] = true
		default:
			places[c.object().String()] = true
		}
		latest = c.since
	}
	return (outright || len(places) > 1) && !slices.ContainsFunc(d.Snapshot.Attachments, func(a *storagev1.VolumeAttachment) bool {
		return a.Spec.Attacher == driver && a.Status.Attached && a.CreationTimestamp.After(latest)
	})
}

func (d *diagnosis) dnsEndpoints() (ready int, known bool) {
	for _, slice := range d.Snapshot.DNS {
		for _, endpoint := range slice.Endpoints {
			if is := endpoint.Conditions.Ready; is == nil || *is {
				ready++
			}
		}
	}
	return ready, len(d.Snapshot.DNS) > 0
}

func (d *diagnosis) cutOff(driver string, calls []call) {
	f := d.found(report.DriverCannotReachCloud, report.Warning, report.Object{Kind: "CSIDriver", Name: driver})
	f.Since = calls[0].since
	f.Says("The calls of driver %s to its cloud get no answer, so nothing attaches.", driver)
	if d.CloudOf(driver) == "" {
		f.Says("The calls of driver %s to its cloud or storage system get no answer, so its volumes wait.", driver)
	}
	const network = "the way from the driver's controller pod to the cloud's API: network policies, firewall rules, NAT or private endpoints, proxy settings, " +
		"and the service that gives it credentials. Its log names the address."
	switch ready, known := d.dnsEndpoints(); {
	case !known:
		f.Shows("the endpoints of cluster DNS were not seen")
		f.Remedy = "Check that cluster DNS has ready endpoints. If it has, check " + network
		f.Suggests("kubectl", "get", "endpointslices", "--namespace=kube-system")
	case ready == 0:
		f.Says("Cluster DNS has no ready endpoints, so driver %s cannot resolve its cloud's API, and nothing attaches.", driver)
		f.Shows(fmt.Sprintf("Service kube-system/%s has no ready endpoint", d.Snapshot.DNS[0].Labels[discoveryv1.LabelServiceName]))
		f.Remedy = "Get the DNS pods running, and check that the Service's selector matches them. The driver then recovers by itself."
		f.Suggests("kubectl", "get", "pods,services", "--namespace=kube-system", "--selector=k8s-app=kube-dns", "-o", "wide")
	default:
		f.Shows("cluster DNS has " + text.Count(ready, "ready endpoint"))
		f.Remedy = "Cluster DNS has endpoints, so check " + network
	}
	counts := map[string]int{}
	for _, c := range calls {
		counts[c.verb()]++
	}
	for _, verb := range slices.Sorted(maps.Keys(counts)) {
		first := calls[slices.IndexFunc(calls, func(c call) bool { return c.verb() == verb })]
		f.Shows(fmt.Sprintf("%s has failed on %s, for up to %s: %s", verb, text.Count(counts[verb], "volume"), d.Age(first.since), first.message))
	}
	d.absorb(f, append(calls, d.provisions(driver)...))
}

// provisions are the claims that wait for the driver, whether or not their events were seen.
func (d *diagnosis) provisions(driver string) (calls []call) {
	for _, s := range d.Storage().All {
		if !s.Unbound() || s.Claim.Annotations[state.ProvisionerAnnotation] != driver {
			continue
		}
		if name := s.Claim.Annotations[state.SelectedNodeAnnotation]; name == "" || d.Node(name) != nil && d.Node(name).Object != nil {
			calls = append(calls, call{storage: s})
		}
	}
	return calls
}

// shareOutage takes an API that fails for unmoor to be why it fails for the driver.
func (d *diagnosis) shareOutage(outage *findings.Draft, calls []call) {
	if calls = slices.DeleteFunc(calls, d.diskRead); len(calls) > 0 {
		outage.Shows(fmt.Sprintf("the driver fails too, for %s: %s", text.Count(len(calls), "volume"), calls[0].message))
		d.absorb(outage, calls)
	}
}

// absorb makes f the one finding about the calls, but for those that have a repair.
func (d *diagnosis) absorb(f *findings.Draft, calls []call) {
	for _, c := range calls {
		f.About(c.object())
		if c.attachment != nil {
			f.About(report.Object{Kind: "Node", Name: c.attachment.Spec.NodeName})
		}
		f.AboutPods(c.storage.Users()...)
		f.AboutStorage(c.storage)
		if slices.ContainsFunc(c.storage.Pods, (*model.Pod).Waiting) {
			f.Severity = report.Critical
		}
	}
	for _, other := range d.findings {
		if other.Code == report.DetachStuck && !other.HasRepair && slices.ContainsFunc(calls, func(c call) bool { return c.object() == other.Objects[0] }) {
			other.Superseded = true
		}
	}
}
