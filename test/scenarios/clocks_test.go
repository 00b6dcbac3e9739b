package scenarios

import (
	"time"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

// wrongClock leaves the kubelet as the only witness against a wrong word from the
// cloud, as when the node's ids name another machine.
func wrongClock(skew time.Duration) func(*stage) {
	return func(s *stage) {
		s.A = s.AddNode(s.Named("skewed"), func(config *kubelet.Config) { config.ClockSkew = skew })
		s.RunDB()
		show := func(state string) {
			s.Model.EditMachine(s.A.Machine.Num, func(machine *cloud.Machine) { machine.VendorState = state })
		}
		show(map[string]string{"aws": "stopped", "hetzner": "off"}[s.Name])
		s.sweep().wroteNothing()

		// Nor may the clock hide a true death.
		show("")
		NodeStays.Break(s.World)
		s.sweep().did(NodeStays.Actions...)
		s.WaitRecovered()
	}
}
