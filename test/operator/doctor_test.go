// Package operator tests what tells an operator that a cluster is protected:
// the doctor and the webhook.
package operator

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/unmoor/unmoor/internal/app/natsbus/bustest"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/fronts/linodefront"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
	"github.com/unmoor/unmoor/test/lab/kubelet"
	"github.com/unmoor/unmoor/test/scenarios"
)

type visit struct {
	t      *testing.T
	checks map[string]report.Check
	output string
}

// doctor fails the test unless exactly the named checks fail, each with a fix.
func doctor(t *testing.T, c *lab.Cluster, env, flags []string, broken ...string) visit {
	t.Helper()
	cmd := c.Command(append([]string{"doctor", "-o", "json"}, flags...)...)
	cmd.Env = append(cmd.Env, env...)
	writes := len(c.Writes())
	child := c.Launch(cmd).Finish()
	v := visit{t: t, checks: map[string]report.Check{}, output: child.Stdout() + child.Stderr()}
	var result struct{ Checks []report.Check }
	if err := json.Unmarshal([]byte(child.Stdout()), &result); err != nil {
		t.Fatalf("%v\n%s", err, v.output)
	}
	var failed []string
	for _, check := range result.Checks {
		if v.checks[check.Name] = check; check.Health == report.Broken {
			failed = append(failed, check.Name)
		}
		if check.Health != report.Healthy && check.Fix == "" {
			t.Errorf("%s names no fix", check.Name)
		}
	}
	if strings.Join(failed, ",") != strings.Join(broken, ",") || child.ExitCode() != min(len(broken), 1) {
		t.Fatalf("exit code %d with %q failing, want %q:\n%s", child.ExitCode(), failed, broken, v.output)
	}
	if wrote := c.Writes()[writes:]; len(wrote) > 0 {
		t.Errorf("the doctor wrote %v", wrote)
	}
	return v
}

func (v visit) says(name string, health report.Health, words string) visit {
	v.t.Helper()
	if check := v.checks[name]; check.Health != health || !strings.Contains(check.Detail+check.Fix, words) {
		v.t.Errorf("%s is %+v, want %s with %q", name, check, health, words)
	}
	return v
}

func TestDoctor(t *testing.T) {
	t.Parallel()
	c := lab.Start(t)
	doctor(t, c, nil, nil).says("clouds", report.Doubtful, "csi.hetzner.cloud")

	aws, hetzner := c.AddCloud(lab.Serve(awsfront.Start)), c.AddCloud(lab.Serve(hetznerfront.Start))
	c.AddCloud(lab.Serve(gcpfront.Start))
	c.AddCloud(lab.Serve(linodefront.Start))
	c.AddCloud(lab.Serve(vspherefront.Start))
	for _, each := range c.Clouds() {
		scenarios.NewWorld(t, each).RunDB()
	}
	healthy := doctor(t, c, nil, nil).says("hetzner detach", report.Doubtful, "cannot tell")
	for _, each := range c.Clouds() {
		healthy.says(each.Name+" credentials", report.Healthy, "2 running machines and 1 disk")
		if each != hetzner {
			healthy.says(each.Name+" detach", report.Healthy, "would allow")
		}
		if detaches := each.Detaches(); len(detaches) > 0 {
			t.Errorf("the doctor detached %v", detaches)
		}
	}
	t.Log(c.Run("doctor").Stdout())

	ec2, fencing := aws.Front.(*awsfront.Front), []string{"--fence-after=30s"}
	doctor(t, c, nil, fencing).says("aws fencing", report.Healthy, "stopped and started").says("hetzner fencing", report.Doubtful, "cannot tell")
	ec2.SetQuirks(awsfront.Quirks{Denied: []string{"StopInstances"}})
	doctor(t, c, nil, nil)
	doctor(t, c, nil, fencing, "aws fencing").says("aws fencing", report.Broken, "docs/clouds/aws.md")

	ec2.SetQuirks(awsfront.Quirks{Denied: []string{"DetachVolume"}})
	doctor(t, c, nil, nil, "aws detach").says("aws detach", report.Broken, "docs/clouds/aws.md")
	doctor(t, c, nil, []string{"--dry-run"}).says("aws detach", report.Doubtful, "Grant")
	ec2.SetQuirks(awsfront.Quirks{})

	hetzner.Model.SetWrongAccount(true)
	doctor(t, c, nil, nil, "hetzner credentials").says("hetzner credentials", report.Broken, "HCLOUD_TOKEN")
	hetzner.Model.SetWrongAccount(false)

	nobody := []string{"--kubeconfig", c.Kubeconfig(c.Plane.UserConfig("nobody"))}
	doctor(t, c, nil, nobody, "rights to read", "rights to repair", "clouds, ids and pause").
		says("rights to repair", report.Broken, "patch pods/status").says("rights to watch", report.Doubtful, "watch nodes")

	nats := bustest.Start(t, func(o *server.Options) { o.Authorization = "right-token" })
	url := "NATS_URL=" + nats.ClientURL()
	doctor(t, c, []string{url, "NATS_TOKEN=right-token"}, nil).says("NATS", report.Healthy, "JetStream")
	if v := doctor(t, c, []string{url, "NATS_TOKEN=wrong-token"}, nil, "NATS").says("NATS", report.Broken, "NATS_TOKEN"); strings.Contains(v.output, "wrong-token") {
		t.Errorf("the token is printed:\n%s", v.output)
	}

	c.Run("pause", "--reason", "moving house")
	hetzner.AddNode("odd", func(config *kubelet.Config) { config.ProviderID += "-typo" })
	doctor(t, c, nil, nil, "ids", "pause").says("ids", report.Broken, "odd").says("pause", report.Broken, "moving house")
}
