//go:build linux

package main

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/unmoor/unmoor/test/e2e/machine"
)

// otherPods is how many pods a node carries beside its database. The taint
// manager takes seconds to evict that many, which is time to hit a replacement.
const otherPods = 30

// node is a scenario's machine.
type node struct {
	*machine.Machine
	s       *stage
	crowded bool
}

// bootNode does not wait for the node.
func (s *stage) bootNode() *node {
	m, err := s.shared.fleet.Add(s.name+"-node", func(err error) { s.Errorf("%v", err) })
	if err != nil {
		s.shared.t.Fatalf("%s: %v", s.name, err)
	}
	s.node = &node{Machine: m, s: s}
	return s.node
}

// awaitWorking returns once the node can take a volume, and has a Lease, which a
// new kubelet makes ten seconds late.
func (n *node) awaitWorking(s *stage) {
	s.wait(n.Name+" to be Ready, with its plugin and no taint", func() bool {
		object := n.Node.Object()
		plugins, err := s.Informers.Storage().V1().CSINodes().Lister().Get(n.Name)
		return object != nil && len(object.Spec.Taints) == 0 && err == nil && len(plugins.Spec.Drivers) > 0 &&
			slices.ContainsFunc(object.Status.Conditions, func(c corev1.NodeCondition) bool {
				return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
			}) && !n.Node.LastHeartbeat().IsZero()
	})
}

// crowd starts the other pods. They are tied to this node: on two cores, thirty
// replacements starting elsewhere would be timed along with the database.
func (n *node) crowd() {
	s := n.s
	n.awaitWorking(s)
	pod := podTemplate(n.others(), corev1.Container{Name: "main", Image: machine.BusyboxImage})
	pod.Spec.NodeSelector[corev1.LabelHostname] = n.Name
	_, err := s.Client.AppsV1().Deployments(metav1.NamespaceDefault).Create(s.Context(), &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: n.others()},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(otherPods)), Selector: &metav1.LabelSelector{MatchLabels: pod.Labels}, Template: pod},
	}, metav1.CreateOptions{})
	s.Must(err)
	n.crowded = true
	n.awaitOthers(s)
}

// others is the other pods' "app" label.
func (n *node) others() string { return n.s.name + "-other" }

func (n *node) awaitOthers(s *stage) {
	s.wait("the other pods of "+n.Name+" to be Ready", func() bool { return len(s.readyPods(n.others())) == otherPods })
}

func (s *stage) podsOf(app string) []*corev1.Pod {
	pods, _ := s.Informers.Core().V1().Pods().Lister().List(labels.SelectorFromSet(labels.Set{"app": app}))
	return pods
}

func (s *stage) readyPods(app string) []*corev1.Pod {
	return slices.DeleteFunc(s.podsOf(app), func(pod *corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || !slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
			return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
		})
	})
}
