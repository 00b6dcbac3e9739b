package findings

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// Object names a Kubernetes object in a report.
func Object(kind string, object metav1.Object) report.Object {
	return report.Object{Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName()}
}

// NodeObject names a node, present or deleted.
func NodeObject(node *model.Node) report.Object { return report.Object{Kind: "Node", Name: node.Name} }

// PodObject names a pod.
func PodObject(pod *model.Pod) report.Object { return Object("Pod", pod) }

// PodName is "namespace/name", as sentences spell a pod.
func PodName(pod *model.Pod) string { return pod.Namespace + "/" + pod.Name }

// ClaimObject names a volume's claim, whether or not that exists.
func ClaimObject(s *model.Storage) report.Object {
	return report.Object{Kind: "PersistentVolumeClaim", Namespace: s.ClaimName.Namespace, Name: s.ClaimName.Name}
}

// MachineObject names a cloud's machine.
func MachineObject(ref model.MachineRef) report.Object {
	return report.Object{Kind: "Machine", Name: ref.String()}
}

// DiskObject names a cloud's disk.
func DiskObject(disk model.DiskRef) report.Object {
	return report.Object{Kind: "Disk", Name: disk.String()}
}

// VolumeObject is the PV, or the disk of an inline volume.
func VolumeObject(volume *model.Volume) report.Object {
	if volume.PV == nil {
		return DiskObject(volume.Disk)
	}
	return Object("PersistentVolume", volume.PV)
}

// WorkloadOf names the pod's Deployment or other controller, or is the zero value.
func WorkloadOf(pod *model.Pod) report.Object {
	if deployment, _ := state.DeploymentOf(pod.Pod); deployment != "" {
		return report.Object{Kind: "Deployment", Namespace: pod.Namespace, Name: deployment}
	}
	if owner := metav1.GetControllerOf(pod); owner != nil {
		return report.Object{Kind: owner.Kind, Namespace: pod.Namespace, Name: owner.Name}
	}
	return report.Object{}
}
