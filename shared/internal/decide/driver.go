package decide

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/text"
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

// drivers tells a driver that reaches nothing from a volume that is stuck by itself.
func (d *decider) drivers() {
	byDriver := d.failingCalls()
	for _, driver := range slices.Sorted(maps.Keys(byDriver)) {
		calls := byDriver[driver]
		unanswered := slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return !model.NoAnswer(c.message) || d.reachedCloud(c) })
		cloud := d.Snapshot.Clouds[d.CloudOf(driver)]
		switch ready, known := d.dnsEndpoints(); {
		case len(unanswered) > 0 && known && ready == 0:
			d.cutOff(driver, unanswered)
		case cloud != nil && cloud.Error != "" && !cloud.BadCredentials:
			d.shareOutage(d.outages[d.CloudOf(driver)], calls)
		case d.allUnanswered(driver, unanswered):
			d.cutOff(driver, unanswered)
		}
	}
}

func (d *decider) failingCalls() map[string][]call {
	byDriver := map[string][]call{}
	for _, a := range d.Snapshot.Attachments {
		if message, since := model.Failure(a); message != "" && d.InFocus(d.Node(a.Spec.NodeName)) {
			s := cmp.Or(d.Storage().ByAttachment[a.Name], &model.Storage{})
			byDriver[a.Spec.Attacher] = append(byDriver[a.Spec.Attacher], call{s, a, message, since})
		}
	}
	if len(d.Snapshot.Events) > 0 {
		for _, s := range d.Storage().All {
			for _, event := range d.claimEvents(s) {
				if driver := s.Claim.Annotations[state.ProvisionerAnnotation]; driver != "" && event.Reason == "ProvisioningFailed" {
					byDriver[driver] = append(byDriver[driver], call{s, nil, event.Message, s.Claim.CreationTimestamp.Time})
				}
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
		return claimObject(c.storage)
	}
	return target("VolumeAttachment", c.attachment).Object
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

func (d *decider) diskRead(c call) bool {
	if c.storage.Volume == nil {
		return false
	}
	_, read := d.Disk(c.storage.Volume.Disk)
	return read
}

// reachedCloud reports whether the cloud is at work on the call, which then timed out waiting for that.
func (d *decider) reachedCloud(c call) bool {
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
func (d *decider) allUnanswered(driver string, calls []call) bool {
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

func (d *decider) dnsEndpoints() (ready int, known bool) {
	for _, slice := range d.Snapshot.DNS {
		for _, endpoint := range slice.Endpoints {
			if is := endpoint.Conditions.Ready; is == nil || *is {
				ready++
			}
		}
	}
	return ready, len(d.Snapshot.DNS) > 0
}

func (d *decider) cutOff(driver string, calls []call) {
	f := d.found(report.DriverCannotReachCloud, report.Warning, report.Object{Kind: "CSIDriver", Name: driver})
	f.Since = calls[0].since
	f.says("The calls of driver %s to its cloud get no answer, so nothing attaches.", driver)
	const network = "the way from the driver's controller pod to the cloud's API: network policies, firewall rules, NAT or private endpoints, proxy settings, " +
		"and the service that gives it credentials. Its log names the address."
	switch ready, known := d.dnsEndpoints(); {
	case !known:
		f.shows("the endpoints of cluster DNS were not seen")
		f.Remedy = "Check that cluster DNS has ready endpoints. If it has, check " + network
		f.suggests("kubectl", "get", "endpointslices", "--namespace=kube-system")
	case ready == 0:
		f.says("Cluster DNS has no ready endpoints, so driver %s cannot resolve its cloud's API, and nothing attaches.", driver)
		f.shows(fmt.Sprintf("Service kube-system/%s has no ready endpoint", d.Snapshot.DNS[0].Labels[discoveryv1.LabelServiceName]))
		f.Remedy = "Get the DNS pods running, and check that the Service's selector matches them. The driver then recovers by itself."
		f.suggests("kubectl", "get", "pods,services", "--namespace=kube-system", "--selector=k8s-app=kube-dns", "-o", "wide")
	default:
		f.shows("cluster DNS has " + text.Count(ready, "ready endpoint"))
		f.Remedy = "Cluster DNS has endpoints, so check " + network
	}
	counts := map[string]int{}
	for _, c := range calls {
		counts[c.verb()]++
	}
	for _, verb := range slices.Sorted(maps.Keys(counts)) {
		first := calls[slices.IndexFunc(calls, func(c call) bool { return c.verb() == verb })]
		f.shows(fmt.Sprintf("%s has failed on %s, for up to %s: %s", verb, text.Count(counts[verb], "volume"), d.Age(first.since), first.message))
	}
	d.absorb(f, append(calls, d.provisions(driver)...))
}

// provisions are the claims that wait for the driver, whether or not their events were seen.
func (d *decider) provisions(driver string) (calls []call) {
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
func (d *decider) shareOutage(outage *finding, calls []call) {
	if calls = slices.DeleteFunc(calls, d.diskRead); len(calls) > 0 {
		outage.shows(fmt.Sprintf("the driver fails too, for %s: %s", text.Count(len(calls), "volume"), calls[0].message))
		d.absorb(outage, calls)
	}
}

// absorb makes f the one finding about the calls, but for those that have a repair.
func (d *decider) absorb(f *finding, calls []call) {
	for _, c := range calls {
		f.about(c.object())
		if c.attachment != nil {
			f.about(report.Object{Kind: "Node", Name: c.attachment.Spec.NodeName})
		}
		f.aboutPods(c.storage.Users()...)
		f.aboutStorage(c.storage)
		if slices.ContainsFunc(c.storage.Pods, (*model.Pod).Waiting) {
			f.Severity = report.Critical
		}
	}
	d.findings = slices.DeleteFunc(d.findings, func(other *finding) bool {
		first := other.Objects[0]
		return other.Code == report.DetachStuck && len(other.Steps) == 0 && slices.ContainsFunc(calls, func(c call) bool { return c.object() == first })
	})
}
