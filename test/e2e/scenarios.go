//go:build linux

package main

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/e2e/machine"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// scenario breaks something, and waits for what must follow. stage.audit then checks the rest.
type scenario struct {
	name string
	play func(*stage)
	// untouched means that unmoor must write nothing about the node, its pods or its volume.
	untouched bool
	// flags are those of `unmoor run`. Scenarios with the same flags share a
	// cluster, where the brake holds if more than three are stopped or not found.
	flags string
}

var scenarios = []scenario{
	{name: "destroyed", play: destroyed},
	{name: "deleted", play: destroyedAndDeleted},
	{name: "powered-off", play: poweredOff},
	{name: "reboot", play: quickReboot, untouched: true},
	{name: "partition", play: partition, untouched: true},
	{name: "frozen", play: frozen, untouched: true},
	{name: "disk-lost", play: diskLostInReboot},
	{name: "fenced", play: fenced, flags: fenceFlags},
	{name: "control", play: control},
	{name: "no-plugin", play: pluginNotRegistered},
	{name: "dead-plugin", play: pluginDead},
	{name: "mount-option", play: badMountOption},
	{name: "damaged", play: damagedFileSystem},
}

func destroyed(s *stage) {
	a := s.busyNode()
	s.awaitFailover(s.cutPower(a, cloud.Terminated))
}

func destroyedAndDeleted(s *stage) {
	a := s.busyNode()
	death := s.cutPower(a, cloud.Terminated)
	a.Node.Delete()
	s.awaitFailover(death)
}

func poweredOff(s *stage) {
	a := s.busyNode()
	s.awaitFailover(s.cutPower(a, cloud.Stopped))
	_, err := s.account.Model.PowerOn(a.Num, cloud.Driver)
	s.Must(err)
	s.awaitReturn(a)
}

func quickReboot(s *stage) {
	a := s.busyNode()
	s.timeOutage(a, s.cutPower(a, cloud.Running))
}

func partition(s *stage) {
	a := s.busyNode()
	s.say("the machine is cut off from the control plane")
	s.Must(a.Partition())
	s.awaitRefusal(a)
	s.awaitBareCommit(a, time.Now())
	s.heal(a)
}

func frozen(s *stage) {
	a := s.busyNode()
	s.say("the machine hangs")
	s.Must(a.Freeze())
	s.awaitRefusal(a)
	s.heal(a)
}

// diskLostInReboot has an init container, whose old status outlives the reboot
// and makes the pod look as if it had started.
func diskLostInReboot(s *stage) {
	a := s.busyNode(func(pod *corev1.PodSpec) {
		pod.InitContainers = []corev1.Container{{Name: "init", Image: machine.BusyboxImage, Command: []string{"sleep", "0"}}}
	})
	death := s.cutPower(a, cloud.Running)
	s.account.Model.SetHolders(s.db.volume.Disk.Num)
	s.timeOutage(a, death)
}

// control shows that the audit can see a loss: this server acknowledges commits
// that it writes up to ten seconds later.
func control(s *stage) {
	a := s.bootNode()
	db := s.runDatabase(a, func(pod *corev1.PodSpec) {
		pod.Containers[0].Args = append(pod.Containers[0].Args, "-c", "synchronous_commit=off", "-c", "wal_writer_delay=10s")
	})
	s.db = nil // It would fail the audit.
	s.begin()
	// One cut in about a hundred falls just after a write, and loses nothing.
	for range 3 {
		death := s.cutPower(a, cloud.Running)
		s.wait("a second of commits after the reboot", func() bool {
			first, found := db.firstOn(a, death)
			return found && time.Since(first.acknowledged) > time.Second
		})
		lost, all, err := db.lost(s.Context())
		s.Must(err)
		if lost > 0 {
			s.say("with synchronous_commit=off, %d of %d acknowledged commits are lost, as they should be", lost, all)
			return
		}
	}
	s.Errorf("with synchronous_commit=off, three power cuts lost nothing: the audit may be blind")
}

// busyNode returns a crowded node whose database takes commits, when it is time to break it.
func (s *stage) busyNode(edits ...func(*corev1.PodSpec)) *node {
	a := s.bootNode()
	s.runDatabase(a, edits...)
	a.crowd()
	s.shared.spare.awaitOthers(s)
	s.say("PostgreSQL takes commits, beside %d other pods", otherPods)
	s.begin()
	return a
}

// cutPower returns the time of death.
func (s *stage) cutPower(a *node, shown cloud.Power) time.Time {
	s.Must(a.CutPower(shown))
	s.say("the power is cut, and the cloud shows the machine %s", shown)
	return a.Died()
}

func (s *stage) timeOutage(on *node, death time.Time) {
	s.outage = s.awaitCommit(on, death).acknowledged.Sub(death)
	s.say("first commit on %s, %.1f s after the death", on.Name, s.outage.Seconds())
}

func (s *stage) awaitFailover(death time.Time) {
	s.db.replaced = 1
	s.timeOutage(s.shared.spare, death)
	s.wait("the other pods to be replaced", func() bool {
		created, deleted := s.shared.pods.count(s.node.others())
		return created >= 2*otherPods && deleted >= otherPods
	})
	// An eviction that was queued for the old pod would come within seconds.
	s.awaitCommit(s.shared.spare, time.Now().Add(10*time.Second))
}

// awaitReturn waits until a machine that was off is a working node again.
func (s *stage) awaitReturn(a *node) {
	a.awaitWorking(s)
	a.awaitOthers(s)
	s.say("the machine is back, has no taint, and runs pods")
}

// awaitRefusal waits until Kubernetes has given up on a node whose machine lives,
// and unmoor has had time to act on that.
func (s *stage) awaitRefusal(a *node) {
	s.wait(a.Name+" to be marked unreachable", a.Node.Unreachable)
	s.awaitDiagnosis(report.MachineStillRunning)
	time.Sleep(15 * time.Second)
}

func (s *stage) heal(a *node) {
	s.Must(a.Heal())
	a.awaitWorking(s)
	s.awaitCommit(a, time.Now())
	s.say("the machine is back, and takes commits")
}
