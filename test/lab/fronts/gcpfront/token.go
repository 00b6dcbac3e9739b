package gcpfront

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"

	"golang.org/x/oauth2/jws" //nolint:staticcheck // It checks exactly what its sibling package signs.
)

var signingKey = sync.OnceValues(func() (*rsa.PrivateKey, error) { return rsa.GenerateKey(rand.Reader, 2048) })

func (f *Front) writeKeyFile() error {
	key, err := signingKey()
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp("", "unmoor-lab-gcp-*.json")
	if err != nil {
		return err
	}
	f.keyFile = file.Name()
	err = json.NewEncoder(file).Encode(object{
		"type":         "service_account",
		"project_id":   Project,
		"client_email": "unmoor@" + Project + ".iam.gserviceaccount.com",
		"private_key":  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})),
		"token_uri":    f.server.URL + "/token",
	})
	return errors.Join(err, file.Close())
}

func issueToken(w http.ResponseWriter, r *http.Request) {
	key, err := signingKey()
	if err != nil || jws.Verify(r.FormValue("assertion"), &key.PublicKey) != nil {
		writeJSON(w, http.StatusBadRequest, object{"error": "invalid_grant", "error_description": "Invalid JWT Signature."})
		return
	}
	writeJSON(w, http.StatusOK, object{"access_token": AccessToken, "token_type": "Bearer", "expires_in": 3599})
}

// serveMetadata is GKE's metadata server, for a pod with a workload identity.
func (f *Front) serveMetadata(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Metadata-Flavor", "Google")
	switch refusal := f.currentQuirks().IdentityStatus; {
	case strings.HasSuffix(r.URL.Path, "/project/project-id"):
		_, _ = io.WriteString(w, Project)
	case !strings.HasSuffix(r.URL.Path, "/token"):
		http.NotFound(w, r)
	case refusal != 0:
		http.Error(w, "Unable to generate access token; IAM returned "+http.StatusText(refusal), refusal)
	default:
		writeJSON(w, http.StatusOK, object{"access_token": AccessToken, "token_type": "Bearer", "expires_in": 3599})
	}
}
