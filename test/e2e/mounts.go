//go:build linux

package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/e2e/machine"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// pluginNotRegistered needs a reboot to get as far as the mount: no disk is
// attached to a node where the plugin has never registered.
func pluginNotRegistered(s *stage) {
	a := s.bootNode()
	s.runDatabase(a)
	s.db.stop()
	s.db = nil // It never comes back.
	s.begin()
	// The kubelet must not see the registrar go, or it would deregister the plugin.
	s.Must(a.Freeze())
	s.breakPlugin(a, registrarContainer)
	s.cutPower(a, cloud.Running)
	s.awaitCause("not found in the list of registered CSI drivers", report.DriverNotRunning)
}

func pluginDead(s *stage) {
	a := s.bootNode()
	a.awaitWorking(s)
	s.begin()
	s.breakPlugin(a, driverContainer)
	s.wait("the plugin to crash", func() bool {
		return slices.ContainsFunc(s.pluginPod(a).Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
			return c.Name == driverContainer && c.State.Waiting != nil
		})
	})
	s.addDatabase(a, s.addVolume())
	s.awaitCause("connection refused", report.DriverNotRunning)
}

func badMountOption(s *stage) {
	s.shared.spare.awaitWorking(s)
	s.addDatabase(s.shared.spare, s.addVolume(func(pv *corev1.PersistentVolume) { pv.Spec.MountOptions = []string{"nouuid"} }))
	s.begin()
	s.awaitCause("wrong fs type, bad option", report.VolumeMisconfigured)
}

func damagedFileSystem(s *stage) {
	s.shared.spare.awaitWorking(s)
	volume := s.addVolume()
	s.Must(s.shared.fleet.Damage(volume.Disk))
	s.addDatabase(s.shared.spare, volume)
	s.begin()
	s.awaitCause("'fsck' found errors", report.FilesystemDamaged)
}

func (s *stage) pluginPod(on *node) *corev1.Pod {
	pods := s.podsOf(pluginLabel)
	i := slices.IndexFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName == on.Name })
	if i < 0 {
		s.Fatalf("%s has no plugin pod", on.Name)
	}
	return pods[i]
}

// breakPlugin gives a container an image without its program, as a bad upgrade might.
func (s *stage) breakPlugin(on *node, container string) {
	pod := s.pluginPod(on)
	patch := fmt.Appendf(nil, `{"spec":{"containers":[{"name":%q,"image":%q}]}}`, container, machine.BusyboxImage)
	_, err := s.Client.CoreV1().Pods(pod.Namespace).Patch(s.Context(), pod.Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	s.Must(err)
}

// awaitCause waits for the kubelet's own words, which show that the mount fails
// as intended, and then for the diagnosis.
func (s *stage) awaitCause(kubeletSays string, cause report.Code) {
	pod := s.name + "-db-0"
	s.wait("a FailedMount event with "+kubeletSays, func() bool {
		events, err := s.Client.CoreV1().Events(metav1.NamespaceDefault).List(s.Context(), metav1.ListOptions{FieldSelector: "reason=FailedMount,involvedObject.name=" + pod})
		s.Must(err)
		time.Sleep(time.Second)
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool { return strings.Contains(e.Message, kubeletSays) })
	})
	s.awaitDiagnosis(cause)
}
