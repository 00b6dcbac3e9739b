//go:build linux

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/e2e/machine"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/controlplane"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
)

// cluster is what the scenarios that play side by side share.
type cluster struct {
	fleet  *machine.Fleet
	unmoor *lab.Child
	pods   *podHistory
	// keeper is the stage of the spare node, which every database may move to.
	keeper   *stage
	spare    *node
	lastPort atomic.Int32

	t lab.T
}

func startCluster(t lab.T, site *machine.Site, spare, flags string) *cluster {
	plane, err := controlplane.Start(context.Background(), controlplane.Options{APIServerFlags: machine.APIServerFlags})
	if err != nil {
		t.Fatalf("control plane: %v", err)
	}
	t.Cleanup(plane.Close)
	l := lab.On(t, plane)
	account := l.AddCloud(lab.Serve(hetznerfront.Start))
	c := &cluster{t: t, pods: recordPods(l)}
	c.fleet, err = site.NewFleet(account)
	l.Must(err)
	t.Cleanup(func() { l.Must(c.fleet.Close()) })
	l.EnsureNamespace(metav1.NamespaceDefault)
	l.EnsureNamespace(metav1.NamespaceSystem)
	_, err = l.Client.AppsV1().DaemonSets(metav1.NamespaceSystem).Create(l.Context(), nodePlugin(account.Driver.Name), metav1.CreateOptions{})
	l.Must(err)

	// Two idle nodes with simulated kubelets keep one dead node below a third of all.
	account.AddNode("idle-1")
	account.AddNode("idle-2")
	c.keeper = &stage{scenario: scenario{name: spare}}
	c.keeper.join(c)
	c.spare = c.keeper.bootNode()
	c.unmoor = launchUnmoor(l, append([]string{"run"}, strings.Fields(flags)...)...)
	return c
}

// launchUnmoor starts the built binary, whose writes the lab audits.
func launchUnmoor(l *lab.Cluster, args ...string) *lab.Child {
	cmd := exec.Command(os.Getenv(unmoorVariable), args...)
	cmd.Env = l.Env()
	return l.Launch(cmd)
}

func (c *cluster) play(stages []*stage) {
	var playing sync.WaitGroup
	playing.Go(func() { c.keeper.attempt(c.spare.crowd) })
	for _, s := range stages {
		s.join(c)
		playing.Go(func() {
			defer s.ready()
			s.attempt(func() { s.play(s) })
		})
	}
	playing.Wait()

	// The audits come last, so that a late eviction or a lost commit shows too.
	stages = append(stages, c.keeper)
	for _, s := range stages {
		s.attempt(s.audit)
	}
	if c.unmoor.Exited() {
		c.t.Errorf("unmoor ended by itself:\n%s", c.unmoor.Stderr())
	} else if *verbose {
		fmt.Print(c.unmoor.Stderr())
	}
	if c.keeper.failed.Load() {
		c.t.Errorf("the spare node failed")
	}
	c.unmoor.Kill()
	for _, s := range stages {
		s.close()
	}
}

const (
	pluginLabel        = "node-plugin"
	driverContainer    = "csi-driver"
	registrarContainer = "csi-node-driver-registrar"
)

// nodePlugin is deployed as the real drivers deploy theirs.
func nodePlugin(driver string) *appsv1.DaemonSet {
	container := func(name, role string) corev1.Container {
		return corev1.Container{
			Name: name, Image: machine.PluginImage, Command: []string{"nodeplugin", role, driver},
			SecurityContext: &corev1.SecurityContext{Privileged: new(true)},
			VolumeMounts: []corev1.VolumeMount{
				{Name: "kubelet", MountPath: "/var/lib/kubelet", MountPropagation: new(corev1.MountPropagationBidirectional)},
				{Name: "dev", MountPath: "/dev"},
				{Name: "node-id", MountPath: "/var/lib/node-id"},
			},
		}
	}
	pod := podTemplate(pluginLabel, container(driverContainer, "serve"), container(registrarContainer, "register"))
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	for _, mount := range pod.Spec.Containers[0].VolumeMounts {
		pod.Spec.Volumes = append(pod.Spec.Volumes, corev1.Volume{
			Name: mount.Name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: mount.MountPath}},
		})
	}
	return &appsv1.DaemonSet{
		ObjectMeta: metav1.ObjectMeta{Name: "hcloud-csi-node"},
		Spec:       appsv1.DaemonSetSpec{Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod},
	}
}

// podTemplate needs no CNI program, DNS server or registry.
func podTemplate(app string, containers ...corev1.Container) corev1.PodTemplateSpec {
	for i := range containers {
		containers[i].ImagePullPolicy = corev1.PullNever
	}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": app}},
		Spec: corev1.PodSpec{
			Containers: containers, NodeSelector: map[string]string{machine.RealLabel: "true"},
			HostNetwork: true, DNSPolicy: corev1.DNSDefault, AutomountServiceAccountToken: new(false),
		},
	}
}
