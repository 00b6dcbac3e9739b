// Package documents finds the YAML and JSON documents in what people save and
// paste, and gives each as JSON. A List is given item by item, so that a dump
// of any size needs little memory.
package documents

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/unmoor/unmoor/internal/base/textio"
)

const (
	// MaxSize is the limit for one document or item: ten times what etcd stores.
	MaxSize = 16 << 20
	// MaxLargeField is the limit for each field of a Reader's LargeKind.
	MaxLargeField = 512 << 20
	// headSize is enough to tell text from binary data, and JSON from YAML.
	headSize = 1024
)

var (
	// ErrNotText means binary data.
	ErrNotText  = errors.New("this is not text in UTF-8, or in UTF-16 with a byte-order mark")
	errTooLarge = fmt.Errorf("one object is %w of %d MiB", textio.ErrTooLarge, MaxSize>>20)

	// startsJSON leaves YAML's own use of braces, with bare keys, to the YAML parser.
	startsJSON = regexp.MustCompile(`^\s*((\[\s*)?\{\s*["}]|\[\s*\])`)
)

// Part says how a Document relates to a List, which is any object with the field "items".
type Part int

const (
	// Whole is a document by itself, or an element of a bare array.
	Whole Part = iota
	// Item is one of a List's items.
	Item
	// ListEnd follows the last Item, and has no JSON.
	ListEnd
)

// Type is an object's apiVersion and kind.
type Type struct{ APIVersion, Kind string }

// Document is one value, or the reason why it could not be parsed.
type Document struct {
	JSON []byte
	// Err is a fault of syntax. It names the line.
	Err error
	// Line is where the value starts in its file.
	Line int
	// Text is the start of the text that the value came from. It is valid only during the call that is given it.
	Text []byte
	// Fenced means inside a Markdown code fence.
	Fenced bool

	Part Part
	// List is the type of the List, as far as it has been read: its kind may come after its items.
	List Type
}

// Reader reads files one after another. Its zero value is ready for use.
type Reader struct {
	// LargeKind names a kind of JSON document that may exceed MaxSize.
	LargeKind string

	file, section *bufio.Reader
	// expanded is how much aliases have added. It spans files, or many small ones could each use the whole limit.
	expanded int
}

// Read calls each for every document in the file, and stops if that returns an
// error. A limit, or a failure to read, stops it too.
func (r *Reader) Read(file io.Reader, each func(Document) error) error {
	if r.file == nil {
		r.file, r.section = bufio.NewReaderSize(nil, 64<<10), bufio.NewReader(nil)
	}
	r.file.Reset(textio.NewReader(file))
	switch head, err := r.file.Peek(headSize); {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case bytes.IndexByte(head, 0) >= 0:
		return ErrNotText
	}
	paste := &sections{from: r.file}
	for paste.next() {
		before, fenced := paste.lines-1, paste.fence != nil
		r.section.Reset(paste)
		head, _ := r.section.Peek(headSize) // a failure comes again with the next read
		head = bytes.Clone(head)
		emit := func(d Document) error {
			if d.Fenced = fenced; d.Text == nil {
				d.Text = head
			}
			return each(d)
		}
		read := r.readYAML
		if startsJSON.Match(head) {
			read = r.readJSON
		}
		if err := read(r.section, before, emit); err != nil {
			return err
		}
	}
	return paste.failure()
}
