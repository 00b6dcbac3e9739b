// Package googleauth finds Google's application default credentials, for the
// Compute Engine provider and for access to GKE alike.
package googleauth

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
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

// Find returns credentials that outlive ctx and refresh themselves.
func Find(ctx context.Context) (*google.Credentials, error) {
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Timeout: tokenTimeout})
	path := os.Getenv(keyFileVariable)
	if path == "" {
		return google.FindDefaultCredentials(ctx, scopes...)
	}
	credentials, err := fromFile(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", keyFileVariable, err)
	}
	return credentials, nil
}

// fromFile exists because the library's own reader rejects a byte-order mark.
func fromFile(ctx context.Context, path string) (*google.Credentials, error) {
	if strings.Contains(path, `"type"`) {
		return nil, errors.New("it must hold the key file's path, not its content")
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	var key struct{ Type google.CredentialsType }
	if err := json.Unmarshal(content, &key); err != nil {
		return nil, fmt.Errorf("%s is not JSON in UTF-8: %w", path, err)
	}
	return google.CredentialsFromJSONWithType(ctx, content, key.Type, scopes...)
}

// Refused reports whether err is a token service's refusal, which no retry cures.
func Refused(err error) bool {
	var refusal *oauth2.RetrieveError
	if !errors.As(err, &refusal) || refusal.Response == nil {
		return false
	}
	status := refusal.Response.StatusCode
	return status == http.StatusBadRequest || status == http.StatusUnauthorized || status == http.StatusForbidden
}
