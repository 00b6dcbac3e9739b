package azure_test

import (
	"net/url"
	"path"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/azure"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
)

const (
	subscription = "/subscriptions/" + azurefront.Subscription
	spelled      = subscription + "/resourceGroups/MC_Shop(1)/providers/Microsoft.Compute/"
	lowered      = subscription + "/resourcegroups/mc_shop(1)/providers/microsoft.compute/"
)

var description = contract.Cloud{
	States: map[string]providers.State{
		"running":                          providers.Running,
		"running,updating":                 providers.Running,
		"running,failed":                   providers.Running,
		"stopped":                          providers.Stopped,
		"deallocated":                      providers.Stopped,
		"deallocated,failed":               providers.Stopped,
		"deallocated,succeeded,Hibernated": providers.Unknown,
		"deallocated,failed,hibernated":    providers.Unknown,
		"deallocated,updating":             providers.Unknown,
		"stopped,creating":                 providers.Unknown,
		"stopped,updating":                 providers.Unknown,
		"stopped,failed":                   providers.Unknown,
		"stopped,deleting":                 providers.Unknown,
		"stopped,migrating":                providers.Unknown,
		"creating":                         providers.Unknown,
		"starting":                         providers.Unknown,
		"stopping":                         providers.Unknown,
		"deallocating":                     providers.Unknown,
		"unknown":                          providers.Unknown,
		",succeeded":                       providers.Unknown,
	},
	Terminated: providers.NotFound,
	ProviderIDs: contract.IDForms{
		Good: map[string]string{
			"azure://" + spelled + "virtualMachines/Worker-1":                           lowered + "virtualmachines/worker-1",
			"azure://" + spelled + "virtualMachines/flex_1a2b3c4d":                      lowered + "virtualmachines/flex_1a2b3c4d",
			"azure://" + spelled + "virtualMachineScaleSets/a_1/virtualMachines/12":     lowered + "virtualmachinescalesets/a_1/virtualmachines/12",
			"azure://" + spelled + "virtualMachineScaleSets/a_1/virtualMachines/A_1_12": lowered + "virtualmachinescalesets/a_1/virtualmachines/12",
		},
		Foreign: []string{"", "vm-1", "hcloud://42", "azure://on-premises-1"},
		Malformed: []string{
			"azure://" + spelled + "virtualMachines/", "azure://" + spelled + "virtualMachines/..", "azure://" + spelled + "virtualMachines/a/start",
			"azure://" + spelled + "virtualMachines/a?b", "azure://" + spelled + "virtualMachines/a\n", "azure://" + spelled + "disks/a",
			"azure://" + spelled + "virtualMachineScaleSets/a/virtualMachines/b_1", "azure://" + spelled + "virtualMachineScaleSets/a/virtualMachines/01",
			"azure://" + subscription + "/resourceGroups/../providers/Microsoft.Compute/virtualMachines/a",
		},
	},
	NodeIDs: contract.IDForms{
		Good:      map[string]string{"aks-pool-1234-vmss00000A": "name:aks-pool-1234-vmss00000a"},
		Malformed: []string{"", "a b", spelled + "virtualMachines/a"},
	},
	VolumeHandles: contract.IDForms{
		Good:      map[string]string{spelled + "disks/PVC-1": lowered + "disks/pvc-1", lowered + "disks/pvc-1": lowered + "disks/pvc-1"},
		Malformed: []string{"", "pvc-1", spelled + "disks/", spelled + "disks/a/b", spelled + "snapshots/a", "https://shop.blob.core.windows.net/vhds/a.vhd"},
	},
	PageSize:              azurefront.PageSize,
	Secrets:               []string{azurefront.AccessToken},
	WaitsForDetach:        true,
	FailedDetachLingers:   true,
	SharedDisks:           true,
	OperationsNameMachine: true,
	ChecksPower:           true,
}

func TestContractOnAScaleSet(t *testing.T) { contract.Run(t, azurefront.Start, description) }

func TestContractOnSingleVMs(t *testing.T) { contract.Run(t, azurefront.StartSingle, description) }

// An id becomes the path of a URL, so it may hold none of a URL's syntax.
func FuzzIDs(f *testing.F) {
	contract.FuzzIDs(f, azure.New(azure.Config{}), description, func(_, id string) bool {
		if _, named := providers.MachineID(id).Name(); named {
			return true
		}
		link, err := url.Parse(id)
		return err == nil && link.Path == id && path.Clean(id) == id && strings.ToLower(id) == id
	})
}
