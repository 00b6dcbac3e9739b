package azurefront_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	azfake "github.com/Azure/azure-sdk-for-go/sdk/azcore/fake"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9/fake"
	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/azure"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
)

// The provider and the front could share a mistake. So here the SDK's fake servers stand
// between them: those parse each request as Azure's specification says, and write each reply.

// relay answers a read with what the SDK's client gets from the front.
func relay[T any](value T, err error) (reply azfake.Responder[T], failure azfake.ErrorResponder) {
	reply.SetResponse(http.StatusOK, must(value, err), nil)
	return reply, failure
}

// accepted has the status of the front's reply, which the fake refuses unless the specification allows it.
func accepted[T any](status int) (reply azfake.PollerResponder[T], failure azfake.ErrorResponder) {
	reply.SetTerminalResponse(status, *new(T), nil)
	return reply, failure
}

type fakes struct {
	*sdk
	factory *fake.ServerFactoryTransport

	// mu makes the provider's requests take turns.
	mu sync.Mutex
	// status is that of the front's reply to the write in hand.
	status int
	writes []string
}

func (f *fakes) note(action, place string, argument any) {
	f.writes = append(f.writes, fmt.Sprint(action, " ", place, " ", argument))
}

func detached(request armcompute.AttachDetachDataDisksRequest) string {
	if len(request.DataDisksToAttach) > 0 || len(request.DataDisksToDetach) != 1 || request.DataDisksToDetach[0].DetachOption != nil {
		return "more than one plain detach"
	}
	return path.Base(*request.DataDisksToDetach[0].DiskID)
}

func (f *fakes) singleVMs() fake.VirtualMachinesServer {
	vms := client(f.sdk, armcompute.NewVirtualMachinesClient)
	return fake.VirtualMachinesServer{
		Get: func(ctx context.Context, group, name string, options *armcompute.VirtualMachinesClientGetOptions) (azfake.Responder[armcompute.VirtualMachinesClientGetResponse], azfake.ErrorResponder) {
			return relay(vms.Get(ctx, group, name, options))
		},
		BeginAttachDetachDataDisks: func(_ context.Context, _, name string, request armcompute.AttachDetachDataDisksRequest, _ *armcompute.VirtualMachinesClientBeginAttachDetachDataDisksOptions) (azfake.PollerResponder[armcompute.VirtualMachinesClientAttachDetachDataDisksResponse], azfake.ErrorResponder) {
			f.note("detach", name, detached(request))
			return accepted[armcompute.VirtualMachinesClientAttachDetachDataDisksResponse](f.status)
		},
		BeginPowerOff: func(_ context.Context, _, name string, options *armcompute.VirtualMachinesClientBeginPowerOffOptions) (azfake.PollerResponder[armcompute.VirtualMachinesClientPowerOffResponse], azfake.ErrorResponder) {
			f.note("power off", name, options != nil && *options.SkipShutdown)
			return accepted[armcompute.VirtualMachinesClientPowerOffResponse](f.status)
		},
		BeginStart: func(_ context.Context, _, name string, _ *armcompute.VirtualMachinesClientBeginStartOptions) (azfake.PollerResponder[armcompute.VirtualMachinesClientStartResponse], azfake.ErrorResponder) {
			f.note("start", name, "")
			return accepted[armcompute.VirtualMachinesClientStartResponse](f.status)
		},
	}
}

func (f *fakes) instances() fake.VirtualMachineScaleSetVMsServer {
	vms := client(f.sdk, armcompute.NewVirtualMachineScaleSetVMsClient)
	return fake.VirtualMachineScaleSetVMsServer{
		Get: func(ctx context.Context, group, set, number string, options *armcompute.VirtualMachineScaleSetVMsClientGetOptions) (azfake.Responder[armcompute.VirtualMachineScaleSetVMsClientGetResponse], azfake.ErrorResponder) {
			return relay(vms.Get(ctx, group, set, number, options))
		},
		BeginAttachDetachDataDisks: func(_ context.Context, _, _, number string, request armcompute.AttachDetachDataDisksRequest, _ *armcompute.VirtualMachineScaleSetVMsClientBeginAttachDetachDataDisksOptions) (azfake.PollerResponder[armcompute.VirtualMachineScaleSetVMsClientAttachDetachDataDisksResponse], azfake.ErrorResponder) {
			f.note("detach", number, detached(request))
			return accepted[armcompute.VirtualMachineScaleSetVMsClientAttachDetachDataDisksResponse](f.status)
		},
		BeginPowerOff: func(_ context.Context, _, _, number string, options *armcompute.VirtualMachineScaleSetVMsClientBeginPowerOffOptions) (azfake.PollerResponder[armcompute.VirtualMachineScaleSetVMsClientPowerOffResponse], azfake.ErrorResponder) {
			f.note("power off", number, options != nil && *options.SkipShutdown)
			return accepted[armcompute.VirtualMachineScaleSetVMsClientPowerOffResponse](f.status)
		},
		BeginStart: func(_ context.Context, _, _, number string, _ *armcompute.VirtualMachineScaleSetVMsClientBeginStartOptions) (azfake.PollerResponder[armcompute.VirtualMachineScaleSetVMsClientStartResponse], azfake.ErrorResponder) {
			f.note("start", number, "")
			return accepted[armcompute.VirtualMachineScaleSetVMsClientStartResponse](f.status)
		},
	}
}

func (f *fakes) disks() fake.DisksServer {
	disks := client(f.sdk, armcompute.NewDisksClient)
	return fake.DisksServer{
		Get: func(ctx context.Context, group, name string, options *armcompute.DisksClientGetOptions) (azfake.Responder[armcompute.DisksClientGetResponse], azfake.ErrorResponder) {
			return relay(disks.Get(ctx, group, name, options))
		},
	}
}

// Azure ignores the case of a path, and its fakes do not.
var specifiedCase = strings.NewReplacer("/resourcegroups", "/resourceGroups", "/microsoft.compute", "/Microsoft.Compute",
	"/virtualmachinescalesets", "/virtualMachineScaleSets", "/virtualmachines", "/virtualMachines")

func (f *fakes) RoundTrip(request *http.Request) (*http.Response, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	front, link := f.front.Config().Transport, specifiedCase.Replace(request.URL.Path)
	server, method := "VirtualMachines", "Get"
	switch {
	case strings.Contains(link, "/operations/"):
		// The fakes poll in a way of their own, which is not Azure's.
		return front.RoundTrip(request)
	case strings.Contains(link, "/disks/"):
		server = "Disks"
	case strings.Contains(link, "/virtualMachineScaleSets/"):
		server = "VirtualMachineScaleSetVMs"
	}
	if request.Method == http.MethodPost {
		action := path.Base(link)
		method = "Begin" + strings.ToUpper(action[:1]) + action[1:]
	}
	copied := request.Clone(context.WithValue(request.Context(), runtime.CtxAPINameKey{}, server+"Client."+method))
	if copied.URL.Path = link; request.Method == http.MethodGet {
		return f.factory.Do(copied)
	}
	response, err := front.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if f.status = response.StatusCode; request.GetBody != nil {
		copied.Body = must(request.GetBody())
	}
	checked, err := f.factory.Do(copied)
	if err != nil {
		return nil, errors.Join(err, response.Body.Close())
	}
	return response, checked.Body.Close()
}

func TestTheSDKsFakesBetweenTheProviderAndTheFront(t *testing.T) {
	for name, start := range map[string]func(*cloud.Model) (*azurefront.Front, error){"scale set": azurefront.Start, "single VMs": azurefront.StartSingle} {
		t.Run(name, func(t *testing.T) {
			ctx, f := t.Context(), &fakes{sdk: newSDK(t, start)}
			f.front.SetQuirks(azurefront.Quirks{})
			f.factory = fake.NewServerFactoryTransport(&fake.ServerFactory{
				VirtualMachinesServer: f.singleVMs(), VirtualMachineScaleSetVMsServer: f.instances(), DisksServer: f.disks(),
			})
			config := f.front.Config()
			config.Transport = f
			provider := azure.New(config)
			through, direct := must(provider.Connect(ctx, func() {})), must(f.front.Provider().Connect(ctx, func() {}))
			machine, disk := must(provider.ParseProviderID(f.front.ProviderID(f.machine))), must(provider.ParseVolumeHandle(f.front.VolumeHandle(f.disk)))
			read := func() providers.Detach {
				query := providers.Query{Machines: []providers.MachineID{machine}, Disks: []providers.DiskID{disk}, Operations: true, MachineDisks: true, Power: true}
				got := must(through.Read(ctx, query))
				if diff := cmp.Diff(must(direct.Read(ctx, query)), got); diff != "" {
					t.Errorf("the fakes' replies read otherwise than the front's:\n%s", diff)
				}
				return providers.Detach{Machine: got.Machines[machine], Disk: got.Disks[disk]}
			}

			power := through.(providers.PowerController)
			f.want(power.PowerOff(ctx, providers.Power{Machine: read().Machine}), cloud.Stopped, 1)
			f.want(through.Detach(ctx, read()), cloud.Stopped, 0)
			f.want(power.PowerOn(ctx, providers.Power{Machine: read().Machine}), cloud.Running, 0)
			place := path.Base(string(machine))
			if want := []string{"power off " + place + " true", "detach " + place + " " + f.disk.Name, "start " + place + " "}; !slices.Equal(f.writes, want) {
				t.Errorf("the fakes got %q, want %q", f.writes, want)
			}
		})
	}
}
