package azurefront_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
)

// These tests hold the front to what Azure itself replied in two projects' recordings:
//
//	kubernetes-sigs/cloud-provider-azure, pkg/azclient/*/testdata/AZURECLOUD.yaml
//	Azure/azure-cli, test_vm_disk_attach_detach_api.yaml
//
// Neither has a stopped VM, a power operation or an attached disk's own record.

func compute(group string) string {
	return "/subscriptions/" + azurefront.Subscription + "/resourceGroups/" + group + "/providers/Microsoft.Compute/"
}

// ask returns a reply, and its JSON as lines such as "error.code=NotFound". An index is left out.
func (s *sdk) ask(method, link, body string) (*http.Response, []string) {
	s.Helper()
	target := must(must(url.Parse(s.options.Cloud.Services["resourceManager"].Endpoint)).Parse(link))
	if !target.Query().Has("api-version") {
		target.RawQuery += "&api-version=2025-04-01"
	}
	request := must(http.NewRequestWithContext(s.Context(), method, target.String(), strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+azurefront.AccessToken)
	response := must(s.Do(request))
	var document any
	if err := json.Unmarshal(s.body, &document); err != nil {
		s.Fatalf("%s: %v", link, err)
	}
	return response, flatten("", document)
}

func flatten(at string, value any) (lines []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, each := range value {
			lines = append(lines, flatten(strings.TrimPrefix(at+"."+key, "."), each)...)
		}
	case []any:
		if len(value) == 0 {
			return []string{at + "=[]"}
		}
		for _, each := range value {
			lines = append(lines, flatten(at, each)...)
		}
	default:
		return []string{fmt.Sprint(at, "=", value)}
	}
	return lines
}

// wantReply wants a line that begins with each fact, and none that begins with a fact after "!".
func (s *sdk) wantReply(method, link, body string, status int, facts ...string) *http.Response {
	s.Helper()
	response, lines := s.ask(method, link, body)
	if response.StatusCode != status {
		s.Errorf("%s gives %d, and Azure gave %d", link, response.StatusCode, status)
	}
	for _, fact := range facts {
		start, absent := strings.CutPrefix(fact, "!")
		if slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, start) }) == absent {
			s.Errorf("%s does not bear out %s:\n%s", link, fact, s.body)
		}
	}
	return response
}

var ofEveryVM = []string{
	"location=eastus2", "properties.provisioningState=Succeeded", "properties.vmId=", "properties.timeCreated=2", "properties.osProfile.computerName=",
	"properties.storageProfile.osDisk.managedDisk.id=/subscriptions/", "!properties.instanceView",
}

func TestRecordedRepliesOfAScaleSet(t *testing.T) {
	s := newSDK(t, azurefront.Start)
	set, number := "virtualMachineScaleSets/"+azurefront.ScaleSet, path.Base(s.front.ProviderID(s.machine))
	instance := compute(group) + set + "/virtualMachines/" + number
	s.wantReply("GET", instance, "", 200, append(ofEveryVM, "id="+instance, "name="+azurefront.ScaleSet+"_"+number)...)
	s.wantReply("GET", instance+"?$expand=instanceView", "", 200,
		"properties.instanceView.statuses.code=ProvisioningState/succeeded", "properties.instanceView.statuses.time=2",
		"properties.instanceView.statuses.code=PowerState/running", "properties.instanceView.vmAgent.statuses.code=ProvisioningState/succeeded")
	s.wantReply("GET", instance+"x", "", 400, "error.code=InvalidParameter")
	s.wantReply("GET", path.Dir(instance), "", 200, "value.id="+instance, "!value.properties.instanceView", "!nextLink")
	s.wantReply("GET", compute(group)+"virtualMachineScaleSets", "", 200, "value.properties.orchestrationMode=Uniform")
	s.wantReply("GET", compute(group)+"virtualMachines?$expand=instanceView", "", 200, "value=[]")
	for _, list := range []string{"disks", "virtualMachines", "virtualMachineScaleSets", set + "/virtualMachines"} {
		s.wantReply("GET", compute("missing")+list, "", 404, "error.code=ResourceGroupNotFound")
	}
}

func TestRecordedRepliesOfAVMAndADisk(t *testing.T) {
	s := newSDK(t, azurefront.StartSingle)
	vm, free := compute(group)+"virtualMachines/"+s.machine.Name, s.model.AddDisk(cloud.Disk{})
	s.wantReply("GET", vm, "", 200, append(ofEveryVM, "id="+vm, "name="+s.machine.Name)...)
	s.wantReply("GET", vm+"x", "", 404, "error.code=ResourceNotFound")
	s.wantReply("GET", s.front.VolumeHandle(free), "", 200, "name="+free.Name, "properties.diskState=Unattached", "!managedBy", "!properties.maxShares")
	s.wantReply("GET", s.front.VolumeHandle(free)+"x", "", 404, "error.code=ResourceNotFound")

	detach := s.wantReply("POST", vm+"/attachDetachDataDisks", string(must(s.detachRequest().MarshalJSON())), 200,
		"osDisk.managedDisk.id=", "dataDisks.name="+s.disk.Name, "dataDisks.toBeDetached=true")
	operation := must(url.Parse(detach.Header.Get("Azure-AsyncOperation")))
	if !strings.Contains(operation.Path, "/providers/Microsoft.Compute/locations/eastus2/operations/") || !operation.Query().Has("s") || detach.Header.Get("Location") != "" {
		t.Errorf("Azure gave a signed link to an operation, and no Location: %v", detach.Header)
	}
	s.wantReply("GET", operation.String(), "", 200, "status=Succeeded", "startTime=2", "name="+path.Base(operation.Path))
	s.wantReply("GET", vm, "", 200, "properties.provisioningState=Succeeded", "properties.storageProfile.dataDisks=[]")
}
