package operator

import (
	"strings"
	"testing"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
	"github.com/unmoor/unmoor/test/scenarios"
)

func TestDoctorOnAzure(t *testing.T) {
	t.Parallel()
	c := lab.Start(t)
	azure := c.AddCloud(lab.Serve(azurefront.Start))
	scenarios.NewWorld(t, azure).RunDB()
	fencing := []string{"--fence-after=30s"}
	doctor(t, c, nil, fencing).says("azure credentials", report.Healthy, "2 running machines and 1 disk").
		says("azure detach", report.Healthy, "would allow").says("azure fencing", report.Healthy, "stopped and started")

	deny := func(action string) {
		azure.Front.(*azurefront.Front).SetQuirks(azurefront.Quirks{NotActions: []string{"Microsoft.Compute/*/" + action}})
	}
	deny("powerOff/action")
	doctor(t, c, nil, nil)
	doctor(t, c, nil, fencing, "azure fencing").says("azure fencing", report.Broken, "virtualMachines/powerOff/action")
	deny("attachDetachDataDisks/action")
	doctor(t, c, nil, nil, "azure detach").says("azure detach", report.Broken, "docs/clouds/azure.md")

	wrong := doctor(t, c, []string{"AZURE_CLIENT_SECRET=hunter2"}, nil, "azure credentials").says("azure credentials", report.Broken, "AADSTS7000215")
	if strings.Contains(wrong.output, "hunter2") {
		t.Errorf("the secret is printed:\n%s", wrong.output)
	}
	azure.Model.SetWrongAccount(true)
	doctor(t, c, nil, nil, "azure credentials").says("azure credentials", report.Broken, "AZURE_CREDENTIAL_FILE")

	for _, call := range azure.Model.Calls() {
		if call.Write {
			t.Errorf("the doctor sent %+v", call)
		}
	}
}
