package state

import (
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Annotations on an unbound claim.
const (
	SelectedNodeAnnotation = "volume.kubernetes.io/selected-node"
	ProvisionerAnnotation  = "volume.kubernetes.io/storage-provisioner"
	// betaProvisionerAnnotation is all that clusters before 1.23 set.
	betaProvisionerAnnotation = "volume.beta.kubernetes.io/storage-provisioner"
)

// Diagnostics are objects that only explanations need. No repair rests on them, and
// they are read only while something is stuck.
type Diagnostics struct {
	Events      []*corev1.Event      `json:"events,omitempty"`
	Deployments []*appsv1.Deployment `json:"deployments,omitempty"`
	// DNS holds the slices of the cluster DNS Service.
	DNS []*discoveryv1.EndpointSlice `json:"dnsEndpointSlices,omitempty"`

	StatefulSets []*appsv1.StatefulSet     `json:"statefulSets,omitempty"`
	Classes      []*storagev1.StorageClass `json:"storageClasses,omitempty"`
	Drivers      []*storagev1.CSIDriver    `json:"csiDrivers,omitempty"`
	// Plugins are the pods of the drivers' node plugins, on the nodes in PluginsOf or, in files, on any.
	Plugins   []*corev1.Pod   `json:"nodePlugins,omitempty"`
	PluginsOf map[string]bool `json:"nodePluginsOf,omitempty"`
	// Listed holds the kinds of diagnostics that were read in full. Of any other, as in a
	// snapshot from an older release, an absent object may still exist.
	Listed map[string]bool `json:"listed,omitempty"`

	// Scheduling is nil in a sweep, and in a snapshot from a release without what-if.
	Scheduling *Scheduling `json:"scheduling,omitempty"`
}

// TrimDeployment keeps what decides the course of a rollout, and the template's volumes.
func TrimDeployment(deployment *appsv1.Deployment) *appsv1.Deployment {
	trimmed := &appsv1.Deployment{ObjectMeta: trimMeta(&deployment.ObjectMeta)}
	trimmed.Spec = appsv1.DeploymentSpec{Replicas: deployment.Spec.Replicas, Strategy: deployment.Spec.Strategy, Template: trimTemplate(&deployment.Spec.Template)}
	trimmed.Status = appsv1.DeploymentStatus{Replicas: deployment.Status.Replicas, UnavailableReplicas: deployment.Status.UnavailableReplicas}
	return trimmed
}

// TrimStatefulSet returns nil for one that uses no claim.
func TrimStatefulSet(set *appsv1.StatefulSet) *appsv1.StatefulSet {
	trimmed := &appsv1.StatefulSet{ObjectMeta: trimMeta(&set.ObjectMeta)}
	trimmed.Spec = appsv1.StatefulSetSpec{Replicas: set.Spec.Replicas, Ordinals: set.Spec.Ordinals, Template: trimTemplate(&set.Spec.Template)}
	trimmed.Status = appsv1.StatefulSetStatus{Replicas: set.Status.Replicas, ReadyReplicas: set.Status.ReadyReplicas}
	for i := range set.Spec.VolumeClaimTemplates {
		trimmed.Spec.VolumeClaimTemplates = append(trimmed.Spec.VolumeClaimTemplates, *TrimClaim(&set.Spec.VolumeClaimTemplates[i]))
	}
	if len(trimmed.Spec.VolumeClaimTemplates)+len(trimmed.Spec.Template.Spec.Volumes) == 0 {
		return nil
	}
	return trimmed
}

func trimTemplate(template *corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	spec := &template.Spec
	return corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Volumes: diskVolumes(spec.Volumes), NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations,
	}}
}

var defaultClassAnnotations = []string{"storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"}

// IsDefault reports whether claims that name no class get this one.
func IsDefault(class *storagev1.StorageClass) bool {
	return slices.ContainsFunc(defaultClassAnnotations, func(key string) bool { return class.Annotations[key] == "true" })
}

// TrimClass drops the parameters and mount options, in which some drivers take passwords.
func TrimClass(class *storagev1.StorageClass) *storagev1.StorageClass {
	trimmed := &storagev1.StorageClass{
		ObjectMeta: trimMeta(&class.ObjectMeta), Provisioner: class.Provisioner, VolumeBindingMode: class.VolumeBindingMode, AllowedTopologies: class.AllowedTopologies,
	}
	if IsDefault(class) {
		metav1.SetMetaDataAnnotation(&trimmed.ObjectMeta, defaultClassAnnotations[0], "true")
	}
	return trimmed
}

// TrimDriver trims a CSIDriver.
func TrimDriver(driver *storagev1.CSIDriver) *storagev1.CSIDriver {
	spec := storagev1.CSIDriverSpec{AttachRequired: driver.Spec.AttachRequired, FSGroupPolicy: driver.Spec.FSGroupPolicy}
	return &storagev1.CSIDriver{ObjectMeta: trimMeta(&driver.ObjectMeta), Spec: spec}
}

// CSIName returns the driver that serves a provisioner, which differs for one of Kubernetes' own.
func CSIName(provisioner string) string {
	if driver, err := inTree.GetCSINameFromInTreeName(provisioner); err == nil {
		return driver
	}
	return provisioner
}

// DriverOf returns a PV's CSI driver, or "" if it has none.
func DriverOf(pv *corev1.PersistentVolume) string {
	if pv.Spec.CSI != nil {
		return pv.Spec.CSI.Driver
	}
	plugin, _ := inTree.GetInTreePluginNameFromSpec(pv, nil) // an error means another kind of volume
	return CSIName(plugin)
}

// TrimDNSSlice returns nil for a slice of any Service but the cluster's DNS.
func TrimDNSSlice(slice *discoveryv1.EndpointSlice) *discoveryv1.EndpointSlice {
	service := slice.Labels[discoveryv1.LabelServiceName]
	if slice.Namespace != metav1.NamespaceSystem || service != "kube-dns" && !strings.HasSuffix(service, "coredns") {
		return nil
	}
	trimmed := &discoveryv1.EndpointSlice{ObjectMeta: trimMeta(&slice.ObjectMeta)}
	trimmed.Labels = map[string]string{discoveryv1.LabelServiceName: service}
	for _, endpoint := range slice.Endpoints {
		trimmed.Endpoints = append(trimmed.Endpoints, discoveryv1.Endpoint{Conditions: endpoint.Conditions})
	}
	return trimmed
}

// PodCondition returns the pod's condition of that type, or the zero value.
func PodCondition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	for _, condition := range pod.Status.Conditions {
		if condition.Type == kind {
			return condition
		}
	}
	return corev1.PodCondition{}
}

// DeploymentOf returns the names of the pod's Deployment and ReplicaSet, or none.
func DeploymentOf(pod *corev1.Pod) (deployment, replicaSet string) {
	owner := metav1.GetControllerOf(pod)
	if owner == nil || owner.Kind != "ReplicaSet" {
		return "", ""
	}
	// A Deployment adds its template's hash to its own name.
	return owner.Name[:max(strings.LastIndex(owner.Name, "-"), 0)], owner.Name
}
