package files

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/unmoor/unmoor/internal/base/documents"
	"github.com/unmoor/unmoor/internal/base/textio"
)

// A bundle is a folder or an archive. Support tools put logs, tables and much
// else beside the objects, so no one file can refuse it.

// headSize is how much of a file is looked at to tell what it holds.
const headSize = 4 << 10

var (
	// startsObject is how kubectl's output starts, after any warnings and comments.
	startsObject = regexp.MustCompile(`^((#|---|Warning: |[IWE]\d{4} ).*\n|\s)*[\s\[{]*"?(apiVersion|kind)"?\s*:`)
	// A log may quote objects, but not as they are now.
	logName     = regexp.MustCompile(`(\.log(\.\d+)?|(^|/)logs\.txt)$`)
	archiveName = regexp.MustCompile(`\.(zip|tgz|tar(\.\w+)?)$`)
	kindField   = regexp.MustCompile(`(?m)(?:^[ \t-]*|[{,]\s*)"?kind"?\s*:\s*["']?(\w+)`)
)

func hasManifestName(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

func isHidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.HasPrefix(part, ".") && part != "." && part != ".."
	})
}

func (l *loader) readFolder(root string) error {
	folder := os.DirFS(root)
	return fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		shown := filepath.Join(root, name)
		switch {
		case err != nil && name == ".":
			return err
		case err != nil:
			l.gaps.note(shown, withoutPath(err))
			return nil
		case entry.IsDir() && isHidden(name):
			return fs.SkipDir
		case entry.IsDir():
			return nil
		case !entry.Type().IsRegular() && !hasManifestName(name):
			// A sosreport links to the /proc and /dev of its host, which here are ours.
			return nil
		}
		// Size 0 also keeps us from opening a pipe or a device.
		var size int64
		if info, err := fs.Stat(folder, name); err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
		l.tally.stored += size
		return l.readMember(shown, name, size, func() (io.ReadCloser, error) { return folder.Open(name) })
	})
}

// readMember reads one file of a bundle. It fails only at a limit on the whole input.
func (l *loader) readMember(shown, name string, size int64, open func() (io.ReadCloser, error)) error {
	if l.tally.files++; l.tally.files > maxFiles {
		return errTooManyFiles
	}
	switch {
	case isHidden(name):
		return nil
	case size == 0 || logName.MatchString(name):
		l.gaps.passedOver++
		return nil
	case archiveName.MatchString(name):
		l.gaps.note(shown, errors.New("an archive inside a folder or an archive is not opened; give it with its own -f"))
		return nil
	case hasManifestName(name) && size > maxInput-l.tally.total:
		return errInputTooLarge
	}
	file, err := open()
	if err != nil {
		l.gaps.note(shown, withoutPath(err))
		return nil
	}
	defer file.Close()
	// A failure to read comes again below, or in the archive's next entry.
	head, _ := io.ReadAll(io.LimitReader(file, headSize))
	start, _ := textio.Read(bytes.NewReader(head), 2*headSize)
	if !hasManifestName(name) && !startsObject.Match(start) {
		l.gaps.passedOver++
		return nil
	}
	l.readMemberObjects(shown, start, io.MultiReader(bytes.NewReader(head), file))
	return l.tally.exceeded()
}

// readMemberObjects names the file as a gap if it is broken and holds a kind that the rules read.
func (l *loader) readMemberObjects(shown string, start []byte, file io.Reader) {
	var first error
	objects, needed, neededBefore := 0, false, l.into.needed
	err := l.readObjects(shown, file, func(d documents.Document, fault error) error {
		switch {
		case fault == nil:
			objects++
		case first == nil && !errors.Is(fault, errNoKind) && !errors.Is(fault, errPlainText):
			first, needed = fault, namesNeededKind(d)
		}
		return nil
	})
	if first == nil {
		first = err
	}
	switch {
	case first != nil && (needed || l.into.needed > neededBefore || namesNeededKind(documents.Document{Text: start})):
		l.gaps.note(shown, first)
	case objects == 0:
		l.gaps.passedOver++
	}
}

// namesNeededKind guesses, from text that may not parse, whether the rules would have read it.
func namesNeededKind(d documents.Document) bool {
	for _, match := range kindField.FindAllSubmatch(d.Text[:min(len(d.Text), headSize)], -1) {
		for known := range readers {
			if kind, _, _ := strings.Cut(known, "."); kind == strings.TrimSuffix(string(match[1]), "List") {
				return true
			}
		}
	}
	return false
}

func withoutPath(err error) error {
	if withPath, is := errors.AsType[*fs.PathError](err); is {
		return withPath.Err
	}
	return err
}
