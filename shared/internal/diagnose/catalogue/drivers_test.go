package catalogue

import (
	"slices"
	"testing"
)

func TestWhatIsKnownOfDrivers(t *testing.T) {
	if !OneWriter("ebs.csi.aws.com") || OneWriter("efs.csi.aws.com") {
		t.Error("a block device is not told from a file share")
	}
	if got := PodWords("csi.hetzner.cloud"); !slices.Equal(got, []string{"hetzner", "hcloud"}) {
		t.Errorf("the words of Hetzner's driver are %q", got)
	}
	const cinder = "topology.cinder.csi.openstack.org/zone"
	if FalseZoneAmong(cinder, []string{"nova"}) == nil || FalseZoneAmong(cinder, []string{"az-1"}) != nil || FalseZoneAmong("topology.kubernetes.io/zone", []string{"nova"}) != nil {
		t.Error("only nova, under Cinder's label, is a false zone")
	}
}
