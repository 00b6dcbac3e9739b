package state

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var (
	podVolumeReasons = []string{
		"FailedAttachVolume", "SuccessfulAttachVolume", "FailedMount", "FailedMapVolume", "FailedBinding", "FailedScheduling",
		"VolumePermissionChangeInProgress", "VolumeResizeFailed", "FileSystemResizeFailed", "VolumeConditionAbnormal",
		"FailedUnMount", "FailedUnmapDevice", "SELinuxLabelConflict", "SELinuxChangePolicyConflict",
	}
	// The kubelet gets to these only when the volumes are mounted, or instead of mounting them.
	podOtherReasons = []string{"Pulling", "Pulled", "FailedCreatePodSandBox", "NetworkNotReady"}
	// A container fails to start, and a controller to create a pod, for many reasons besides these.
	aboutAMount = regexp.MustCompile(`(?i)subPath|volumeMount|error mounting|/volumes/kubernetes\.io|mount source path|failed to mkdir|volume configuration`)
	aboutAClaim = regexp.MustCompile(`(?i)claim|volume|\bpvc\b|requests\.storage`)
	// Some mount helpers echo their arguments.
	secretOption = regexp.MustCompile(`(?i)\b(\w*(?:password|passwd|secret|token|accountkey)|pass|sig)=[^\s,&"']+`)
)

// PastMounting reports whether the event shows that its pod waits for something other than a volume.
func PastMounting(event *corev1.Event) bool { return slices.Contains(podOtherReasons, event.Reason) }

// LastSeen is when the event last happened.
func LastSeen(event *corev1.Event) time.Time {
	times := []time.Time{event.LastTimestamp.Time, event.EventTime.Time, event.FirstTimestamp.Time, event.CreationTimestamp.Time}
	if event.Series != nil {
		times = append(times, event.Series.LastObservedTime.Time)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// TrimEvent keeps messages about volumes only: others, such as a probe's output, can hold anything.
func TrimEvent(event *corev1.Event) *corev1.Event {
	on, about := event.InvolvedObject, aboutVolumes(event)
	// What unmoor has said of a pod is no evidence about it.
	if ours := event.Source.Component == "unmoor" || event.ReportingController == "unmoor"; ours || !about && (on.Kind != "Pod" || !PastMounting(event)) {
		return nil
	}
	trimmed := &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: event.Namespace, Name: event.Name, ResourceVersion: event.ResourceVersion},
		InvolvedObject: corev1.ObjectReference{Kind: on.Kind, Namespace: cmp.Or(on.Namespace, event.Namespace), Name: on.Name, UID: on.UID},
		Type:           event.Type, Reason: event.Reason, LastTimestamp: metav1.NewTime(LastSeen(event)).Rfc3339Copy(),
	}
	if on.Kind == "PersistentVolume" {
		trimmed.InvolvedObject.Namespace = ""
	}
	if about {
		trimmed.Message = masked(event.Message)
	}
	return trimmed
}

func aboutVolumes(event *corev1.Event) bool {
	switch event.InvolvedObject.Kind {
	case "PersistentVolumeClaim", "PersistentVolume":
		return true
	case "Pod":
		return slices.Contains(podVolumeReasons, event.Reason) || event.Reason == "Failed" && aboutAMount.MatchString(event.Message)
	case "StatefulSet":
		return event.Reason == "FailedCreate" && aboutAClaim.MatchString(event.Message)
	}
	return false
}

func masked(message string) string {
	if !strings.Contains(message, "=") {
		return message
	}
	return secretOption.ReplaceAllString(message, "$1=<masked>")
}
