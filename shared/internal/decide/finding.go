package decide

import (
	"cmp"
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/text"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/report"
)

// longestLine bounds a sentence that quotes the cluster or a cloud.
const longestLine = 600

// finding is a plan.Finding under construction.
type finding struct {
	plan.Finding
	named map[report.Object]bool
}

func (d *decider) found(code report.Code, severity report.Severity, atFault report.Object) *finding {
	f := &finding{named: map[report.Object]bool{}}
	f.Code, f.Severity = code, severity
	f.about(atFault)
	d.findings = append(d.findings, f)
	return f
}

func (f *finding) says(format string, args ...any) { f.Summary = fmt.Sprintf(format, args...) }

func (f *finding) shows(evidence ...string) {
	for _, line := range evidence {
		if line != "" && !slices.Contains(f.Evidence, line) {
			f.Evidence = append(f.Evidence, line)
		}
	}
}

func (f *finding) suggests(args ...string) { f.Commands = append(f.Commands, text.Command(args...)) }

func (f *finding) about(objects ...report.Object) {
	for _, object := range objects {
		if !f.named[object] {
			f.named[object] = true
			f.Objects = append(f.Objects, object)
		}
	}
}

func (f *finding) aboutMachine(ref model.MachineRef) {
	if ref.Known() {
		f.about(report.Object{Kind: "Machine", Name: ref.String()})
	}
}

func (f *finding) aboutVolume(volume *model.Volume) {
	if volume == nil {
		return
	}
	for _, pod := range volume.Pods {
		f.about(target("Pod", pod).Object)
	}
	if volume.Claim != nil {
		f.about(target("PersistentVolumeClaim", volume.Claim).Object)
	}
	f.about(volumeObject(volume))
	if volume.Disk.ID != "" {
		f.about(diskObject(volume.Disk))
	}
}

func (f *finding) aboutAttachment(attachment *model.Attachment) {
	f.about(attachmentTarget(attachment).Object, nodeObject(attachment.Node))
	f.aboutVolume(attachment.Volume)
}

// showsDriverError quotes the attacher's last word on the attachment, if any.
func (f *finding) showsDriverError(attachment *model.Attachment) {
	for _, failure := range []*storagev1.VolumeError{attachment.Status.AttachError, attachment.Status.DetachError} {
		if failure != nil {
			f.shows(fmt.Sprintf("the driver says for node %s: %s", attachment.Node.Name, failure.Message))
		}
	}
}

func (f *finding) does(steps ...plan.Step) { f.Steps = append(f.Steps, steps...) }

func (f *finding) finish() plan.Finding {
	clean := func(line string) string { return text.Shorten(text.Plain(line), longestLine) }
	f.Summary, f.Remedy = clean(f.Summary), text.Plain(f.Remedy)
	evidence := []string{}
	for _, line := range f.Evidence {
		evidence = append(evidence, clean(line))
	}
	f.Evidence = evidence
	slices.SortStableFunc(f.Steps, func(a, b plan.Step) int { return cmp.Compare(a.Stage, b.Stage) })
	f.Actions = []report.Action{}
	for _, step := range f.Steps {
		action := report.Action{Type: step.Type, Target: step.Target.String(), Result: report.Planned}
		if f.Hold != "" {
			action.Result, action.Detail = report.Skipped, clean(f.Hold)
		}
		f.Actions = append(f.Actions, action)
	}
	return f.Finding
}

func target(kind string, object metav1.Object) plan.Target {
	return plan.Target{Object: report.Object{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}, UID: object.GetUID()}
}

func attachmentTarget(attachment *model.Attachment) plan.Target {
	return target("VolumeAttachment", attachment)
}

func nodeObject(node *model.Node) report.Object { return report.Object{Kind: "Node", Name: node.Name} }

func diskObject(disk model.DiskRef) report.Object {
	return report.Object{Kind: "Disk", Name: disk.String()}
}

// volumeObject is the PV, or the disk of an inline volume.
func volumeObject(volume *model.Volume) report.Object {
	if volume.PV == nil {
		return diskObject(volume.Disk)
	}
	return target("PersistentVolume", volume.PV).Object
}

// criticalIf makes a finding critical when a pod is down because of it.
func criticalIf(podsDown bool) report.Severity {
	if podsDown {
		return report.Critical
	}
	return report.Warning
}
