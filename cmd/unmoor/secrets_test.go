package main_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/unmoor/unmoor/internal/app/natsbus/bustest"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/test/lab/fronts/azurefront"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/fronts/linodefront"
	"github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
)

// People put a secret where the path of its file belongs. The system finds no
// such file for the first of these, and finds the name too long for the second.
const marker = "hunter2"

var secrets = []string{marker, "-----BEGIN KEY-----\n\"user\": " + strings.Repeat(marker, 60) + "\n-----END KEY-----\n"}

// fileSetting is a variable that names a file, and the others that make unmoor read it.
type fileSetting struct {
	name   string
	others []string
}

// fileSettings has a list for each reader. A reader stops at its first bad file, so each run takes one of each list.
func fileSettings(cloudAWS, nats string) [][]fileSetting {
	noKeys := []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}
	url := "NATS_URL=" + nats
	return [][]fileSetting{
		{
			{"AWS_CA_BUNDLE", nil},
			{"AWS_WEB_IDENTITY_TOKEN_FILE", append([]string{"AWS_ROLE_ARN=arn:aws:iam::123456789012:role/unmoor"}, noKeys...)},
			{"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", append([]string{"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + cloudAWS}, noKeys...)},
			{"AWS_CONFIG_FILE", append([]string{"AWS_PROFILE=prod"}, noKeys...)},
			{"AWS_SHARED_CREDENTIALS_FILE", noKeys},
		},
		{{"AZURE_CREDENTIAL_FILE", nil}, {"AZURE_FEDERATED_TOKEN_FILE", nil}, {"AZURE_CLIENT_CERTIFICATE_PATH", []string{"AZURE_CLIENT_SECRET="}}},
		{{"GOOGLE_APPLICATION_CREDENTIALS", nil}},
		{{"HCLOUD_TOKEN_FILE", []string{"HCLOUD_TOKEN="}}},
		{{"LINODE_API_TOKEN_FILE", []string{"LINODE_TOKEN="}}, {"LINODE_CA", nil}},
		{
			{"OPENSTACK_CLOUD_CONFIG", []string{"OS_AUTH_URL="}}, {"OS_CLIENT_CONFIG_FILE", []string{"OS_CLOUD=prod"}}, {"OS_CACERT", nil},
			{"OS_CERT", nil}, {"OS_KEY", []string{"OS_CERT=" + os.DevNull}},
		},
		{{"VSPHERE_CSI_CONFIG", []string{"GOVC_URL="}}, {"GOVC_TLS_CA_CERTS", nil}, {"GOVC_TLS_KNOWN_HOSTS", nil}},
		{
			{"NATS_CREDS", []string{url}}, {"NATS_NKEY", []string{url}}, {"NATS_CA", []string{url}},
			{"NATS_CERT", []string{url, "NATS_KEY=" + os.DevNull}}, {"NATS_KEY", []string{url, "NATS_CERT=" + os.DevNull}},
		},
	}
}

func wantNoSecret(t *testing.T, where, output string) {
	t.Helper()
	for line := range strings.Lines(output) {
		if strings.Contains(line, marker) {
			t.Errorf("%s has the secret: %.400s", where, line)
		}
	}
}

// chat is a webhook that keeps what it is sent.
type chat struct {
	mu       sync.Mutex
	messages []string
}

func (c *chat) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.messages = append(c.messages, string(body))
}

func (c *chat) take() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := strings.Join(c.messages, "\n")
	c.messages = nil
	return all
}

func TestNoSettingThatNamesAFileIsEchoed(t *testing.T) {
	c := lab.Start(t)
	aws := c.AddCloud(lab.Serve(awsfront.Start)).Front.(*awsfront.Front)
	for _, vendor := range []lab.Vendor{
		lab.Serve(azurefront.Start), lab.Serve(gcpfront.Start), lab.Serve(hetznerfront.Start), lab.Serve(linodefront.Start),
		lab.Serve(openstackfront.Start), lab.Serve(vspherefront.Start),
	} {
		c.AddCloud(vendor)
	}
	for _, cloud := range c.Clouds() {
		node := cloud.AddNode(cloud.Name)
		cloud.AddStatefulSet(cloud.Name, node).WaitRunningOn(node)
	}
	messages := &chat{}
	webhook := httptest.NewServer(messages)
	t.Cleanup(webhook.Close)
	lists, rounds := fileSettings(aws.URL(), bustest.Start(t).ClientURL()), 0
	for _, list := range lists {
		rounds = max(rounds, len(list))
	}

	for round := range rounds {
		for _, secret := range secrets {
			env, names := []string{"UNMOOR_LOG_LEVEL=debug", "UNMOOR_WEBHOOK_URL=" + webhook.URL}, []string{}
			for _, list := range lists {
				setting := list[round%len(list)]
				env, names = append(append(env, setting.others...), setting.name+"="+secret), append(names, setting.name)
			}
			var all string
			// A dry run sends its findings whether or not an earlier run has.
			for _, args := range [][]string{{"doctor", "-o", "json"}, {"snapshot"}, {"sweep", "--dry-run", "-o", "json"}} {
				cmd := c.Command(args...)
				cmd.Env = append(cmd.Env, env...)
				child := c.Launch(cmd).Finish()
				if child.Stdout() == "" {
					t.Errorf("%s printed nothing with %v:\n%s", args[0], names, child.Stderr())
				}
				wantNoSecret(t, args[0], child.Stdout()+child.Stderr())
				all += child.Stdout() + child.Stderr()
			}
			sent := messages.take()
			if wantNoSecret(t, "the webhook", sent); sent == "" {
				t.Errorf("the webhook got nothing with %v", names)
			}
			for _, name := range names {
				// The AWS SDK passes over these two where they are missing.
				if !strings.Contains(all, name) && name != "AWS_CONFIG_FILE" && name != "AWS_SHARED_CREDENTIALS_FILE" {
					t.Errorf("no message names %s", name)
				}
			}
		}
	}
}

func TestNoPathOfAKubeconfigIsEchoed(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	kubeconfig := func(cluster, user string) string {
		path := filepath.Join(t.TempDir(), "config")
		must(t, os.WriteFile(path, fmt.Appendf(nil, `{kind: Config, apiVersion: v1, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}],
			clusters: [{name: c, cluster: {server: %q, %s}}], users: [{name: u, user: {%s}}]}`, server.URL, cluster, user), 0o600))
		return "KUBECONFIG=" + path
	}
	for _, secret := range secrets {
		for setting, variable := range map[string]string{
			"KUBECONFIG":            "KUBECONFIG=" + secret,
			"--kubeconfig":          "UNMOOR_KUBECONFIG=" + secret,
			"certificate-authority": kubeconfig(fmt.Sprintf("certificate-authority: %q", secret), "token: t"),
			"client-key":            kubeconfig("", fmt.Sprintf("client-certificate: %s, client-key: %q", os.DevNull, secret)),
			"tokenFile":             kubeconfig("", fmt.Sprintf("tokenFile: %q", secret)),
		} {
			cmd := command(t, "diagnose", "--log-level=debug")
			cmd.Env = append(cmd.Env, variable)
			output, err := cmd.CombinedOutput()
			if wantNoSecret(t, setting, string(output)); err == nil || !strings.Contains(string(output), setting) {
				t.Errorf("want a failure that names %s, got %v: %s", setting, err, output)
			}
		}
	}
}
