package gcp_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/gcp"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/gcpfront"
)

const keyVariable = "GOOGLE_APPLICATION_CREDENTIALS"

// useEnv points the environment at the front, through an edited copy of its key.
func (p *project) useEnv(edit func(key string) string) {
	p.t.Helper()
	for _, variable := range append(p.front.Env(), "GOOGLE_CLOUD_PROJECT=", "CLOUDSDK_CORE_PROJECT=") {
		name, value, _ := strings.Cut(variable, "=")
		p.t.Setenv(name, value)
	}
	key, err := os.ReadFile(os.Getenv(keyVariable))
	path := filepath.Join(p.t.TempDir(), "key.json")
	if err := errors.Join(err, os.WriteFile(path, []byte(edit(string(key))), 0o600)); err != nil {
		p.t.Fatal(err)
	}
	p.t.Setenv(keyVariable, path)
}

func TestFromEnvTakesAKeyAsPeopleSaveIt(t *testing.T) {
	const handle = "projects/UNSPECIFIED/zones/us-central1-a/disks/data"
	for name, edit := range map[string]func(string) string{
		"clean":                    func(key string) string { return key },
		"byte-order mark and CRLF": func(key string) string { return "\ufeff" + strings.ReplaceAll(key, "\n", "\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			want := p.diskID(p.AddDisk(cloud.Disk{Name: "data"}))
			provider := gcp.FromEnv()
			p.useEnv(edit)
			p.connect(provider)
			if got := p.read(providers.Query{Disks: []providers.DiskID{handle}}).Disks[handle]; got.ID != want {
				t.Errorf("the disk reads as %+v, want %s from the key's project", got, want)
			}
		})
	}
}

func TestFromEnvNamesWhatIsWrongWithAKeyAndNeverShowsIt(t *testing.T) {
	p := newProject(t)
	var content string
	p.useEnv(func(key string) string { content = key; return key[:len(key)/2] })
	for value, want := range map[string]string{
		os.Getenv(keyVariable):                    "is not JSON",
		filepath.Join(t.TempDir(), "absent.json"): "no such file",
		content:        "not its content",
		"\n" + content: "not its content",
		base64.StdEncoding.EncodeToString([]byte(content)): "not its content",
		"ya29.s3cret": "not its content",
	} {
		t.Setenv(keyVariable, value)
		_, err := gcp.FromEnv().Connect(t.Context(), func() {})
		if !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "PRIVATE KEY") || strings.Contains(err.Error(), value) {
			t.Errorf("Connect = %v, want ErrCredentials with %q", err, want)
		}
	}
}

func TestARevokedKeyBlamesTheCredentials(t *testing.T) {
	p := newProject(t)
	other, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	p.useEnv(func(key string) string {
		var fields map[string]string
		if err := json.Unmarshal([]byte(key), &fields); err != nil {
			t.Fatal(err)
		}
		fields["private_key"] = string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(other)}))
		edited, _ := json.Marshal(fields)
		return string(edited)
	})
	p.connect(gcp.FromEnv())
	got, err := p.client.Read(t.Context(), providers.Query{Machines: p.machineIDs(p.AddMachine(cloud.Machine{}))})
	if !errors.Is(err, providers.ErrCredentials) || len(got.Machines) > 0 {
		t.Errorf("Read = %+v, %v; want only ErrCredentials", got, err)
	}
}

func TestARefusedWorkloadIdentityIsNamed(t *testing.T) {
	for status, refused := range map[int]bool{http.StatusForbidden: true, http.StatusNotFound: true, 0: false} {
		p := newProject(t)
		p.useEnv(func(key string) string { return key })
		t.Setenv(keyVariable, "")
		t.Setenv("HOME", t.TempDir())
		p.front.SetQuirks(gcpfront.Quirks{IdentityStatus: status})
		p.connect(gcp.FromEnv())
		_, err := p.client.Read(t.Context(), providers.Query{Machines: p.machineIDs(p.AddMachine(cloud.Machine{}))})
		if (err != nil) != refused || refused && (!errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), "workloadIdentityUser")) {
			t.Errorf("after status %d, Read = %v", status, err)
		}
	}
}
