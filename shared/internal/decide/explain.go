package decide

import (
	"slices"
	"time"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// usualWait covers an attach, or a pod's move, in a healthy cluster.
	usualWait = 30 * time.Second
	// longWait is when a wait counts as stuck even though nothing has failed.
	longWait = 2 * time.Minute
)

// explain names the causes that are not a machine's or a disk's. It comes after
// the rules on those, and leaves alone what they have named.
func (d *decider) explain() {
	d.addUnlinkedPods()
	d.drivers()
	if d.Snapshot.Focus != nil {
		return
	}
	d.pinnedClaims()
	d.waitingPods()
	d.lingeringPods()
	if d.Snapshot.Survey {
		d.unusedVolumes()
		d.orphans()
	}
}

// addUnlinkedPods names the pods behind attachments whose PV was not read.
func (d *decider) addUnlinkedPods() {
	if !d.Snapshot.Partial["PersistentVolume"] {
		return
	}
	for _, f := range d.findings {
		for _, object := range f.Objects {
			if s := d.Storage().ByAttachment[object.Name]; s != nil && object.Kind == "VolumeAttachment" {
				f.aboutPods(s.Pods...)
			}
		}
	}
}

// accounted returns the objects that a finding gives a cause for. That unmoor
// cannot read a cloud is no cause of anything in the cluster.
func (d *decider) accounted() map[report.Object]bool {
	named := map[report.Object]bool{}
	for _, f := range d.findings {
		if f.Code != report.CloudUnavailable || f.Severity == report.Critical {
			for _, object := range f.Objects {
				named[object] = true
			}
		}
	}
	return named
}

// sharedFinding returns the one finding for a cause, at the worst severity given for it.
func (d *decider) sharedFinding(code report.Code, cause string, severity report.Severity, atFault report.Object) (f *finding, first bool) {
	key := string(code) + " " + cause
	if f = d.causes[key]; f == nil {
		d.causes[key] = d.found(code, severity, atFault)
		return d.causes[key], true
	}
	if f.about(atFault); severity == report.Critical || f.Severity == report.Info {
		f.Severity = severity
	}
	return f, false
}

// onceSettled keeps a state that healthy clusters pass through at info for a while.
func onceSettled(age time.Duration, severity report.Severity) report.Severity {
	if age < usualWait {
		return report.Info
	}
	return severity
}

// withholdPlans drops the repairs that were worked out without some of the cluster's objects.
func (d *decider) withholdPlans() {
	lacks := func(kind string) bool { return d.Snapshot.Partial[kind] }
	if !slices.ContainsFunc([]string{"Node", "Lease", "Pod", "PersistentVolumeClaim", "PersistentVolume", "VolumeAttachment"}, lacks) {
		return
	}
	for _, f := range d.findings {
		if len(f.Steps) > 0 && !f.Undoes() {
			f.Steps = nil
			f.shows("no repair is planned here, since not all of the cluster could be read")
		}
	}
}

func podObject(pod *model.Pod) report.Object { return target("Pod", pod).Object }

func podName(pod *model.Pod) string { return pod.Namespace + "/" + pod.Name }

func claimObject(s *model.Storage) report.Object {
	return report.Object{Kind: "PersistentVolumeClaim", Namespace: s.ClaimName.Namespace, Name: s.ClaimName.Name}
}

func (f *finding) aboutPods(pods ...*model.Pod) {
	for _, pod := range pods {
		f.about(podObject(pod))
	}
}

// aboutStorage leaves the pods out, since not all of a volume's may be affected.
func (f *finding) aboutStorage(all ...*model.Storage) {
	for _, s := range all {
		if s.ClaimName.Name != "" {
			f.about(claimObject(s))
		}
		if s.PVName != "" {
			f.about(report.Object{Kind: "PersistentVolume", Name: s.PVName})
		}
		if s.Volume != nil && s.Volume.Disk.ID != "" {
			f.about(diskObject(s.Volume.Disk))
		}
	}
}
