package vsphere_test

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/vmware/govmomi/simulator"
	"github.com/vmware/govmomi/simulator/esx"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/vsphere"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

func thumbprint(digest []byte) string {
	return strings.ReplaceAll(fmt.Sprintf("% X", digest), " ", ":")
}

func TestAnExpiredLoginIsRenewedOnceForAllCallers(t *testing.T) {
	v := start(t)
	machine, disk := v.addVM(cloud.Running)
	id := []providers.MachineID{v.id(machine)}
	v.wantState(id[0], providers.Running)
	for i, query := range []providers.Query{
		{Machines: id}, {Machines: []providers.MachineID{providers.MachineNamed(machine.Name)}},
		{Disks: []providers.DiskID{v.diskID(disk)}}, {Machines: id, Operations: true},
	} {
		v.ExpireLogins()
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() {
				got, err := v.client.Read(t.Context(), query)
				if err != nil || len(query.Machines) > 0 && got.Machines[query.Machines[0]].State != providers.Running {
					t.Errorf("Read = %+v, %v", got, err)
				}
			})
		}
		readers.Wait()
		if logins := v.count("Login"); logins != i+2 {
			t.Fatalf("%d logins after %d expiries", logins, i+1)
		}
	}
}

func TestALoginThatExpiresInMidDetachRepeatsNoWrite(t *testing.T) {
	v := start(t)
	request := v.request(v.addVM(cloud.Stopped))
	var expire sync.Once
	client, err := v.Provider().Connect(t.Context(), func() {
		if v.count("CnsDetachVolume") > 0 {
			expire.Do(v.ExpireLogins)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	before := v.count("Login")
	if err := client.Detach(t.Context(), request); err != nil || v.count("CnsDetachVolume") != 1 || v.count("Login") != before+2 {
		t.Errorf("Detach = %v, after the calls %+v", err, v.model.Calls())
	}
}

func TestTLSIsVerifiedByCAOrThumbprint(t *testing.T) {
	v := start(t)
	long, short := sha256.Sum256(v.Certificate().Raw), sha1.Sum(v.Certificate().Raw)
	wrong, ca := thumbprint(make([]byte, sha256.Size)), v.Config().CAFile
	for name, c := range map[string]struct {
		vsphere.Config
		refusal string
	}{
		"CA":                          {vsphere.Config{CAFile: ca}, ""},
		"SHA-256":                     {vsphere.Config{Thumbprint: thumbprint(long[:])}, ""},
		"SHA-1":                       {vsphere.Config{Thumbprint: thumbprint(short[:])}, ""},
		"bare hex":                    {vsphere.Config{Thumbprint: fmt.Sprintf("%x\n", long)}, ""},
		"CA beside an old thumbprint": {vsphere.Config{CAFile: ca, Thumbprint: wrong}, ""},
		"insecure":                    {vsphere.Config{Insecure: true}, ""},
		"nothing":                     {vsphere.Config{}, "GOVC_TLS_CA_CERTS"},
		"wrong thumbprint":            {vsphere.Config{Thumbprint: wrong}, "not the configured one"},
		"short thumbprint":            {vsphere.Config{Thumbprint: "AB:CD"}, "not a SHA-256 or SHA-1 digest"},
		"CA file without PEM":         {vsphere.Config{CAFile: save(t, "hello")}, "no PEM certificate"},
		"missing CA file":             {vsphere.Config{CAFile: ca + ".missing"}, "no such file"},
	} {
		t.Run(name, func(t *testing.T) {
			c.URL, c.Username, c.Password = v.Config().URL, v.Config().Username, v.Config().Password
			before := len(v.model.Calls())
			err := readWith(t, vsphere.New(c.Config))
			if c.refusal == "" {
				if err != nil {
					t.Error(err)
				}
				return
			}
			wantError(t, err, providers.ErrCredentials, c.refusal)
			if len(v.model.Calls()) > before {
				t.Error("a request went to a server that is not trusted")
			}
		})
	}
}

func TestASingleHostIsRefused(t *testing.T) {
	host := simulator.New(simulator.NewServiceInstance(simulator.NewContext(), esx.ServiceContent, esx.RootFolder))
	host.RegisterSDK(host.Context.Map)
	server := httptest.NewServer(http.HandlerFunc(host.ServeSDK))
	defer server.Close()
	err := readWith(t, vsphere.New(vsphere.Config{URL: server.URL, Username: "root", Password: "secret"}))
	if err == nil || !strings.Contains(err.Error(), "is not a vCenter") {
		t.Errorf("Read = %v", err)
	}
}
