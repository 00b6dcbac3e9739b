package service

import (
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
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

	"github.com/unmoor/unmoor/internal/app/natsbus/bustest"
)

const secret = "s3cret"

// guard locks a NATS server, and gives the variables that open it.
type guard func(*world, *server.Options) (env []string)

func TestEachWayOfLoggingInToNATS(t *testing.T) {
	w := newWorld(t)
	for advice, lock := range map[string]guard{
		"NATS_TOKEN": token, "NATS_PASSWORD": password, "NATS_NKEY": nkey, "NATS_CREDS": credentialsFile, "NATS_CA": mutualTLS,
	} {
		var env []string
		url := "NATS_URL=" + bustest.Start(t, func(o *server.Options) { o.AuthTimeout, env = 30, lock(w, o) }).ClientURL() + "\n"
		if refused := w.launch("run", url).Finish(); refused.ExitCode() != 1 || !strings.Contains(refused.Stderr(), advice) {
			t.Errorf("without %s: exit code %d", advice, refused.ExitCode())
		}
		// Only a relay's sweep goes through NATS.
		subscriber := w.start("subscribe", append(env, url)...)
		relay := w.start("relay", append(env, url, "UNMOOR_LEADER_ELECT=false")...)
		subscriber.waitForMetric(lastGoodSweep)
		for _, each := range []*daemon{relay, subscriber} {
			if each.terminate(); strings.Contains(each.Stderr(), secret) {
				t.Errorf("with %s, the log shows the secret", advice)
			}
		}
	}
}

func token(_ *world, o *server.Options) []string {
	o.Authorization = secret
	return []string{"NATS_TOKEN=" + secret + "\r\n"}
}

func password(_ *world, o *server.Options) []string {
	o.Username, o.Password = "unmoor", secret
	return []string{"NATS_USER=unmoor", "NATS_PASSWORD=" + secret}
}

func nkey(w *world, o *server.Options) []string {
	user := value(nkeys.CreateUser())
	o.Nkeys = []*server.NkeyUser{{Nkey: value(user.PublicKey())}}
	return []string{"NATS_NKEY=" + w.saveWithCRLF(append(value(user.Seed()), '\n'))}
}

func credentialsFile(w *world, o *server.Options) []string {
	operator, user := value(nkeys.CreateOperator()), value(nkeys.CreateUser())
	resolver := &server.MemAccResolver{}
	addAccount := func(storage int64) nkeys.KeyPair {
		account := value(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(value(account.PublicKey()))
		claims.Limits.DiskStorage = storage
		w.Must(resolver.Store(claims.Subject, value(claims.Encode(operator))))
		return account
	}
	system, account := addAccount(0), addAccount(jwt.NoLimit)
	o.TrustedKeys = []string{value(operator.PublicKey())}
	o.AccountResolver, o.SystemAccount = resolver, value(system.PublicKey())
	claims := value(jwt.NewUserClaims(value(user.PublicKey())).Encode(account))
	return []string{"NATS_CREDS=" + w.saveWithCRLF(value(jwt.FormatUserConfig(claims, value(user.Seed()))))}
}

func mutualTLS(w *world, o *server.Options) []string {
	public, private, err := ed25519.GenerateKey(nil)
	w.Must(err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: "test"},
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	der := value(x509.CreateCertificate(nil, template, template, public, private))
	trusted := x509.NewCertPool()
	trusted.AddCert(value(x509.ParseCertificate(der)))
	o.TLSTimeout = 30
	o.TLSConfig = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: trusted,
	}
	cert := w.saveWithCRLF(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	key := w.saveWithCRLF(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: value(x509.MarshalPKCS8PrivateKey(private))}))
	return []string{"NATS_CA=" + cert, "NATS_CERT=" + cert, "NATS_KEY=" + key}
}

// saveWithCRLF saves a file as an editor on Windows would.
func (w *world) saveWithCRLF(content []byte) string {
	path := filepath.Join(w.t.TempDir(), "file")
	w.Must(os.WriteFile(path, []byte(strings.ReplaceAll(string(content), "\n", "\r\n")), 0o600))
	return path
}
