// Package googleauth finds Google's application default credentials, for the
// Compute Engine provider and for access to GKE alike.
package googleauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"cloud.google.com/go/compute/metadata"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/unmoor/unmoor/internal/base/textio"
)

const (
	keyFileVariable = "GOOGLE_APPLICATION_CREDENTIALS"
	// A token source ignores the deadline of the request that it serves.
	tokenTimeout = 10 * time.Second
)

// Without the email scope, GKE's RBAC sees a number instead of the account's address.
var scopes = []string{
	"https://www.googleapis.com/auth/cloud-platform",
	"https://www.googleapis.com/auth/userinfo.email",
}

// ErrNothingConfigured means that there is no source of credentials to try.
var ErrNothingConfigured = errors.New(keyFileVariable + " is not set, and there is neither a gcloud login nor a metadata server")

// Find returns credentials that outlive ctx and refresh themselves.
func Find(ctx context.Context) (*google.Credentials, error) {
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Timeout: tokenTimeout})
	path := os.Getenv(keyFileVariable)
	if path == "" {
		credentials, err := google.FindDefaultCredentials(ctx, scopes...)
		// The library has no error value for this.
		if err != nil && strings.Contains(err.Error(), "could not find default credentials") {
			return nil, ErrNothingConfigured
		}
		return credentials, err
	}
	// The library's own reader rejects a byte-order mark, and quotes the path.
	content, err := textio.ReadSetting(keyFileVariable, path)
	if err != nil {
		return nil, err
	}
	var key struct{ Type google.CredentialsType }
	if err := json.Unmarshal(content, &key); err != nil {
		return nil, fmt.Errorf("the file that %s names is not JSON: %w", keyFileVariable, err)
	}
	credentials, err := google.CredentialsFromJSONWithType(ctx, content, key.Type, scopes...)
	if err != nil {
		return nil, fmt.Errorf("the file that %s names: %w", keyFileVariable, err)
	}
	return credentials, nil
}

// Refusal explains err if it is a token service's refusal, which no retry cures.
// For any other error it returns nil.
func Refusal(err error) error {
	if reply, ok := errors.AsType[*oauth2.RetrieveError](err); ok && reply.Response != nil && refuses(reply.Response.StatusCode) {
		return err
	}
	// GKE's metadata server answers 403 for a missing binding, and 404 for an account that does not exist.
	reply, answered := errors.AsType[*metadata.Error](err)
	if _, missing := errors.AsType[metadata.NotDefinedError](err); missing || answered && refuses(reply.Code) {
		return fmt.Errorf("the workload identity was refused: check that the Kubernetes service account's annotation iam.gke.io/gcp-service-account "+
			"names a Google service account that grants it roles/iam.workloadIdentityUser, or that the machine has a service account: %w", err)
	}
	return nil
}

func refuses(status int) bool {
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden
}
