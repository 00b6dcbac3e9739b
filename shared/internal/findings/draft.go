// Package findings helps the rules to word what they find. It knows nothing of
// repairs, so a rule that imports only this cannot plan a write.
package findings

import (
	"fmt"
	"slices"

	storagev1 "k8s.io/api/storage/v1"

	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/report"
)

// longestLine bounds a sentence that quotes the cluster or a cloud. It leaves a mount helper's whole output.
const longestLine = 4000

// Draft is a finding under construction.
type Draft struct {
	report.Finding
	// HasRepair tells the rules that only explain to leave the finding standing.
	HasRepair bool
	// Superseded means that a later rule has named the cause better, so the finding is not reported.
	Superseded bool

	named map[report.Object]bool
}

// New starts a finding about the object at fault.
func New(code report.Code, severity report.Severity, atFault report.Object) *Draft {
	f := &Draft{named: map[report.Object]bool{}}
	f.Code, f.Severity = code, severity
	f.About(atFault)
	return f
}

// Says sets the summary.
func (f *Draft) Says(format string, args ...any) { f.Summary = fmt.Sprintf(format, args...) }

// Shows adds evidence, leaving out empty and repeated lines.
func (f *Draft) Shows(evidence ...string) {
	for _, line := range evidence {
		if line != "" && !slices.Contains(f.Evidence, line) {
			f.Evidence = append(f.Evidence, line)
		}
	}
}

// Suggests adds a command for a person to run, with every argument quoted.
func (f *Draft) Suggests(args ...string) {
	if command := text.Command(args...); !slices.Contains(f.Commands, command) {
		f.Commands = append(f.Commands, command)
	}
}

// About adds affected objects, each once.
func (f *Draft) About(objects ...report.Object) {
	for _, object := range objects {
		if !f.named[object] {
			f.named[object] = true
			f.Objects = append(f.Objects, object)
		}
	}
}

// AboutMachine adds the machine, if the reference names one.
func (f *Draft) AboutMachine(ref model.MachineRef) {
	if ref.Known() {
		f.About(MachineObject(ref))
	}
}

// AboutPods adds the pods.
func (f *Draft) AboutPods(pods ...*model.Pod) {
	for _, pod := range pods {
		f.About(PodObject(pod))
	}
}

// AboutVolume adds the volume with its pods, claim and disk.
func (f *Draft) AboutVolume(volume *model.Volume) {
	if volume == nil {
		return
	}
	f.AboutPods(volume.Pods...)
	if volume.Claim != nil {
		f.About(Object("PersistentVolumeClaim", volume.Claim))
	}
	f.About(VolumeObject(volume))
	if volume.Disk.ID != "" {
		f.About(DiskObject(volume.Disk))
	}
}

// AboutStorage leaves the pods out, since not all of a volume's may be affected.
func (f *Draft) AboutStorage(all ...*model.Storage) {
	for _, s := range all {
		if s.ClaimName.Name != "" {
			f.About(ClaimObject(s))
		}
		if s.PVName != "" {
			f.About(report.Object{Kind: "PersistentVolume", Name: s.PVName})
		}
		if s.Volume != nil && s.Volume.Disk.ID != "" {
			f.About(DiskObject(s.Volume.Disk))
		}
	}
}

// AboutAttachment adds the attachment with its node and volume.
func (f *Draft) AboutAttachment(attachment *model.Attachment) {
	f.About(Object("VolumeAttachment", attachment), NodeObject(attachment.Node))
	f.AboutVolume(attachment.Volume)
}

// ShowsDriverError quotes the attacher's last word on the attachment, if any.
func (f *Draft) ShowsDriverError(attachment *model.Attachment) {
	for _, failure := range []*storagev1.VolumeError{attachment.Status.AttachError, attachment.Status.DetachError} {
		if failure != nil {
			f.Shows(fmt.Sprintf("the driver says for node %s: %s", attachment.Node.Name, failure.Message))
		}
	}
}

// Finish returns the finding, with all text from the cluster made safe to print.
func (f *Draft) Finish() report.Finding {
	finding := f.Finding
	finding.Summary, finding.Remedy = Clean(f.Summary), text.Plain(f.Remedy)
	finding.Evidence, finding.Actions = []string{}, []report.Action{}
	for _, line := range f.Evidence {
		finding.Evidence = append(finding.Evidence, Clean(line))
	}
	return finding
}

// Clean makes one line safe to print, and bounds its length. It cuts the
// middle, since a wrapped error has its cause at the end.
func Clean(line string) string {
	const gap, head = " ... ", longestLine / 4
	runes := []rune(text.Plain(line))
	if len(runes) <= longestLine {
		return string(runes)
	}
	return string(runes[:head]) + gap + string(runes[len(runes)-(longestLine-head-len(gap)):])
}

// CriticalIf makes a finding critical when a pod is down because of it.
func CriticalIf(podsDown bool) report.Severity {
	if podsDown {
		return report.Critical
	}
	return report.Warning
}
