package gcp_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/gcp"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
)

func unchanged(ids ...string) map[string]string {
	good := map[string]string{}
	for _, id := range ids {
		good[id] = id
	}
	return good
}

var description = contract.Cloud{
	States: map[string]providers.State{
		"RUNNING":        providers.Running,
		"TERMINATED":     providers.Stopped,
		"STOPPED":        providers.Stopped,
		"DEPROVISIONING": providers.Unknown,
		"PENDING":        providers.Unknown,
		"PENDING_STOP":   providers.Unknown,
		"PROVISIONING":   providers.Unknown,
		"REPAIRING":      providers.Unknown,
		"STAGING":        providers.Unknown,
		"STOPPING":       providers.Unknown,
		"SUSPENDED":      providers.Unknown,
		"SUSPENDING":     providers.Unknown,
	},
	Terminated: providers.NotFound,
	ProviderIDs: contract.IDForms{
		Good: map[string]string{
			"gce://shop/us-east1-b/vm-1":             "projects/shop/zones/us-east1-b/instances/vm-1",
			"gce://example.com:shop/us-east1-b/vm-1": "projects/example.com:shop/zones/us-east1-b/instances/vm-1",
		},
		Foreign: []string{"", "vm-1", "aws:///us-east-1a/i-0123456789abcdef0", "hcloud://42"},
		Malformed: []string{
			"gce://", "gce://shop/vm-1", "gce:///us-east1-b/vm-1", "gce://shop//vm-1", "gce://shop/us-east1-b/", "gce://shop/us-east1-b/vm-1/",
			"gce://shop/us-east1-b/vm-1\n", "gce://shop/us-east1-b/123", "gce://shop/us-east1-b/vm.*", "gce://../us-east1-b/vm-1",
		},
	},
	NodeIDs: contract.IDForms{
		Good: unchanged("projects/shop/zones/us-east1-b/instances/vm-1"),
		Malformed: []string{
			"", "vm-1", "projects/shop/regions/us-east1/instances/vm-1", "projects/shop/zones/us-east1-b/disks/vm-1",
			"projects/UNSPECIFIED/zones/us-east1-b/instances/vm-1", "projects/shop/zones/multi-zone/instances/vm-1",
		},
	},
	VolumeHandles: contract.IDForms{
		Good: unchanged(
			"projects/shop/zones/us-east1-b/disks/pvc-1", "projects/shop/regions/us-east1/disks/pvc-1", "projects/shop/zones/multi-zone/disks/pvc-1",
			"projects/UNSPECIFIED/zones/us-east1-b/disks/pvc-1", "projects/UNSPECIFIED/regions/us-east1/disks/pvc-1",
			"projects/UNSPECIFIED/zones/UNSPECIFIED/disks/pvc-1", "projects/shop/regions/UNSPECIFIED/disks/pvc-1",
		),
		Malformed: []string{
			"", "pvc-1", "projects/shop/zones/us-east1-b/disks/", "projects/shop/zones/us-east1-b/disks/a|b", "projects/shop/global/snapshots/s",
			"projects/shop/regions/multi-zone/disks/pvc-1", "projects/shop/zones/us-east1-b/disks/UNSPECIFIED", "projects/shop/zones/us-east1-b/disks/pvc-1/x",
		},
	},
	ChecksPower:           true,
	PageSize:              gcpfront.PageSize,
	Secrets:               []string{gcpfront.AccessToken},
	WaitsForDetach:        true,
	SharedDisks:           true,
	OperationsNameMachine: true,
}

func TestContract(t *testing.T) { contract.Run(t, gcpfront.Start, description) }

// An id's parts go into URLs and list filters, so none may hold their syntax.
func FuzzIDs(f *testing.F) {
	form := regexp.MustCompile(`^projects/(\w[-.:\w]*)/(?:zones|regions)/([-\w]+)/(?:instances|disks)/([a-z][-a-z0-9]*)$`)
	contract.FuzzIDs(f, gcp.New(gcp.Config{}), description, func(text, id string) bool {
		parts := form.FindStringSubmatch(id)
		return parts != nil && (text == id || text == "gce://"+strings.Join(parts[1:], "/"))
	})
}
