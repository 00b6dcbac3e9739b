package vsphere_test

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/providers/vsphere"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/vspherefront"
)

// setenv leaves nothing of the user's own settings.
func setenv(t *testing.T, env ...string) {
	contract.Setenv(t, "GOVC_URL=", "GOVC_USERNAME=", "GOVC_PASSWORD=", "GOVC_INSECURE=", "GOVC_TLS_CA_CERTS=", "GOVC_TLS_KNOWN_HOSTS=", "VSPHERE_CSI_CONFIG=", "VSPHERE_CLUSTER_ID=")
	contract.Setenv(t, env...)
}

func save(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func (v *vCenter) url() *url.URL {
	u, _ := url.Parse(v.Config().URL)
	return u
}

func (v *vCenter) thumbprint() string {
	digest := sha256.Sum256(v.Certificate().Raw)
	return thumbprint(digest[:])
}

func (v *vCenter) driverConfig() string {
	return fmt.Sprintf(`# As the driver's guide has it.
[Global]
cluster-id = "lab"
cluster-distribution = "vanilla"
thumbprint = %q

[VirtualCenter %q]
user = %q
password = %q ; rotated yearly
port = %q
insecure-flag = "false"
datacenters = "east, west"

[NetPermissions "A"]
ips = "*"

[Labels]
topology-categories = "k8s-zone"
`, v.thumbprint(), v.url().Hostname(), vspherefront.Username, vspherefront.Password, v.url().Port())
}

func TestGovcsVariables(t *testing.T) {
	v := start(t)
	withLogin := v.url()
	withLogin.User = url.UserPassword(vspherefront.Username, vspherefront.Password)
	for name, env := range map[string][]string{
		"plain":               nil,
		"a bare host":         {"GOVC_URL=" + v.url().Host + "\n"},
		"login in the URL":    {"GOVC_URL=" + withLogin.String(), "GOVC_USERNAME=", "GOVC_PASSWORD="},
		"a line break":        {"GOVC_PASSWORD=" + vspherefront.Password + "\r\n"},
		"login in files":      {"GOVC_USERNAME=" + save(t, vspherefront.Username+"\n"), "GOVC_PASSWORD=" + save(t, "\ufeff"+vspherefront.Password+"\r\n")},
		"known hosts":         {"GOVC_TLS_CA_CERTS=", "GOVC_TLS_KNOWN_HOSTS=" + save(t, v.url().Host+" "+v.thumbprint()+"\r\nother AB:CD\r\n")},
		"insecure":            {"GOVC_TLS_CA_CERTS=", "GOVC_INSECURE=1"},
		"before the driver's": {"VSPHERE_CSI_CONFIG=" + save(t, "not read")},
	} {
		t.Run(name, func(t *testing.T) {
			setenv(t, append(v.Env(), env...)...)
			if err := readWith(t, vsphere.FromEnv()); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestTheDriversFileAsPeopleSaveIt(t *testing.T) {
	v := start(t)
	clean := v.driverConfig()
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, text := range map[string]string{
		"clean":                clean,
		"Notepad":              "\ufeff" + crlf,
		"PowerShell":           utf16,
		"indented, no newline": strings.ReplaceAll(strings.TrimSpace(clean), "\n", "  \n\t"),
		"other case":           strings.NewReplacer("[Global]", "[global]", "user =", "User=").Replace(clean),
		"all in Global": fmt.Sprintf("[Global]\nuser = %q\npassword = %q\nport = %s\nca-file = %s\n[VirtualCenter %q]\n",
			vspherefront.Username, vspherefront.Password, v.url().Port(), v.Config().CAFile, v.url().Hostname()),
	} {
		t.Run(name, func(t *testing.T) {
			setenv(t, "VSPHERE_CSI_CONFIG="+save(t, text))
			if err := readWith(t, vsphere.FromEnv()); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestBadSettingsNameTheirCauseAndNoPassword(t *testing.T) {
	const password, section = "hunter2", "[VirtualCenter \"127.0.0.1\"]\nuser = \"u\"\n"
	file := func(text string) []string { return []string{"VSPHERE_CSI_CONFIG=" + save(t, text)} }
	for _, c := range []struct {
		cause string
		env   []string
	}{
		{"set GOVC_URL", nil},
		{"needs a user and a password", []string{"GOVC_URL=127.0.0.1", "GOVC_PASSWORD=" + password}},
		{"GOVC_INSECURE", []string{"GOVC_URL=127.0.0.1", "GOVC_INSECURE=" + password}},
		{"GOVC_TLS_KNOWN_HOSTS", []string{"GOVC_URL=127.0.0.1", "GOVC_TLS_KNOWN_HOSTS=" + t.TempDir()}},
		{"not a host name", []string{"GOVC_URL=https://u:" + password + "%@127.0.0.1"}},
		{"not a host name", []string{"GOVC_URL=https://u:1/" + password + "@127.0.0.1"}},
		{"no such file", []string{"VSPHERE_CSI_CONFIG=" + filepath.Join(t.TempDir(), "missing")}},
		{"not its content", []string{"VSPHERE_CSI_CONFIG=" + section + "password = " + password}},
		{"GOVC_TLS_KNOWN_HOSTS", []string{"GOVC_URL=127.0.0.1", "GOVC_TLS_KNOWN_HOSTS=" + password}},
		{"GOVC_TLS_CA_CERTS", []string{"GOVC_URL=u:p@127.0.0.1", "GOVC_TLS_CA_CERTS=" + password}},
		{"ca-file", file(section + "password = p\nca-file = " + password)},
		{"needs a section", file("")},
		{"needs a user and a password", file(section)},
		{"line 3", file(section + `password = "` + password + `\x"`)},
		{"line 3", file(section + `password = ` + password + `\x`)},
		{"line 3", file(section + `password = "` + password)},
		{"line 3", file(section + "password = \"" + password + "\xe4\"")},
		{"line 1", file("apiVersion: v1\nkind: Secret\nstringData:\n  password: " + password)},
		{"insecure-flag", file(section + "insecure-flag = " + password)},
		{"several vCenters", file(section + `[VirtualCenter "127.0.0.2"]`)},
		{"limit of 1 MiB", file(strings.Repeat("#\n", 1<<20))},
	} {
		t.Run(c.cause, func(t *testing.T) {
			setenv(t, c.env...)
			_, err := vsphere.FromEnv().Connect(t.Context(), func() { t.Error("a request was sent") })
			wantError(t, err, providers.ErrCredentials, c.cause)
			if strings.Contains(err.Error(), password) {
				t.Errorf("the error shows the password: %v", err)
			}
		})
	}
}

func TestAWrongPasswordIsNotHammeredAndItsCorrectionNeedsNoRestart(t *testing.T) {
	v := start(t)
	path := save(t, strings.Replace(v.driverConfig(), "#1", "#2", 1))
	setenv(t, "VSPHERE_CSI_CONFIG="+path)
	v.client = contract.Connect(t, vsphere.FromEnv())
	for range 10 {
		_, err := v.client.Read(t.Context(), providers.Query{DriverDisks: true})
		wantError(t, err, providers.ErrCredentials, "rejects the user or password")
	}
	if logins := v.count("Login"); logins != 2 {
		t.Errorf("%d logins were tried, want 2", logins)
	}
	if err := os.WriteFile(path, []byte(v.driverConfig()), 0o600); err != nil {
		t.Fatal(err)
	}
	v.read(providers.Query{DriverDisks: true})
}

func TestTheClusterIDCanBeGivenApart(t *testing.T) {
	v := start(t)
	v.addVM(cloud.Running)
	_, theirs := v.addVM(cloud.Running)
	v.Edit(func(q *quirks) { q.ClusterID[theirs.Num] = "other" })
	setenv(t, append(v.Env(), "VSPHERE_CLUSTER_ID="+vspherefront.ClusterID)...)
	v.client = contract.Connect(t, vsphere.FromEnv())
	if got := v.read(providers.Query{DriverDisks: true}).Disks; len(got) != 1 || got[v.diskID(theirs)].MadeByDriver {
		t.Errorf("the driver's disks are %+v", got)
	}
}

// Any text gives a client or an error about the settings, never a panic.
func FuzzDriverConfig(f *testing.F) {
	for _, seed := range []string{"", "[VirtualCenter \"127.0.0.1\"]\nuser = u\npassword = \"p\\\\\"\n", "[Global]\nuser = a\\\nb", "[Global \"a\\b\"]\nport"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		setenv(t, "VSPHERE_CSI_CONFIG="+save(t, text))
		if _, err := vsphere.FromEnv().Connect(t.Context(), func() { t.Error("a request was sent") }); err != nil {
			wantError(t, err, providers.ErrCredentials, "vsphere")
		}
	})
}
