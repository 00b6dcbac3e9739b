package operator

import (
	"strings"
	"testing"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
	"github.com/unmoor/unmoor/test/scenarios"
)

func TestDoctorOnOpenStack(t *testing.T) {
	t.Parallel()
	c := lab.Start(t)
	openstack := c.AddCloud(lab.Serve(openstackfront.Start))
	scenarios.NewWorld(t, openstack).RunDB()
	doctor(t, c, nil, nil).says("openstack credentials", report.Healthy, "2 running machines and 1 disk").says("openstack detach", report.Healthy, "would allow")

	openstack.Front.(*openstackfront.Front).SetReadOnly(true)
	doctor(t, c, nil, nil, "openstack detach").says("openstack detach", report.Broken, "docs/clouds/openstack.md")

	wrong := doctor(t, c, []string{"OS_PASSWORD=hunter2"}, nil, "openstack credentials").says("openstack credentials", report.Broken, "Keystone rejects the login")
	if strings.Contains(wrong.output, "hunter2") {
		t.Errorf("the secret is printed:\n%s", wrong.output)
	}
	openstack.Model.SetWrongAccount(true)
	doctor(t, c, nil, nil, "openstack credentials").says("openstack credentials", report.Broken, "OS_CLOUD")

	if sent := len(openstack.Detaches()) + len(openstack.PowerOffs()); sent > 0 {
		t.Errorf("the doctor began %d operations", sent)
	}
}
