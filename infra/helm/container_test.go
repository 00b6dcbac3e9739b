package helm_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/process"
)

// endpoints are all that a container gets of the lab's own environment, so its
// credentials can come only from the chart.
var endpoints = []string{
	"AWS_ENDPOINT_URL", "AWS_EC2_METADATA_DISABLED", "CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE", "GCE_METADATA_HOST",
	"HCLOUD_ENDPOINT", "LINODE_URL", "AZURE_RESOURCE_MANAGER_ENDPOINT", "AZURE_AUTHORITY_HOST", "SSL_CERT_FILE",
}

// command is the real binary with what a kubelet gives the pod's container: its
// variables, its Secrets' files, and its ServiceAccount's token.
func (r release) command(pod *corev1.Pod, args ...string) *exec.Cmd {
	r.t.Helper()
	account, err := r.Plane.ServiceAccountConfig(r.Context(), pod.Namespace, pod.Spec.ServiceAccountName)
	r.Must(err)
	cmd := r.Command(args...)
	cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(endpoints, name)
	})
	cmd.Env = append(cmd.Env, "KUBECONFIG="+r.Kubeconfig(account))

	files := r.mountSecrets(pod)
	for _, variable := range pod.Spec.Containers[0].Env {
		value := variable.Value
		if from := variable.ValueFrom; from != nil && from.FieldRef != nil {
			value = pod.Spec.NodeName
		} else if from != nil {
			value = string(r.secret(from.SecretKeyRef.Name, from.SecretKeyRef.Key))
		} else if file := files[value]; file != "" {
			value = file
		}
		cmd.Env = append(cmd.Env, variable.Name+"="+value)
	}
	return cmd
}

// mountSecrets maps each file's path in the container to its path here.
func (r release) mountSecrets(pod *corev1.Pod) map[string]string {
	files, dir := map[string]string{}, r.t.TempDir()
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		volume := pod.Spec.Volumes[slices.IndexFunc(pod.Spec.Volumes, func(v corev1.Volume) bool { return v.Name == mount.Name })]
		for _, source := range volume.Projected.Sources {
			if source.Secret == nil {
				continue
			}
			for _, item := range source.Secret.Items {
				file := filepath.Join(dir, item.Path)
				r.Must(os.WriteFile(file, r.secret(source.Secret.Name, item.Key), 0o600))
				files[mount.MountPath+"/"+item.Path] = file
			}
		}
	}
	return files
}

func (r release) secret(name, key string) []byte {
	r.t.Helper()
	secret, err := r.Client.CoreV1().Secrets(r.namespace).Get(r.Context(), name, metav1.GetOptions{})
	r.Must(err)
	if secret.Data[key] == nil {
		r.t.Fatalf("the Secret %s has no key %s", name, key)
	}
	return secret.Data[key]
}

// start runs the pod with its own arguments, and returns once its probes pass.
func (r release) start(pod *corev1.Pod) *lab.Child {
	r.t.Helper()
	container := pod.Spec.Containers[0]
	ports, err := process.FreePorts(1)
	r.Must(err)
	address, args := fmt.Sprint("127.0.0.1:", ports[0]), slices.Clone(container.Args)
	listen := slices.Index(args, fmt.Sprint("--listen=:", container.Ports[0].ContainerPort))
	if listen < 0 {
		r.t.Fatalf("%v does not listen on the container's port", args)
	}
	args[listen] = "--listen=" + address

	child := r.Launch(r.command(pod, args...))
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Logf("the log of %s:\n%s", pod.Name, child.Stderr())
		}
	})
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		r.WaitFor(pod.Name+" to answer "+probe.HTTPGet.Path, func() bool {
			if child.Exited() || probe.HTTPGet.Port.StrVal != container.Ports[0].Name {
				r.t.Fatalf("%s has ended, or nothing is at its probe's port", pod.Name)
			}
			response, err := http.Get("http://" + address + probe.HTTPGet.Path)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		})
	}
	return child
}
