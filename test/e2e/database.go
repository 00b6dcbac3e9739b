//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/test/e2e/machine"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// startPostgres takes the server's settings as its arguments. A data folder gets
// its name only when it is whole.
const startPostgres = `
[ -d /data/0/pg ] || { initdb --wal-segsize=1 --auth=reject /data/0/new && busybox mv /data/0/new /data/0/pg; }
exec postgres -D /data/0/pg -h '*' -k '' -c hba_file=/etc/pg_hba.conf -c shared_buffers=16MB "$@"`

// database is a PostgreSQL StatefulSet on one disk, and its client.
type database struct {
	*lab.Workload
	*client
	volume *lab.Volume
	// replaced is how often the scenario expects each pod of its node to be replaced.
	replaced int
}

// addVolume makes the scenario's disk, with an empty file system.
func (s *stage) addVolume(edits ...func(*corev1.PersistentVolume)) *lab.Volume {
	volume := s.account.AddVolume(metav1.NamespaceDefault, s.name+"-data", cloud.Disk{}, edits...)
	s.Must(s.shared.fleet.Format(volume.Disk))
	return volume
}

// addDatabase creates one that starts on home, and can move only to the spare node.
func (s *stage) addDatabase(home *node, volume *lab.Volume, edits ...func(*corev1.PodSpec)) (*lab.Workload, int) {
	name, port := s.name+"-db", 5432+int(s.shared.lastPort.Add(1))
	pod := podTemplate(name, corev1.Container{
		Name: "postgres", Image: machine.PostgresImage,
		Command: []string{"sh", "-ec", startPostgres, "sh"}, Args: []string{"-p", fmt.Sprint(port)},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	})
	pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(machine.PostgresUser))}
	pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution:  &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{oneOf(home.Name, s.shared.spare.Name)}},
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.PreferredSchedulingTerm{{Weight: 100, Preference: oneOf(home.Name)}},
	}}
	for _, edit := range edits {
		edit(&pod.Spec)
	}
	return s.account.AddStatefulSet(name, nil, func(spec *lab.Spec) {
		spec.Disks, spec.Shared, spec.Pod = nil, []*lab.Volume{volume}, pod
	}), port
}

func oneOf(nodes ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpIn, Values: nodes},
	}}
}

// runDatabase returns once a database on the node takes commits.
func (s *stage) runDatabase(home *node, edits ...func(*corev1.PodSpec)) *database {
	home.awaitWorking(s)
	volume := s.addVolume()
	workload, port := s.addDatabase(home, volume, edits...)
	s.db = &database{Workload: workload, volume: volume, client: startClient(s.Context(), port, home, s.shared.spare)}
	s.Cleanup(s.db.stop)
	s.awaitCommit(home, time.Time{})
	return s.db
}

// awaitBareCommit returns the first commit that was sent to that node after the given time.
func (s *stage) awaitBareCommit(on *node, after time.Time) (first commit) {
	s.wait("a commit on "+on.Name, func() (found bool) {
		first, found = s.db.firstOn(on, after)
		return found
	})
	return first
}

// awaitCommit also waits until Kubernetes shows the pod Ready there.
func (s *stage) awaitCommit(on *node, after time.Time) commit {
	first := s.awaitBareCommit(on, after)
	s.wait("the pod to be Ready on "+on.Name, func() bool {
		return slices.ContainsFunc(s.readyPods(s.db.Name), func(pod *corev1.Pod) bool { return pod.Spec.NodeName == on.Name })
	})
	return first
}
