package scenarios

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
)

// A NoExecute taint would queue a deletion for each pod, by name. Behind 30 others
// those of the databases come so late that they hit the replacements.
func crowdedNode(s *stage) {
	crowd := s.AddCrowd(s.A, 30)
	var dbs []*lab.Workload
	s.B.Patch(`{"spec":{"unschedulable":true}}`)
	for i := range 12 {
		dbs = append(dbs, s.AddStatefulSet(s.Named(fmt.Sprint("db", i)), s.A))
	}
	for _, db := range dbs {
		db.WaitRunningOn(s.A)
	}
	s.B.Patch(`{"spec":{"unschedulable":false}}`)
	NodeStays.Break(s.World)

	o := s.sweep().did(report.TaintNode)
	var taints []string
	for _, taint := range s.A.Object().Spec.Taints {
		if taint.Value == "unmoor" {
			taints = append(taints, taint.ToString())
		}
	}
	if slices.Sort(taints); !slices.Equal(taints, []string{
		"node.kubernetes.io/out-of-service=unmoor:NoSchedule", "node.kubernetes.io/out-of-service=unmoor:PreferNoSchedule",
		"startup-taint.cluster-autoscaler.kubernetes.io/unmoor=unmoor:NoSchedule",
	}) {
		o.failf("the taints are %v", taints)
	}
	for _, db := range dbs {
		db.WaitRunningOn(s.B)
	}
	s.c.WaitFor("the other pods to move", func() bool { return crowd.PodsOn(s.A) == 0 && crowd.PodsOn(s.B) == 30 })
	s.stepAside()
	time.Sleep(5 * time.Second)
	for _, db := range dbs {
		if had := db.PodsEver(); had != 2 {
			o.failf("%s has had %d pods, want the first and one replacement", db.Name, had)
		}
	}
}

// The dead node is still Ready, and the pod prefers it.
func podToleratesNoSchedule(s *stage) {
	s.RunDB(func(spec *lab.Spec) {
		spec.Pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule}}
	})
	o := s.sweepJustAfter(func() { NodeStays.Break(s.World) }).did(NodeStays.Actions...)
	s.DB.WaitRunningOn(s.B)
	if had := s.DB.PodsEver(); had != 2 {
		o.failf("the database has had %d pods, want the first and one replacement", had)
	}
}
