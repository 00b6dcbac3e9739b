package rest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/providers"
)

func tokenFile(t *testing.T, content string) Token {
	t.Helper()
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return Token{File: file, Setting: "THE_TOKEN", FileSetting: "THE_TOKEN_FILE"}
}

func TestTokenAsUsersSaveIt(t *testing.T) {
	for _, content := range []string{"abc", "abc\n", " abc\r\n", "\xef\xbb\xbfabc\r\n", "\xff\xfea\x00b\x00c\x00\r\x00\n\x00"} {
		for _, token := range []Token{tokenFile(t, content), {Value: content, File: "ignored"}} {
			if got, err := token.Read(); got != "abc" || err != nil {
				t.Errorf("%q reads as %q, %v", content, got, err)
			}
		}
	}
}

func TestBadTokenNamesTheCauseAndNotTheToken(t *testing.T) {
	for cause, token := range map[string]Token{
		"no token":     {Setting: "THE_TOKEN", FileSetting: "THE_TOKEN_FILE"},
		"line break":   tokenFile(t, "s3cret\ns3cret\n"),
		"quote":        tokenFile(t, `"s3cret"`),
		"longer than":  tokenFile(t, strings.Repeat("s3cret", 1000)),
		"no such file": {File: filepath.Join(t.TempDir(), "s3cret"), Setting: "THE_TOKEN", FileSetting: "THE_TOKEN_FILE"},
		"directory":    {File: t.TempDir(), Setting: "THE_TOKEN", FileSetting: "THE_TOKEN_FILE"},
	} {
		_, err := token.Read()
		if !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), cause) ||
			!strings.Contains(err.Error(), "THE_TOKEN") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", cause, err)
		}
	}
}

func TestBadEndpointNamesTheSettingAndNoPassword(t *testing.T) {
	for _, endpoint := range []string{"127.0.0.1:1", "ftp://127.0.0.1", "http://", "http://me:s3cret@127.0.0.1", "http://127.0.0.1?key=s3cret"} {
		if _, err := ParseEndpoint(endpoint, "THE_URL"); err == nil || !strings.Contains(err.Error(), "THE_URL") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: %v", endpoint, err)
		}
	}
}
