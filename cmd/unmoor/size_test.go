package main_test

import (
	"bytes"
	"os"
	"testing"
)

// Once an SDK's client can be reached from an interface, the linker keeps all its methods.
func TestLinksOnlyTheCallsThatItMakes(t *testing.T) {
	program, err := os.ReadFile(command(t).Path)
	must(t, err)
	for function, want := range map[string]bool{
		"ec2.(*Client).DetachVolume": true, "ec2.(*Client).CreateVpc": false,
		"v1.(*InstancesDetachDiskCall).Do": true, "v1.(*FirewallsInsertCall).Do": false,
	} {
		if bytes.Contains(program, []byte(function)) != want {
			t.Errorf("links %s: want %t", function, want)
		}
	}
}
