package controlplane

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/metadata"
)

// emptied lists, as resource.group, what Reset removes. All are at version v1.
var emptied = strings.Fields(`
	validatingwebhookconfigurations.admissionregistration.k8s.io
	validatingadmissionpolicybindings.admissionregistration.k8s.io validatingadmissionpolicies.admissionregistration.k8s.io
	statefulsets.apps deployments.apps replicasets.apps daemonsets.apps controllerrevisions.apps
	cronjobs.batch jobs.batch poddisruptionbudgets.policy pods persistentvolumeclaims persistentvolumes
	volumeattachments.storage.k8s.io csinodes.storage.k8s.io csidrivers.storage.k8s.io storageclasses.storage.k8s.io
	nodes leases.coordination.k8s.io configmaps secrets services endpoints endpointslices.discovery.k8s.io events`)

// Reset empties the cluster for its next user, several times faster than a
// start. Namespaces, ServiceAccounts and RBAC stay. The controller manager is
// restarted, because it remembers the volumes of deleted nodes.
func (p *Plane) Reset(ctx context.Context) error {
	p.stop(controllerManager)
	if err := p.StartAPIServer(ctx); err != nil {
		return err
	}
	client, err := metadata.NewForConfig(p.admin)
	if err != nil {
		return err
	}
	for _, resource := range emptied {
		if err := empty(ctx, client.Resource(schema.ParseGroupResource(resource).WithVersion("v1"))); err != nil {
			return fmt.Errorf("remove %s: %w", resource, err)
		}
	}
	if p.options.APIServerOnly {
		return nil
	}
	return p.run(controllerManager)
}

func empty(ctx context.Context, resource metadata.Getter) error {
	list, err := resource.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	now := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, item := range list.Items {
		if belongsToAPIServer(item.ObjectMeta) {
			continue
		}
		objects := resource.Namespace(item.Namespace)
		err := objects.Delete(ctx, item.Name, now)
		if err == nil && len(item.Finalizers) > 0 {
			_, err = objects.Patch(ctx, item.Name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), metav1.PatchOptions{})
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return nil
}

func belongsToAPIServer(object metav1.ObjectMeta) bool {
	return object.Name == "kubernetes" || object.Name == "kube-root-ca.crt" ||
		object.Namespace == metav1.NamespaceSystem && strings.Contains(object.Name, "apiserver")
}
