package rest

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/unmoor/unmoor/providers"
)

const maxTokenBytes = 4096

// Token is a bearer token, given outright or else in a file.
type Token struct {
	Value, File string
	// Setting tells a person where the token comes from.
	Setting string
}

// Read returns the token. It reads the file each time, so that a rotated
// Secret needs no restart.
func (t Token) Read() (string, error) {
	token, err := t.read()
	if err != nil {
		return "", fmt.Errorf("%w: %w: set %s", providers.ErrCredentials, err, t.Setting)
	}
	return token, nil
}

func (t Token) read() (string, error) {
	var source io.Reader = strings.NewReader(t.Value)
	if t.Value == "" && t.File != "" {
		file, err := os.Open(t.File)
		if err != nil {
			return "", withoutPath(err)
		}
		defer func() { _ = file.Close() }()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), maxTokenBytes+1))
	token := strings.TrimSpace(string(text))
	switch {
	case err != nil:
		return "", withoutPath(err)
	case len(text) > maxTokenBytes:
		return "", fmt.Errorf("the token is longer than %d bytes", maxTokenBytes)
	case token == "":
		return "", errors.New("no token")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }):
		return "", errors.New("the token contains a space, a quote, a line break or a character outside ASCII")
	}
	return token, nil
}

// withoutPath allows for a token that was pasted where its file's name belongs.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("read the token file: %w", err)
}

// ParseEndpoint checks an API's address. Its error leaves the address out,
// since that may hold a password.
func ParseEndpoint(endpoint, setting string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(endpoint))
	if err != nil || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.Host == "" ||
		parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return nil, fmt.Errorf("%w: %s must be an http or https URL with no user, password or query", providers.ErrCredentials, setting)
	}
	return parsed, nil
}
