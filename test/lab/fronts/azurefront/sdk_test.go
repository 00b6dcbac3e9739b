package azurefront_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v9"
	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
)

// The provider does not use Azure's generated client, so these tests hold its
// front against that client: the same routes, bodies, paging and polling.

type sdk struct {
	*testing.T
	model   *cloud.Model
	front   *azurefront.Front
	options *arm.ClientOptions
	// body is the last reply.
	body    []byte
	machine cloud.Machine
	disk    cloud.Disk
}

func newSDK(t *testing.T, start func(*cloud.Model) (*azurefront.Front, error)) *sdk {
	s := &sdk{T: t, model: cloud.New(0)}
	s.front = must(start(s.model))
	t.Cleanup(s.front.Close)
	s.options = &arm.ClientOptions{ClientOptions: policy.ClientOptions{Cloud: s.front.Config().Cloud, Transport: s}}
	s.machine = s.model.AddMachine(cloud.Machine{Tags: map[string]string{"pool": "a"}})
	s.disk = s.model.AddDisk(cloud.Disk{Holders: []int64{s.machine.Num}, Shareable: true, MadeByDriver: true})
	s.model.AddDisk(cloud.Disk{Holders: []int64{s.machine.Num}, BootOf: s.machine.Num})
	s.front.SetQuirks(azurefront.Quirks{CanHibernate: true})
	return s
}

func (s *sdk) Do(request *http.Request) (*http.Response, error) {
	response, err := s.front.Config().Transport.RoundTrip(request)
	if err == nil {
		s.body, err = io.ReadAll(response.Body)
		response.Body = io.NopCloser(strings.NewReader(string(s.body)))
	}
	return response, err
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func client[C any](s *sdk, build func(string, azcore.TokenCredential, *arm.ClientOptions) (C, error)) C {
	return must(build(azurefront.Subscription, s.front.Config().Credential, s.options))
}

// sameInstant gives each spelling of a time one form.
func sameInstant(word string) []byte {
	if moment, err := time.Parse(time.RFC3339Nano, word); err == nil {
		word = moment.UTC().String()
	}
	return []byte(word)
}

// lossless fails if the last reply had a field that the SDK's model lacks.
func (s *sdk) lossless(decoded json.Marshaler) {
	s.Helper()
	var sent, kept any
	if err := errors.Join(json.Unmarshal(s.body, &sent), json.Unmarshal(must(decoded.MarshalJSON()), &kept)); err != nil {
		s.Fatal(err)
	}
	if diff := cmp.Diff(sent, kept, cmp.Transformer("times", sameInstant)); diff != "" {
		s.Errorf("the SDK reads a %T otherwise than it was sent:\n%s", decoded, diff)
	}
}

func (s *sdk) detachRequest() armcompute.AttachDetachDataDisksRequest {
	return armcompute.AttachDetachDataDisksRequest{DataDisksToDetach: []*armcompute.DataDisksToDetach{{DiskID: new(s.front.VolumeHandle(s.disk))}}}
}

func finish[T any](s *sdk, poller *runtime.Poller[T]) error {
	_, err := poller.PollUntilDone(s.Context(), &runtime.PollUntilDoneOptions{Frequency: time.Second})
	return err
}

func (s *sdk) want(err error, power cloud.Power, holders int) {
	s.Helper()
	machine, _ := s.model.Machine(s.machine.Num)
	if disk, _ := s.model.Disk(s.disk.Num); err != nil || machine.Power != power || len(disk.Holders) != holders {
		s.Errorf("the machine is %s and the disk on %v, with the error %v", machine.Power, disk.Holders, err)
	}
}

func (s *sdk) wantCode(err error, status int, code string) {
	s.Helper()
	if reply, ok := errors.AsType[*azcore.ResponseError](err); !ok || reply.StatusCode != status || reply.ErrorCode != code {
		s.Errorf("the error is %v, want %d %s", err, status, code)
	}
}

const group = azurefront.Group

func TestTheSDKOnSingleVMs(t *testing.T) {
	s := newSDK(t, azurefront.StartSingle)
	ctx, vms, name := t.Context(), client(s, armcompute.NewVirtualMachinesClient), s.machine.Name
	s.lossless(must(vms.Get(ctx, group, name, &armcompute.VirtualMachinesClientGetOptions{Expand: new(armcompute.InstanceViewTypesInstanceView)})))
	s.lossless(must(vms.NewListPager(group, nil).NextPage(ctx)))
	s.lossless(must(vms.NewListAllPager(&armcompute.VirtualMachinesClientListAllOptions{StatusOnly: new("true")}).NextPage(ctx)))
	_, err := vms.Get(ctx, group, "nobody", nil)
	s.wantCode(err, http.StatusNotFound, "ResourceNotFound")

	s.want(finish(s, must(vms.BeginPowerOff(ctx, group, name, &armcompute.VirtualMachinesClientBeginPowerOffOptions{SkipShutdown: new(true)}))), cloud.Stopped, 1)
	s.model.SetBehaviour(cloud.Behaviour{DetachFailsLate: true})
	s.wantCode(finish(s, must(vms.BeginAttachDetachDataDisks(ctx, group, name, s.detachRequest(), nil))), http.StatusOK, "InternalDiskManagementError")
	s.model.SetBehaviour(cloud.Behaviour{})
	s.want(finish(s, must(vms.BeginAttachDetachDataDisks(ctx, group, name, s.detachRequest(), nil))), cloud.Stopped, 0)
	s.want(finish(s, must(vms.BeginStart(ctx, group, name, nil))), cloud.Running, 0)
}

func TestTheSDKOnAScaleSet(t *testing.T) {
	const set = azurefront.ScaleSet
	s := newSDK(t, azurefront.Start)
	ctx, vms, number := t.Context(), client(s, armcompute.NewVirtualMachineScaleSetVMsClient), path.Base(s.front.ProviderID(s.machine))
	s.lossless(must(vms.Get(ctx, group, set, number, &armcompute.VirtualMachineScaleSetVMsClientGetOptions{Expand: new(armcompute.InstanceViewTypesInstanceView)})))
	s.lossless(must(vms.NewListPager(group, set, &armcompute.VirtualMachineScaleSetVMsClientListOptions{Expand: new("instanceView")}).NextPage(ctx)))
	s.lossless(must(client(s, armcompute.NewVirtualMachineScaleSetsClient).NewListPager(group, nil).NextPage(ctx)))

	s.want(finish(s, must(vms.BeginPowerOff(ctx, group, set, number, &armcompute.VirtualMachineScaleSetVMsClientBeginPowerOffOptions{SkipShutdown: new(true)}))), cloud.Stopped, 1)
	s.want(finish(s, must(vms.BeginAttachDetachDataDisks(ctx, group, set, number, s.detachRequest(), nil))), cloud.Stopped, 0)
	s.want(finish(s, must(vms.BeginStart(ctx, group, set, number, nil))), cloud.Running, 0)
}

func TestTheSDKOnDisks(t *testing.T) {
	s := newSDK(t, azurefront.Start)
	disks := client(s, armcompute.NewDisksClient)
	s.lossless(must(disks.Get(t.Context(), group, s.disk.Name, nil)))
	for range 2 * azurefront.PageSize {
		s.model.AddDisk(cloud.Disk{})
	}
	listed := 0
	for pages := disks.NewListByResourceGroupPager(group, nil); pages.More(); {
		page := must(pages.NextPage(t.Context()))
		s.lossless(page)
		listed += len(page.Value)
	}
	if want := len(s.model.Disks()); listed != want {
		t.Errorf("%d disks are listed, want %d", listed, want)
	}
}
