package rest

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/unmoor/unmoor/internal/base/textio"
	"github.com/unmoor/unmoor/providers"
)

const maxTokenBytes = 4096

// Token is a bearer token, given outright or else in a file.
type Token struct {
	Value, File string
	// Setting tells a person where the token comes from.
	Setting string
	// FileSetting is the variable that names File.
	FileSetting string
}

// Read returns the token. It reads the file each time, so that a rotated
// Secret needs no restart.
func (t Token) Read() (string, error) {
	if t.Value == "" && t.File == "" {
		return "", fmt.Errorf("%w: no token: set %s", providers.ErrNoCredentials, t.Setting)
	}
	token, err := t.read()
	if err != nil {
		return "", fmt.Errorf("%w: %w: set %s", providers.ErrCredentials, err, t.Setting)
	}
	return token, nil
}

func (t Token) read() (string, error) {
	text, err := textio.Read(strings.NewReader(t.Value), maxTokenBytes)
	if t.Value == "" && t.File != "" {
		text, err = textio.ReadSetting(t.FileSetting, t.File)
	}
	token := strings.TrimSpace(string(text))
	switch {
	case errors.Is(err, textio.ErrTooLarge), len(text) > maxTokenBytes:
		return "", fmt.Errorf("the token is longer than %d bytes", maxTokenBytes)
	case err != nil:
		return "", err
	case token == "":
		return "", errors.New("no token")
	case strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' }):
		return "", errors.New("the token contains a space, a quote, a line break or a character outside ASCII")
	}
	return token, nil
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
