package files

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// startsJSON leaves YAML's own use of braces, with bare keys, to the YAML parser.
var startsJSON = regexp.MustCompile(`^(\{\s*["}]|\[\s*[{\]])`)

// jsonStream hands over a List's items one by one.
type jsonStream struct {
	decoder *json.Decoder
	value   *budget
	lines   *lineCounter
	into    *collection
}

type lineCounter int

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

func readJSON(text io.Reader, into *collection) error {
	s := jsonStream{lines: new(lineCounter), into: into}
	s.value = &budget{from: io.TeeReader(text, s.lines)}
	s.decoder = json.NewDecoder(s.value)
	for {
		s.allow(maxObject, errObjectTooLarge)
		s.decoder.More() // brings the next value's start into the buffer
		if next, _ := bufio.NewReader(s.decoder.Buffered()).Peek(1); !bytes.ContainsAny(next, "{[") {
			// What follows may be a separator, a prompt or YAML, or nothing.
			rest, _ := io.ReadAll(s.decoder.Buffered())
			return readYAML(io.MultiReader(bytes.NewReader(rest), text), int(*s.lines)-bytes.Count(rest, []byte("\n")), into)
		}
		token, err := s.decoder.Token()
		if token == json.Delim('{') {
			err = s.document()
		} else if err == nil {
			err = s.items("")
		}
		if err != nil {
			return s.locate(err)
		}
	}
}

func (s jsonStream) allow(size int64, exceeded error) {
	s.value.left, s.value.exceeded = size, exceeded
}

// document reads the rest of an object that has been opened.
func (s jsonStream) document() error {
	fields := map[string]json.RawMessage{}
	var kind string
	isList := false
	for s.decoder.More() {
		key, err := s.decoder.Token()
		if err != nil {
			return err
		}
		if s.allow(maxObject, errObjectTooLarge); kind == snapshotKind {
			s.allow(maxSection, fmt.Errorf("a part of the snapshot is larger than the limit of %d MiB", maxSection>>20))
		}
		if key == "items" {
			isList = true
			if err := s.list(kind); err != nil {
				return err
			}
			continue
		}
		var value json.RawMessage
		if err := s.decoder.Decode(&value); err != nil {
			return err
		}
		if fields[fmt.Sprint(key)] = value; key == "kind" {
			_ = json.Unmarshal(value, &kind) // the collection names a kind that is no string
		}
	}
	if _, err := s.decoder.Token(); err != nil || isList {
		return err
	}
	object, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	return s.into.add(object, "")
}

func (s jsonStream) list(kind string) error {
	switch token, err := s.decoder.Token(); token {
	case nil:
		return err
	case json.Delim('['):
		return s.items(kind)
	}
	return errors.New("items is not a list")
}

// items reads the rest of an array that has been opened.
func (s jsonStream) items(listKind string) error {
	for s.decoder.More() {
		s.allow(maxObject, errObjectTooLarge)
		var item json.RawMessage
		if err := s.decoder.Decode(&item); err != nil {
			return err
		}
		if err := s.into.add(item, listKind); err != nil {
			return err
		}
	}
	_, err := s.decoder.Token()
	return err
}

// locate adds the line. The decoder stops before the value that it cannot read,
// and that value is parsed again to find the place within it.
func (s jsonStream) locate(err error) error {
	rest, _ := io.ReadAll(s.decoder.Buffered())
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("line %d: the JSON is cut short", *s.lines+1)
	}
	if _, broken := errors.AsType[*json.SyntaxError](err); broken {
		rest = bytes.TrimLeft(rest, " \t\r\n")
		if fault, is := errors.AsType[*json.SyntaxError](json.Unmarshal(rest, new(json.RawMessage))); is && fault.Error() == err.Error() {
			rest = rest[max(fault.Offset-1, 0):]
		}
		err = fmt.Errorf("broken JSON: %w", err)
	}
	return fmt.Errorf("line %d: %w", int(*s.lines)+1-bytes.Count(rest, []byte("\n")), err)
}
