package vsphere_test

import (
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/vmware/govmomi/vim25/types"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/providers/vsphere"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
)

const (
	biosUUID    = "4237f1a2-0b3c-4d5e-8f60-718293a4b5c6"
	swappedUUID = "a2f13742-3c0b-5e4d-8f60-718293a4b5c6"
	volumeUUID  = "9a8b7c6d-5e4f-4a3b-9c2d-1e0f9a8b7c6d"
)

var description = contract.Cloud{
	States: map[string]providers.State{
		"poweredOn":          providers.Running,
		"poweredOff":         providers.Stopped,
		"suspended":          providers.Unknown,
		"disconnected":       providers.Unknown,
		"orphaned":           providers.Unknown,
		"inaccessible":       providers.Unknown,
		"invalid":            providers.Unknown,
		"host:notResponding": providers.Unknown,
		"host:disconnected":  providers.Unknown,
	},
	Terminated: providers.NotFound,
	ProviderIDs: contract.IDForms{
		Good: map[string]string{
			"vsphere://" + biosUUID:                  biosUUID,
			"vsphere://" + swappedUUID:               biosUUID,
			"vsphere://" + strings.ToUpper(biosUUID): biosUUID,
			"vsphere://" + biosUUID + "\n":           biosUUID,
		},
		Foreign: []string{"", biosUUID, "hcloud://42"},
		Malformed: []string{
			"vsphere://", "vsphere://node-1", "vsphere:///" + biosUUID, "vsphere://" + biosUUID[:35],
			"vsphere://00000000-0000-0000-0000-000000000000",
		},
	},
	NodeIDs: contract.IDForms{
		Good: map[string]string{
			biosUUID: biosUUID, swappedUUID: biosUUID, strings.ToUpper(swappedUUID): biosUUID,
			// One that ESXi made, and one that was set by hand.
			"a2f14d56-3c0b-5e4d-8f60-718293a4b5c6": "564df1a2-0b3c-4d5e-8f60-718293a4b5c6",
			"ffeeddcc-bbaa-9988-7766-554433221100": "ccddeeff-aabb-8899-7766-554433221100",
			"node-1":                               "name:node-1",
			"node-1.example.com":                   "name:node-1.example.com",
		},
		Malformed: []string{
			"", "node 1", "node-*", "/dc/vm/node-1", "-vm", strings.Repeat("n", 254), biosUUID[:35], biosUUID + "0",
			strings.ReplaceAll(biosUUID, "-", ""), "00000000-0000-0000-0000-000000000000",
		},
	},
	VolumeHandles: contract.IDForms{
		Good: map[string]string{
			volumeUUID: volumeUUID, strings.ToUpper(volumeUUID): volumeUUID,
			"[vsan] kubevols/pg 0.vmdk":       "[vsan] kubevols/pg 0.vmdk",
			"[vsan]kubevols/pg-0.vmdk":        "[vsan] kubevols/pg-0.vmdk",
			"[pod-1/ds-1] kubevols/pg-0.vmdk": "[ds-1] kubevols/pg-0.vmdk",
		},
		Foreign:   []string{"file:" + volumeUUID},
		Malformed: []string{"", "42", volumeUUID[:35], "pg-0.vmdk", "[] pg-0.vmdk", "[pod/] pg-0.vmdk", "[vsan] pg-0", "[vsan] a\x1b[2J.vmdk"},
	},
	OneRoundTrip:          true,
	ChecksPower:           true,
	PageSize:              200,
	Secrets:               []string{vspherefront.Password},
	WaitsForDetach:        true,
	SharedDisks:           true,
	OperationsNameMachine: true,
}

func TestContract(t *testing.T) { contract.Run(t, vspherefront.Start, description) }

// An accepted id is printable, and parses to itself.
func FuzzIDs(f *testing.F) {
	provider := vsphere.New(vsphere.Config{})
	contract.FuzzIDs(f, provider, description, func(_, id string) bool {
		machine, _ := provider.ParseNodeID(strings.TrimPrefix(id, "name:"))
		disk, _ := provider.ParseVolumeHandle(id)
		return (string(machine) == id || string(disk) == id) && !strings.ContainsFunc(id, unicode.IsControl)
	})
}

func TestEveryStateOfTheSDKHasAVerdict(t *testing.T) {
	states := append(types.VirtualMachinePowerState("").Strings(), types.VirtualMachineConnectionState("").Strings()...)
	for _, state := range types.HostSystemConnectionState("").Strings() {
		states = append(states, "host:"+state)
	}
	description.CoversStates(t, slices.DeleteFunc(states, func(state string) bool { return strings.TrimPrefix(state, "host:") == "connected" }))
}
