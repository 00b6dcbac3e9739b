// Package files reads a cluster from what people save and paste, and writes the
// snapshot file. Dumps are read a few objects at a time, and only what the rules read is kept.
package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/unmoor/unmoor/shared/internal/state"
)

// The limits. A dump of 5,000 nodes with 150,000 pods is about 1.5 GiB.
const (
	maxInput = 8 << 30
	// maxObject is ten times what etcd stores.
	maxObject = 16 << 20
	// maxSection bounds one kind's objects in a snapshot, where they are trimmed.
	maxSection = 512 << 20
	// maxDepth is also that of the JSON and YAML parsers.
	maxDepth = 10_000
)

var (
	errInputTooLarge  = fmt.Errorf("the input is larger than the limit of %d GiB", maxInput>>30)
	errObjectTooLarge = fmt.Errorf("one object is larger than the limit of %d MiB", maxObject>>20)
	errNotText        = errors.New("this is not text in UTF-8, or in UTF-16 with a byte-order mark; unpack it if it is an archive")
)

// Read takes files, folders, and "-" for stdin.
func Read(paths []string, stdin io.Reader) (*state.Snapshot, error) {
	sources, err := expand(paths)
	if err != nil {
		return nil, err
	}
	c := newCollection()
	input := &budget{left: maxInput, exceeded: errInputTooLarge}
	for _, source := range sources {
		c.lenient = source.inFolder
		if err := source.read(c, input, stdin); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
	}
	snapshot, err := c.snapshot()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(paths, ", "), err)
	}
	return snapshot, nil
}

type source struct {
	path     string
	inFolder bool
}

func (s source) String() string {
	if s.path == "-" {
		return "stdin"
	}
	return s.path
}

// expand adds up the sizes, to refuse too much before reading any.
func expand(paths []string) (sources []source, err error) {
	var total int64
	for _, path := range paths {
		if path == "-" {
			sources = append(sources, source{path: path})
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			sources, total = append(sources, source{path: path}), total+info.Size()
			continue
		}
		folder := os.DirFS(path)
		err = fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
			switch hidden := name != "." && strings.HasPrefix(filepath.Base(name), "."); {
			case err != nil:
				return err
			case hidden && entry.IsDir():
				return fs.SkipDir
			case hidden || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
				return nil
			}
			info, err := fs.Stat(folder, name)
			if err == nil && info.Mode().IsRegular() {
				sources, total = append(sources, source{filepath.Join(path, name), true}), total+info.Size()
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	if total > maxInput {
		return nil, fmt.Errorf("%s: %w", strings.Join(paths, ", "), errInputTooLarge)
	}
	return sources, nil
}

func (s source) read(c *collection, input *budget, stdin io.Reader) error {
	input.from = stdin
	if s.path != "-" {
		file, err := os.Open(s.path)
		if err != nil {
			return errors.Unwrap(err) // the path is added by the caller
		}
		defer file.Close()
		input.from = file
	}
	const window = 64 << 10
	text := bufio.NewReaderSize(transform.NewReader(input, unicode.BOMOverride(transform.Nop)), window)
	start, err := text.Peek(window)
	switch trimmed := bytes.TrimSpace(start); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case bytes.IndexByte(start, 0) >= 0:
		return errNotText
	case startsJSON.Match(trimmed):
		return readJSON(text, c)
	}
	return readYAML(text, 0, c)
}

// budget is io.LimitedReader, but fails at its limit.
type budget struct {
	from     io.Reader
	left     int64
	exceeded error
}

func (b *budget) Read(p []byte) (int, error) {
	if b.left <= 0 {
		return 0, b.exceeded
	}
	n, err := b.from.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	return n, err
}
