package linode_test

import (
	"regexp"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/providers/linode"
	"github.com/unmoor/unmoor/test/lab/fronts/linodefront"
)

var description = contract.Cloud{
	States: map[string]providers.State{
		"running":            providers.Running,
		"offline":            providers.Stopped,
		"stopped":            providers.Unknown,
		"shutting_down":      providers.Unknown,
		"billing_suspension": providers.Unknown,
		"booting":            providers.Unknown,
		"busy":               providers.Unknown,
		"cloning":            providers.Unknown,
		"deleting":           providers.Unknown,
		"migrating":          providers.Unknown,
		"provisioning":       providers.Unknown,
		"rebooting":          providers.Unknown,
		"rebuilding":         providers.Unknown,
		"resizing":           providers.Unknown,
		"restoring":          providers.Unknown,
	},
	Terminated: providers.NotFound,
	ProviderIDs: contract.IDForms{
		Good:      map[string]string{"linode://42": "42", "linode://042": "42"},
		Foreign:   []string{"", "42", "hcloud://42"},
		Malformed: []string{"linode://", "linode:///42", "linode://0", "linode://-1", "linode://lke1-2-3"},
	},
	NodeIDs: contract.IDForms{
		Good:      map[string]string{"42": "42", "042": "42"},
		Malformed: []string{"", "0", "-1", "lke1-2-3", "42-node", "9223372036854775808"},
	},
	VolumeHandles: contract.IDForms{
		Good: map[string]string{
			"42-pvc0b8f5b3e6a1d4c7f9e2a3b4c5d6e7": "42",
			"42-pvc-0b8f5b3e-6a1d-4c7f-9e2a-3b4c": "42",
			"042-7-label":                         "42",
			"42-":                                 "42",
		},
		Malformed: []string{"", "42", "-42", "-42-data", "0-data", "data-42", "pvc0b8f5b3e", "4 2-data"},
	},
	OneRoundTrip: true,
	ChecksPower:  true,
	PageSize:     500,
	Secrets:      []string{linodefront.Token},
}

func TestContract(t *testing.T) { contract.Run(t, linodefront.Start, description) }

func FuzzIDs(f *testing.F) {
	form := regexp.MustCompile(`(?s)^(?:linode://)?0*([1-9][0-9]*)(?:-.*)?$`)
	contract.FuzzIDs(f, linode.New(linode.Config{}), description, func(text, id string) bool {
		match := form.FindStringSubmatch(text)
		return match != nil && match[1] == id
	})
}

func TestEveryStateOfTheSDKHasAVerdict(t *testing.T) {
	description.CoversStates(t, contract.SDKConstants(t, "github.com/linode/linodego", "instances.go", "InstanceStatus"))
}
