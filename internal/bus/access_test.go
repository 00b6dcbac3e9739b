package bus_test

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/unmoor/unmoor/internal/bus"
	"github.com/unmoor/unmoor/internal/bus/bustest"
	"github.com/unmoor/unmoor/internal/lab/process"
)

func value[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// saveWithCRLF saves a file as an editor on Windows would.
func saveWithCRLF(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(content), "\n", "\r\n")), 0o600))
	return path
}

// needs checks that the server admits these variables, and nobody without them.
func needs(t *testing.T, s *server.Server, advice string, variables map[string]string) {
	t.Helper()
	for _, name := range []string{"USER", "PASSWORD", "TOKEN", "CREDS", "NKEY", "CA", "CERT", "KEY"} {
		t.Setenv("NATS_"+name, "")
	}
	t.Setenv("NATS_URL", s.ClientURL()+"\n")
	if _, err := bus.Check(t.Context(), bus.FromEnv("default")); err == nil || !strings.Contains(err.Error(), advice) {
		t.Errorf("without credentials: %v", err)
	}
	for name, content := range variables {
		t.Setenv(name, content)
	}
	if _, err := bus.Check(t.Context(), bus.FromEnv("default")); err != nil {
		t.Errorf("with credentials: %v", err)
	}
}

func TestToken(t *testing.T) {
	s := bustest.Start(t, func(o *server.Options) { o.Authorization = "s3cret" })
	needs(t, s, "NATS_TOKEN", map[string]string{"NATS_TOKEN": "s3cret\r\n"})
}

func TestPassword(t *testing.T) {
	s := bustest.Start(t, func(o *server.Options) { o.Username, o.Password = "unmoor", "s3cret" })
	needs(t, s, "NATS_PASSWORD", map[string]string{"NATS_USER": "unmoor", "NATS_PASSWORD": "s3cret"})
	needs(t, s, "NATS_PASSWORD", map[string]string{"NATS_URL": "unmoor:s3cret@" + s.Addr().String()})
}

func TestNKey(t *testing.T) {
	user := value(nkeys.CreateUser())
	s := bustest.Start(t, func(o *server.Options) { o.Nkeys = []*server.NkeyUser{{Nkey: value(user.PublicKey())}} })
	needs(t, s, "NATS_NKEY", map[string]string{"NATS_NKEY": saveWithCRLF(t, append(value(user.Seed()), '\n'))})
}

func TestCredentialsFile(t *testing.T) {
	operator, user := value(nkeys.CreateOperator()), value(nkeys.CreateUser())
	resolver := &server.MemAccResolver{}
	addAccount := func(storage int64) nkeys.KeyPair {
		account := value(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(value(account.PublicKey()))
		claims.Limits.DiskStorage = storage
		must(t, resolver.Store(claims.Subject, value(claims.Encode(operator))))
		return account
	}
	system, account := addAccount(0), addAccount(jwt.NoLimit)
	s := bustest.Start(t, func(o *server.Options) {
		o.TrustedKeys = []string{value(operator.PublicKey())}
		o.AccountResolver, o.SystemAccount = resolver, value(system.PublicKey())
	})
	token := value(jwt.NewUserClaims(value(user.PublicKey())).Encode(account))
	needs(t, s, "NATS_CREDS", map[string]string{"NATS_CREDS": saveWithCRLF(t, value(jwt.FormatUserConfig(token, value(user.Seed()))))})
}

func TestMutualTLS(t *testing.T) {
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"},
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der := value(x509.CreateCertificate(nil, template, template, public, private))
	trusted := x509.NewCertPool()
	trusted.AddCert(value(x509.ParseCertificate(der)))
	s := bustest.Start(t, func(o *server.Options) {
		o.TLSTimeout = 30
		o.TLSConfig = &tls.Config{
			Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
			ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: trusted,
		}
	})
	cert := saveWithCRLF(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	key := saveWithCRLF(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: value(x509.MarshalPKCS8PrivateKey(private))}))
	needs(t, s, "NATS_CA", map[string]string{"NATS_CA": cert, "NATS_CERT": cert, "NATS_KEY": key})
}

func TestBadSettingsNameTheFixAndNoSecret(t *testing.T) {
	guarded := bustest.Start(t, func(o *server.Options) { o.Username, o.Password = "unmoor", "right" }).Addr().String()
	plain := bustest.Start(t, func(o *server.Options) { o.JetStream = false }).ClientURL()
	closed := fmt.Sprint("127.0.0.1:", value(process.FreePorts(1))[0])
	missing := filepath.Join(t.TempDir(), "missing")
	for _, test := range []struct {
		config bus.Config
		advice string
	}{
		{bus.Config{Cluster: "c", URL: "nats://unmoor:s3cret@" + guarded}, "NATS_PASSWORD"},
		{bus.Config{Cluster: "c", URL: "nats://unmoor:s3cret@" + closed}, "check NATS_URL"},
		{bus.Config{Cluster: "c", URL: "nats://unmoor:s3cret%zz@" + closed}, "percent-encode"},
		{bus.Config{Cluster: "c", URL: "nats://" + closed + "/s3cret@" + closed}, "percent-encode"},
		{bus.Config{Cluster: "c", URL: plain}, "enable JetStream"},
		{bus.Config{Cluster: "c", URL: plain, CredsFile: missing}, missing},
		{bus.Config{Cluster: "c", URL: plain, CertFile: missing}, "NATS_KEY"},
		{bus.Config{Cluster: "eu.prod", URL: plain}, "--cluster-name"},
	} {
		_, err := bus.Check(t.Context(), test.config)
		if err == nil || !strings.Contains(err.Error(), test.advice) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%+v gave %v, want a word of %s", test.config, err, test.advice)
		}
	}
}

func TestCheckWritesNothing(t *testing.T) {
	s := bustest.Start(t)
	summary, err := bus.Check(t.Context(), bus.Config{URL: s.ClientURL(), Cluster: "default"})
	if streams := value(s.Jsz(nil)).Streams; err != nil || streams != 0 || !strings.Contains(summary, "when it starts") {
		t.Errorf("%q, %v, and %d streams", summary, err, streams)
	}
}
