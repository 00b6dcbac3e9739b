package textio_test

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/internal/base/textio"
)

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	for name, saved := range map[string]string{
		"UTF-8":           "né",
		"UTF-8 with mark": "\ufeffné",
		"UTF-16LE":        "\xff\xfen\x00\xe9\x00",
		"UTF-16BE":        "\xfe\xff\x00n\x00\xe9",
	} {
		if text, err := textio.Read(strings.NewReader(saved), int64(len("né"))); err != nil || string(text) != "né" {
			t.Errorf("%s: got %q, %v", name, text, err)
		}
	}
}

func TestEndlessInputStopsAtTheLimit(t *testing.T) {
	_, err := textio.Read(rand.Reader, 1<<20)
	if !errors.Is(err, textio.ErrTooLarge) || err.Error() != "larger than the limit of 1 MiB" {
		t.Errorf("got %v", err)
	}
}

func TestASettingsErrorsNeverQuoteItsValue(t *testing.T) {
	const secret = "hunter2"
	folder := filepath.Join(t.TempDir(), secret)
	large := filepath.Join(folder, "large")
	if err := errors.Join(os.Mkdir(folder, 0o700), os.WriteFile(large, make([]byte, 2<<20), 0o600)); err != nil {
		t.Fatal(err)
	}
	for value, cause := range map[string]string{
		secret:                      "no such file",
		strings.Repeat(secret, 999): "too long",
		folder:                      "is a directory",
		large:                       "limit of 1 MiB",
	} {
		_, err := textio.ReadSetting("KEY_FILE", value)
		if err == nil || strings.Contains(err.Error(), secret) || !strings.Contains(err.Error(), "KEY_FILE") || !strings.Contains(err.Error(), cause) {
			t.Errorf("want the setting and %q, and not the value; got %v", cause, err)
		}
	}
	if _, err := textio.ReadSetting("KEY_FILE", secret); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the cause is lost: %v", err)
	}
}
