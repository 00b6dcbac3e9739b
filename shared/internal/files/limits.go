package files

import (
	"fmt"
	"io"

	"github.com/unmoor/unmoor/internal/base/documents"
)

// The limits, beside those of package documents.
const (
	// maxInput is five times a dump of 5,000 nodes with 150,000 pods.
	maxInput = 8 << 30
	maxFiles = 1_000_000
	// maxRatio bounds the text that an archive gives for each of its bytes. Dumps give 10 to 50, and a bomb 1,000.
	maxRatio = 200
	// maxItems bounds the lists in one object. "{}," is three bytes of text, but as a container it takes 400 of memory.
	maxItems = 100_000
	// snapshotBytesPerItem lets a snapshot have more, in proportion to its size. A real one has about 100.
	snapshotBytesPerItem = 40
)

var (
	errInputTooLarge = fmt.Errorf("the input is larger than the limit of %d GiB", maxInput>>30)
	errTooManyFiles  = fmt.Errorf("there are more files than the limit of %d", maxFiles)
	errBomb          = fmt.Errorf("the archive unpacks to more than the limit of %d times its size; if you trust it, unpack it yourself", maxRatio)
)

// tally holds the whole input to its limits.
type tally struct {
	// stored is what was read from disk or stdin, parsed what went to the
	// parsers, and total that and whatever else had to be unpacked.
	stored, parsed, total int64
	files                 int
}

func (t *tally) exceeded() error {
	switch {
	case t.total > maxInput:
		return errInputTooLarge
	case t.parsed > 2*documents.MaxSize+maxRatio*t.stored:
		return errBomb
	}
	return nil
}

func (t *tally) storing(from io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		n, err := from.Read(p)
		t.stored += int64(n)
		return n, err
	})
}

func (t *tally) parsing(from io.Reader) io.Reader {
	return readerFunc(func(p []byte) (int, error) {
		if err := t.exceeded(); err != nil {
			return 0, err
		}
		n, err := from.Read(p)
		t.parsed, t.total = t.parsed+int64(n), t.total+int64(n)
		return n, err
	})
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// checkItems counts the items of all lists in valid JSON, without the memory that decoding them would take.
func checkItems(object []byte, limit int) error {
	if len(object) < 2*limit {
		return nil
	}
	var open []byte
	items, inString := 0, false
	for i := 0; i < len(object) && items <= limit; i++ {
		switch c := object[i]; {
		case c == '"':
			inString = !inString
		case inString && c == '\\':
			i++
		case inString:
		case c == '[' || c == '{':
			open = append(open, c)
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		}
		if c := object[i]; !inString && (c == '[' || c == ',' && open[len(open)-1] == '[') {
			items++
		}
	}
	if items > limit {
		return fmt.Errorf("its lists hold more than the limit of %d items", limit)
	}
	return nil
}
