package linode_test

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/providers/linode"
	"github.com/unmoor/unmoor/test/lab/fronts/linodefront"
)

func reaches(t *testing.T, provider providers.Provider) bool {
	t.Helper()
	got, err := contract.Connect(t, provider).Read(t.Context(), oneAndTwo)
	return err == nil && got.Machines["1"].State == providers.Stopped
}

func save(t *testing.T, content string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}

// cleanEnv points FromEnv at the front, whatever the user has set.
func cleanEnv(t *testing.T, front *linodefront.Front) {
	contract.Setenv(t, append(front.Env(), "LINODE_API_TOKEN_FILE=", "LINODE_API_VERSION=", "LINODE_CA=")...)
}

func TestNewIsNotSteeredByTheEnvironment(t *testing.T) {
	_, front := stranded(t)
	decoyModel, decoy := stranded(t)
	contract.Setenv(t,
		"LINODE_URL="+decoy.Endpoint(), "LINODE_TOKEN=other", "LINODE_API_VERSION=v9", "LINODE_CA="+filepath.Join(t.TempDir(), "missing"),
		"LINODE_CONFIG="+save(t, "[default]\ntoken = other\napi_url = "+decoy.Endpoint()+"\n"))
	if !reaches(t, front.Provider()) || len(decoyModel.Calls()) > 0 {
		t.Errorf("the front was not read; the decoy got %d calls", len(decoyModel.Calls()))
	}
}

func TestFromEnvTakesEachSpelling(t *testing.T) {
	_, front := stranded(t)
	provider := linode.FromEnv()
	for _, env := range [][]string{
		nil,
		{"LINODE_URL=" + front.Endpoint() + "/"},
		{"LINODE_URL=" + front.Endpoint() + "/v4/", "LINODE_API_VERSION=v4beta"},
		{"LINODE_TOKEN=", "LINODE_API_TOKEN_FILE=" + save(t, linodefront.Token+"\n")},
	} {
		cleanEnv(t, front)
		contract.Setenv(t, env...)
		if !reaches(t, provider) {
			t.Errorf("with %q, the front was not read", env)
		}
	}
}

func TestBadSettingIsNamed(t *testing.T) {
	_, front := stranded(t)
	for _, setting := range []string{
		"LINODE_TOKEN=", "LINODE_URL=127.0.0.1:1", "LINODE_URL=ftp://127.0.0.1",
		"LINODE_CA=" + filepath.Join(t.TempDir(), "missing"), "LINODE_CA=" + save(t, "no certificate"),
	} {
		cleanEnv(t, front)
		contract.Setenv(t, setting)
		name, value, _ := strings.Cut(setting, "=")
		if _, err := linode.FromEnv().Connect(t.Context(), func() {}); !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), name) ||
			value != "" && strings.Contains(err.Error(), value) {
			t.Errorf("with %s, Connect = %v", setting, err)
		}
	}
}

func TestPrivateCAIsTrustedOnlyWhenNamed(t *testing.T) {
	_, front := stranded(t)
	target, err := url.Parse(front.Endpoint())
	if err != nil {
		t.Fatal(err)
	}
	proxy := httptest.NewUnstartedServer(httputil.NewSingleHostReverseProxy(target))
	proxy.Config.ErrorLog = log.New(io.Discard, "", 0)
	proxy.StartTLS()
	defer proxy.Close()

	config := linode.Config{Token: linodefront.Token, Endpoint: proxy.Listener.Addr().String()}
	if reaches(t, linode.New(config)) {
		t.Error("an unknown certificate was trusted")
	}
	certificate := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}))
	config.CAFile = save(t, "\ufeff"+strings.ReplaceAll(certificate, "\n", "\r\n"))
	if !reaches(t, linode.New(config)) {
		t.Error("the named certificate was not trusted")
	}
}
