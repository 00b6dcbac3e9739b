package scenarios

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

// follow plays a route, and then a second sweep that has nothing left to do.
func follow(route Route) func(*stage) {
	return func(s *stage) {
		s.RunDB()
		route.Break(s.World)
		s.sweep().did(route.Actions...)
		s.WaitRecovered()
		// The driver detaches first.
		if slices.Contains(route.Actions, report.DetachDisk) {
			s.wantDetaches(1)
		} else {
			s.wantDetaches(0)
		}
		if node := s.A.Object(); node != nil && wellknown.IsPlaceholder(node) {
			s.t.Error("the placeholder is still there")
		}
		s.sweep().foundNothing().wroteNothing()
	}
}

func stoppedAndBack(s *stage) {
	follow(Stopped)(s)
	s.start(s.A)
	s.sweep().found(report.NodeRecovered, s.A.Name).did(report.UntaintNode)
	s.waitUntainted(s.A)
}

// Earlier releases set the taint as NoExecute too.
func oldTaintComesOff(s *stage) {
	s.A.Patch(`{"spec":{"taints":[{"key":"node.kubernetes.io/out-of-service","value":"unmoor","effect":"NoExecute"},
		{"key":"node.kubernetes.io/out-of-service","value":"unmoor","effect":"NoSchedule"}]}}`)
	s.sweep().found(report.NodeRecovered, s.A.Name).did(report.UntaintNode)
	s.waitUntainted(s.A)
}

func foreignTaintStays(s *stage) {
	follow(DetachFailing)(s)
	s.start(s.A)
	s.sweep().wroteNothing()
	if !s.A.OutOfService() {
		s.t.Error("a person's taint was removed")
	}
}

func destroyedInRealTime(s *stage) {
	s.RunDB()
	s.sweepJustAfter(s.A.Destroy).found(report.DeadMachineHoldsVolume, s.A.Name, s.DB.Name).
		did(NodeStays.Actions...).waitedOutSilence(12 * time.Second)
	s.WaitRecovered()
}

func stoppedInRealTime(s *stage) {
	s.RunDB()
	s.sweepJustAfter(s.A.Stop).did(Stopped.Actions...).waitedOutSilence(30 * time.Second)
	s.WaitRecovered()
}

func (o outcome) waitedOutSilence(silence time.Duration) {
	o.s.t.Helper()
	if waited := o.writes[0].At.Sub(o.s.A.LastHeartbeat()); waited < silence {
		o.failf("the first write came %s after the last heartbeat, want at least %s", waited, silence)
	}
}

// A stopped machine can come back and adopt a placeholder, so it gets none.
func stoppedAndDeleted(s *stage) {
	s.RunDB()
	s.A.Stop()
	s.A.Delete()
	s.sweep().did(report.DeleteAttachment).didNot(report.CreatePlaceholder)
	s.stepAside() // Kubernetes notices only at a re-check, up to a minute later.
	s.WaitRecovered()
}

func forcedDetach(s *stage) {
	s.RunDB()
	DetachStuck.Break(s.World)
	s.sweep().did(DetachStuck.Actions...)
	s.WaitRecovered()
	s.wantDetaches(2)
	plain, forced := s.detaches()[0], s.detaches()[1]
	if plain.Force || !forced.Force || forced.Machine != s.A.Machine.Num || forced.Started.Sub(plain.Started) < time.Minute {
		s.t.Errorf("want a plain detach and, a minute later, a forced one from that instance; got %+v and %+v", plain, forced)
	}
}

// A Job's pod has a finalizer, and keeps its volume until it is marked Failed.
func podOfAJob(s *stage) {
	s.DB = s.AddJob(s.Named("job"), s.A)
	s.Volume = s.DB.Volumes[0]
	s.DB.WaitRunningOn(s.A)
	NodeStays.Break(s.World)
	s.sweep().did(NodeStays.Actions...)
	s.DB.WaitRunningOn(s.B)
}

func tolerantPodStays(s *stage) {
	s.RunDB()
	agent := s.AddStatefulSet(s.Named("agent"), s.A, func(spec *lab.Spec) {
		spec.Pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	})
	agent.WaitRunningOn(s.A)
	NodeStays.Break(s.World)
	o := s.sweep().did(NodeStays.Actions...)
	s.WaitRecovered()
	if pods := agent.Pods(); len(pods) != 1 || pods[0].Spec.NodeName != s.A.Name || pods[0].DeletionTimestamp != nil {
		o.failf("a pod that tolerates the taint was evicted")
	}
}

// Nothing attaches until the controller runs again, so its pod goes whatever it
// tolerates, and also from a node with no volume.
func podOfTheCSIController(s *stage) {
	diskless := s.AddNode(s.Named("c"), func(config *kubelet.Config) {
		config.Taints = []corev1.Taint{{Key: "system", Effect: corev1.TaintEffectNoExecute}}
	})
	// It prefers A, which is still Ready when the next pod is scheduled.
	controller := s.AddCSIController(s.A)
	controller.WaitRunningOn(s.A)
	s.RunDB()
	s.B.Patch(`{"spec":{"unschedulable":true}}`)
	NodeStays.Break(s.World)
	s.sweep().did(NodeStays.Actions...).exited(0)
	controller.WaitRunningOn(diskless)
	s.B.Patch(`{"spec":{"unschedulable":false}}`)
	s.WaitRecovered()

	diskless.Stop()
	diskless.Backdate(longSilence)
	s.sweep().did(report.TaintNode, report.DeletePod)
	controller.WaitRunningOn(s.B)
}

func noPlaceholder(s *stage) {
	s.RunDB()
	NodeDeleted.Break(s.World)
	o := s.sweepWith(s.sweepCommand("--no-placeholder")).did(report.DeletePod, report.DeleteAttachment).exited(0)
	if slices.ContainsFunc(o.writes, func(write lab.Write) bool { return write.Resource == "nodes" }) {
		o.failf("a Node was written")
	}
	s.waitReleased()
}

// start powers a machine on, and waits until its kubelet is heard.
func (s *stage) start(node *lab.Node) {
	began := time.Now()
	node.Start()
	s.c.WaitFor("a heartbeat of "+node.Name, func() bool { return node.LastHeartbeat().After(began) })
}

func (s *stage) waitUntainted(node *lab.Node) {
	s.t.Helper()
	s.c.WaitFor("the taint to leave "+node.Name, func() bool {
		return !slices.ContainsFunc(node.Object().Spec.Taints, func(taint corev1.Taint) bool { return taint.Value == wellknown.TaintValue })
	})
}
