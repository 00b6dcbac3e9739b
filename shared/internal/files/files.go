// Package files reads a cluster from what people save, paste and attach, and writes the
// snapshot file. Dumps are read a few objects at a time, and only what the rules read is kept.
package files

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/unmoor/unmoor/internal/base/documents"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// loader is one call of Read.
type loader struct {
	into      *collection
	documents documents.Reader
	tally     tally
	gaps      gaps
}

// Read takes files, folders, archives, and "-" for stdin.
func Read(paths []string, stdin io.Reader) (*state.Snapshot, error) {
	l := &loader{into: newCollection(), documents: documents.Reader{LargeKind: snapshotKind}}
	for _, path := range paths {
		if err := l.readPath(path, stdin); err != nil {
			return nil, err
		}
	}
	snapshot, err := l.into.snapshot()
	if errors.Is(err, errNothingFound) {
		err = l.gaps.explain(err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(paths, ", "), err)
	}
	if snapshot.FromFiles {
		snapshot.Unread = l.gaps.unread()
	}
	return snapshot, nil
}

func (l *loader) readPath(path string, stdin io.Reader) error {
	if path == "-" {
		return about("stdin", l.readStream("stdin", stdin))
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	switch info, err := file.Stat(); {
	case err != nil:
		return err
	case info.IsDir():
		return about(path, l.readFolder(path))
	case info.Size() > maxInput-l.tally.total:
		return about(path, errInputTooLarge)
	case info.Mode().IsRegular() && isZip(file):
		return about(path, l.readZip(path, file, info.Size()))
	}
	return about(path, l.readStream(path, file))
}

func about(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// readText reads a file that the user named. A fault refuses it, unless it has code
// fences: then it is a bug report or the like, whose prose and logs are expected not to parse.
func (l *loader) readText(name string, file io.Reader) error {
	// longestProse is how many lines, or faults, may pass before the first fence.
	const longestProse = 5000
	var (
		first             error
		firstLine, faults int
		hasFence          bool
	)
	err := l.readObjects(name, file, func(d documents.Document, fault error) error {
		hasFence = hasFence || d.Fenced
		if fault != nil {
			if faults++; first == nil {
				first, firstLine = fault, d.Line
			}
			if d.Fenced || namesNeededKind(d) {
				l.gaps.note(name, fault)
			}
		}
		if first != nil && !hasFence && max(faults, d.Line-firstLine) > longestProse {
			return first
		}
		return nil
	})
	if first != nil && !hasFence {
		return first
	}
	return err
}

// readObjects adds a file's objects to the collection, and tells each how every document fared.
func (l *loader) readObjects(name string, file io.Reader, each func(d documents.Document, fault error) error) error {
	var untyped heldItems
	add := func(d documents.Document) error {
		fault := d.Err
		if fault == nil && d.Part != documents.ListEnd {
			var leftOut []string
			if leftOut, fault = l.into.add(d.JSON, d.List); fault != nil {
				fault = fmt.Errorf("line %d: %w", d.Line, fault)
			}
			for _, field := range leftOut {
				l.gaps.note(name, fmt.Errorf("line %d: %s", d.Line, field))
			}
		}
		if errors.Is(fault, errNoKind) && d.Part == documents.Item && d.List.Kind == "" && untyped.hold(d) {
			return nil
		}
		return each(d, advise(d, fault))
	}
	return l.documents.Read(l.tally.parsing(file), func(d documents.Document) error {
		if d.Part == documents.ListEnd {
			for _, item := range untyped.release() {
				item.Part, item.List = documents.Whole, d.List
				if err := add(item); err != nil {
					return err
				}
			}
		}
		return add(d)
	})
}

// heldItems have no kind of their own, and wait for that of their List. With sorted keys, it follows them.
type heldItems struct {
	items []documents.Document
	size  int
}

func (h *heldItems) hold(d documents.Document) bool {
	const perItem = 1 << 10
	if h.size += perItem + len(d.JSON); h.size > documents.MaxLargeField {
		return false
	}
	d.Text = nil
	h.items = append(h.items, d)
	return true
}

func (h *heldItems) release() []documents.Document {
	items := h.items
	*h = heldItems{}
	return items
}

var (
	described = regexp.MustCompile(`^\s*Name:\s`)
	tabulated = regexp.MustCompile(`^\s*(NAME|NAMESPACE|LAST SEEN)\s+[A-Z]`)
)

// advise words the fault anew if the text is another of kubectl's formats.
func advise(d documents.Document, fault error) error {
	switch {
	case fault != nil && described.Match(d.Text):
		return fmt.Errorf("line %d: this is the text of `kubectl describe`, which leaves out too much; use `kubectl get ... -o yaml`", d.Line)
	case fault != nil && tabulated.Match(d.Text):
		return fmt.Errorf("line %d: this is a table from `kubectl get`; add `-o yaml` to that command", d.Line)
	}
	return fault
}
