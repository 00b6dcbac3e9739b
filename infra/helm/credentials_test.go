package helm_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/unmoor/unmoor/internal/app/natsbus/bustest"
	"github.com/unmoor/unmoor/internal/app/settings"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/fronts/linodefront"
	"github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
)

// TestCredentials has the drivers' Secrets as their manuals make them, and
// runs the doctor in the pod.
func TestCredentials(t *testing.T) {
	t.Parallel()
	r := newRelease(t)
	r.AddCloud(lab.Serve(awsfront.Start))
	r.addSecret("aws-secret", map[string]string{"key_id": awsfront.AccessKeyID, "access_key": awsfront.SecretAccessKey})
	r.AddCloud(lab.Serve(azurefront.Start))
	r.addSecret("azure-cloud-provider", map[string]string{"cloud-config": azurefront.DriverConfig()})
	r.AddCloud(lab.Serve(gcpfront.Start))
	r.addSecret("cloud-sa", map[string]string{"cloud-sa.json": r.googleKey()})
	r.AddCloud(lab.Serve(hetznerfront.Start))
	r.addSecret("hcloud", map[string]string{"token": hetznerfront.Token})
	r.AddCloud(lab.Serve(linodefront.Start))
	r.addSecret("linode", map[string]string{"token": linodefront.Token})
	keystone := r.AddCloud(lab.Serve(openstackfront.Start)).Front.(*openstackfront.Front)
	r.addSecret("cloud-config", map[string]string{"cloud.conf": keystone.DriverConfig()})
	vCenter := r.AddCloud(lab.Serve(vspherefront.Start)).Front.(*vspherefront.Front)
	r.addSecret("vsphere-config-secret", map[string]string{"csi-vsphere.conf": r.vSphereConfig(vCenter)})
	for _, cloud := range r.Clouds() {
		node := cloud.AddNode(cloud.Name)
		cloud.AddStatefulSet(cloud.Name, node).WaitRunningOn(node)
	}
	chat := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(chat.Close)
	r.addSecret("chat", map[string]string{"url": chat.URL})

	r.install(hetzner, "replicas=1,linode.enabled=true,vsphere.enabled=true,vsphere.controlPlane=false,gcp.enabled=true,gcp.secret=cloud-sa",
		"azure.enabled=true,azure.secret=azure-cloud-provider,openstack.enabled=true",
		"aws.enabled=true,aws.secret=aws-secret,aws.region="+awsfront.Region, r.startNATSWithNKey(),
		`noPlaceholder=true,clusterTags.kubernetes\.io/cluster/prod=owned,clusterTags.team=a b,webhook.secret=chat,webhook.prefix=prod`)
	pod := r.waitForPods("run", 1)[0]

	doctor := r.Launch(r.command(pod, "doctor", "-o", "json")).Finish()
	var checkup struct{ Checks []report.Check }
	if err := json.Unmarshal([]byte(doctor.Stdout()), &checkup); err != nil || doctor.ExitCode() != 0 {
		t.Fatalf("the doctor is not content:\n%s%s", doctor.Stdout(), doctor.Stderr())
	}
	for _, cloud := range r.Clouds() {
		if !slices.ContainsFunc(checkup.Checks, func(c report.Check) bool { return strings.HasPrefix(c.Name, cloud.Name) && c.Health == report.Healthy }) {
			t.Errorf("%s was not reached:\n%s", cloud.Name, doctor.Stdout())
		}
	}

	// Unlike a wrong flag, a wrong variable would be ignored.
	help := r.Launch(r.command(pod, "run", "--help")).Finish().Stdout()
	known := map[string]bool{}
	for word := range strings.FieldsSeq(help) {
		known[settings.Variable(strings.TrimPrefix(word, "--"))] = true
	}
	for _, variable := range pod.Spec.Containers[0].Env {
		if strings.HasPrefix(variable.Name, "UNMOOR_") && !known[variable.Name] {
			t.Errorf("%s is no setting of unmoor run", variable.Name)
		}
	}
	r.start(pod).Kill()
	r.uninstall()
}

func (r release) googleKey() string {
	for _, variable := range r.Env() {
		if file, is := strings.CutPrefix(variable, "GOOGLE_APPLICATION_CREDENTIALS="); is {
			key, err := os.ReadFile(file)
			r.Must(err)
			return string(key)
		}
	}
	return ""
}

func (r release) vSphereConfig(front *vspherefront.Front) string {
	config := front.Config()
	address, err := url.Parse(config.URL)
	r.Must(err)
	return fmt.Sprintf("[VirtualCenter %q]\nport = %q\nuser = %q\npassword = %q\nca-file = %q\n",
		address.Hostname(), address.Port(), config.Username, config.Password, config.CAFile)
}

// startNATSWithNKey returns the values that lead to it.
func (r release) startNATSWithNKey() string {
	user, err := nkeys.CreateUser()
	r.Must(err)
	public, err := user.PublicKey()
	r.Must(err)
	seed, err := user.Seed()
	r.Must(err)
	r.addSecret("nats", map[string]string{"seed": string(seed)})
	nats := bustest.Start(r.t, func(options *server.Options) { options.Nkeys = []*server.NkeyUser{{Nkey: public}} })
	return "nats.credentials.nkey.secret=nats,nats.credentials.nkey.key=seed,nats.url=" + nats.ClientURL()
}
