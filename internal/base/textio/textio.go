// Package textio turns bytes into text. It takes UTF-8, and UTF-16 that starts
// with a byte-order mark, as PowerShell writes it. It gives UTF-8 without the mark.
package textio

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSettingFile leaves room for a bundle of every public certificate authority.
const maxSettingFile = 1 << 20

// ErrTooLarge is wrapped by the error for text that is longer than its limit.
var ErrTooLarge = errors.New("larger than the limit")

// NewReader is for text that is read as a stream. The caller sets the limit.
func NewReader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// Read returns all of the text, and stops reading once it is past limit bytes.
func Read(r io.Reader, limit int64) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(NewReader(r), limit+1))
	if err != nil {
		return nil, err
	}
	if int64(len(text)) > limit {
		return nil, fmt.Errorf("%w of %s", ErrTooLarge, size(limit))
	}
	return text, nil
}

func size(bytes int64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}

// ReadSetting returns the text of the file at path, which is the value of the
// named variable or flag. Its errors name the setting and never the path,
// because people put the secret itself where its path belongs.
func ReadSetting(setting, path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, SettingError(setting, err)
	}
	defer func() { _ = file.Close() }()
	text, err := Read(file, maxSettingFile)
	if err != nil {
		return nil, SettingError(setting, err)
	}
	return text, nil
}

// SettingError words a failure to read the file that a setting names. If err
// holds an fs.PathError, only its cause is kept, since the rest quotes the path.
func SettingError(setting string, err error) error {
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		err = withPath.Err
	}
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, ErrTooLarge) {
		return fmt.Errorf("read the file that %s names: %w", setting, err)
	}
	return fmt.Errorf("read the file that %s names: %w (it takes a file's path, not its content)", setting, err)
}
