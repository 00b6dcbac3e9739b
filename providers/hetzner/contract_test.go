package hetzner_test

import (
	"regexp"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/hetzner"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
)

var decimalIDs = contract.IDForms{
	Good:      map[string]string{"42": "42", "0042": "42", "9223372036854775807": "9223372036854775807"},
	Malformed: []string{"", "0", "-1", "+1", "4 2", "42\n", "0x2a", "1_000", "node-1", "42/actions", "9223372036854775808"},
}

var description = contract.Cloud{
	States: map[string]providers.State{
		"running":      providers.Running,
		"off":          providers.Stopped,
		"initializing": providers.Unknown,
		"starting":     providers.Unknown,
		"stopping":     providers.Unknown,
		"deleting":     providers.Unknown,
		"migrating":    providers.Unknown,
		"rebuilding":   providers.Unknown,
		"unknown":      providers.Unknown,
	},
	Terminated: providers.NotFound,
	ProviderIDs: contract.IDForms{
		Good:      map[string]string{"hcloud://42": "42", "hcloud://042": "42"},
		Foreign:   []string{"", "42", "hrobot://42", "hcloud://bm-42", "linode://42"},
		Malformed: []string{"hcloud://", "hcloud:///42", "hcloud://0", "hcloud://-1", "hcloud://node-1", "hcloud://42/"},
	},
	NodeIDs:         decimalIDs,
	VolumeHandles:   decimalIDs,
	OneRoundTrip:    true,
	PageSize:        50,
	Secrets:         []string{hetznerfront.Token},
	WaitsForDetach:  true,
	HiddenBootDisks: true,
}

func TestContract(t *testing.T) { contract.Run(t, hetznerfront.Start, description) }

func FuzzIDs(f *testing.F) {
	form := regexp.MustCompile(`^(?:hcloud://)?0*([1-9][0-9]*)$`)
	contract.FuzzIDs(f, hetzner.New(hetzner.Config{}), description, func(text, id string) bool {
		match := form.FindStringSubmatch(text)
		return match != nil && match[1] == id
	})
}

func TestEveryStateOfTheSDKHasAVerdict(t *testing.T) {
	description.CoversStates(t, contract.SDKConstants(t, "github.com/hetznercloud/hcloud-go/v2/hcloud", "server.go", "ServerStatus"))
}
