package diagnose

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Attachers returns, for each driver that has a volume, the pods that attach its volumes.
// There are none where the provider runs them outside the cluster.
func Attachers(c *model.Cluster) map[string][]*corev1.Pod {
	d, attachers := &diagnosis{Cluster: c}, map[string][]*corev1.Pod{}
	x := d.indexDrivers()
	for _, pv := range c.Snapshot.Volumes {
		driver := state.DriverOf(pv)
		if _, known := attachers[driver]; !known && driver != "" {
			attachers[driver] = x.podsOf(driver, state.Attacher, x.controllers)
		}
	}
	return attachers
}
