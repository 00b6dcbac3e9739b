package documents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/unmoor/unmoor/internal/base/textio"
)

var errItemsNoList = errors.New("items is not a list")

// jsonStream hands over a List's items one by one.
type jsonStream struct {
	decoder   *json.Decoder
	source    *meter
	largeKind string
	emit      func(Document) error
	// stopped is emit's own error, which is no fault of the text.
	stopped error
}

// readJSON takes a section that starts after so many lines of its file.
func (r *Reader) readJSON(section io.Reader, before int, emit func(Document) error) error {
	s := &jsonStream{source: &meter{from: section, lines: before}, largeKind: r.LargeKind}
	s.decoder = json.NewDecoder(s.source)
	s.emit = func(d Document) error {
		s.stopped = emit(d)
		return s.stopped
	}
	for {
		s.source.allow(MaxSize, errTooLarge)
		s.decoder.More() // brings the next value's start into the buffer
		if rest := s.buffered(); !bytes.HasPrefix(rest, []byte("{")) && !bytes.HasPrefix(rest, []byte("[")) {
			// YAML may have been appended.
			return r.readYAML(io.MultiReader(bytes.NewReader(rest), section), s.lineOf(rest)-1, emit)
		}
		token, err := s.decoder.Token()
		if token == json.Delim('{') {
			err = s.object()
		} else if err == nil {
			err = s.elements(Document{})
		}
		if err != nil {
			return s.fail(err)
		}
	}
}

// object reads the rest of an object that has been opened.
func (s *jsonStream) object() error {
	d := Document{JSON: []byte("{"), Line: s.lineOf(s.buffered())}
	var own Type
	for s.decoder.More() {
		key, err := s.decoder.Token()
		if err != nil {
			return err
		}
		if key == "items" {
			d.Part = ListEnd
			if err := s.items(own); err != nil {
				return err
			}
			s.source.allow(MaxSize-len(d.JSON), errTooLarge)
			continue
		}
		if own.Kind != "" && own.Kind == s.largeKind {
			s.source.allow(MaxLargeField, fmt.Errorf("a part of the %s is %w of %d MiB", own.Kind, textio.ErrTooLarge, MaxLargeField>>20))
		}
		var value json.RawMessage
		if err := s.decoder.Decode(&value); err != nil {
			return err
		}
		switch key { // A value that is no string leaves the type empty.
		case "apiVersion":
			_ = json.Unmarshal(value, &own.APIVersion)
		case "kind":
			_ = json.Unmarshal(value, &own.Kind)
		}
		name, _ := json.Marshal(key) // a key is a string
		d.JSON = append(append(append(append(d.JSON, name...), ':'), value...), ',')
	}
	if _, err := s.decoder.Token(); err != nil {
		return err
	}
	if d.JSON = append(bytes.TrimSuffix(d.JSON, []byte(",")), '}'); d.Part == ListEnd {
		d.JSON, d.List = nil, own
	}
	return s.emit(d)
}

func (s *jsonStream) items(list Type) error {
	switch token, err := s.decoder.Token(); token {
	case nil:
		return err
	case json.Delim('['):
		return s.elements(Document{Part: Item, List: list})
	}
	return errItemsNoList
}

// elements reads the rest of an array that has been opened, and gives each like d.
func (s *jsonStream) elements(d Document) error {
	for s.decoder.More() {
		s.source.allow(MaxSize, errTooLarge)
		var element json.RawMessage
		if err := s.decoder.Decode(&element); err != nil {
			return err
		}
		d.JSON, d.Line = element, s.lineOf(s.buffered())-bytes.Count(element, []byte("\n"))
		if err := s.emit(d); err != nil {
			return err
		}
	}
	_, err := s.decoder.Token()
	return err
}

// buffered returns what the decoder has read and not yet used. It is valid until the next call.
func (s *jsonStream) buffered() []byte {
	s.source.scratch.Reset()
	_, _ = s.source.scratch.ReadFrom(s.decoder.Buffered()) // from memory
	return s.source.scratch.Bytes()
}

// lineOf returns the line on which rest, the end of what has been read, starts.
func (s *jsonStream) lineOf(rest []byte) int {
	return s.source.lines + 1 - bytes.Count(rest, []byte("\n"))
}

// fail adds the line, and gives a fault of syntax as a Document. The decoder stops before
// the value that it cannot read, and that value is parsed again to find the place within it.
func (s *jsonStream) fail(err error) error {
	rest := s.buffered()
	_, broken := errors.AsType[*json.SyntaxError](err)
	switch {
	case s.stopped != nil:
		return s.stopped
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		rest, err = nil, errors.New("the JSON is cut short")
	case broken:
		rest = bytes.TrimLeft(rest, " \t\r\n")
		if fault, is := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, new(json.RawMessage))); is && fault.Error() == err.Error() {
			rest = rest[max(fault.Offset-1, 0):]
		}
		err = fmt.Errorf("broken JSON: %w", err)
	case !errors.Is(err, errItemsNoList):
		return fmt.Errorf("line %d: %w", s.lineOf(rest), err)
	}
	return s.emit(Document{Line: s.lineOf(rest), Err: fmt.Errorf("line %d: %w", s.lineOf(rest), err)})
}

// meter counts lines, and fails once more has been read than was allowed.
type meter struct {
	from     io.Reader
	lines    int
	left     int
	exceeded error
	scratch  bytes.Buffer
}

func (m *meter) allow(size int, exceeded error) { m.left, m.exceeded = size, exceeded }

func (m *meter) Read(p []byte) (int, error) {
	// Small reads keep the decoder's buffer short, whose lines are counted for every item.
	const most = 4 << 10
	if m.left <= 0 {
		return 0, m.exceeded
	}
	n, err := m.from.Read(p[:min(len(p), m.left, most)])
	m.left -= n
	m.lines += bytes.Count(p[:n], []byte("\n"))
	return n, err
}
