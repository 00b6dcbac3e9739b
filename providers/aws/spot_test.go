package aws_test

import (
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
)

func TestAnInterruptedSpotInstanceIsStoppedUnlessItMayBeHibernated(t *testing.T) {
	for name, c := range map[string]struct {
		quirks awsfront.Quirks
		want   providers.State
		status string
	}{
		"stopped":    {awsfront.Quirks{SpotInterruption: "stop"}, providers.Stopped, "stopped"},
		"hibernated": {awsfront.Quirks{SpotInterruption: "hibernate"}, providers.Unknown, "hibernated"},
		"a role that cannot read the request": {
			awsfront.Quirks{SpotInterruption: "stop", Denied: []string{"DescribeSpotInstanceRequests"}}, providers.Unknown, "ec2:DescribeSpotInstanceRequests",
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			a.front.SetQuirks(c.quirks)
			request := a.read(a.holding(cloud.Machine{Power: cloud.Stopped, Spot: true}))
			if got := request.Machine; got.State != c.want || !strings.Contains(got.Status, c.status) {
				t.Errorf("it reads as %+v", got)
			}
			if err := a.client.Detach(t.Context(), request); (err == nil) != (c.want == providers.Stopped) {
				t.Errorf("Detach = %v", err)
			}
		})
	}
}
