package documents

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// batchSize is how much of a long List is parsed at a time.
const batchSize = 256 << 10

// yamlStream gives the parser one piece at a time, since that builds a tree of
// all that it is given. A piece is a document, or a run of a long List's items.
type yamlStream struct {
	reader *Reader
	emit   func(Document) error
	// piece starts after so many lines of the file.
	piece  bytes.Buffer
	before int
	// keys are the document's top-level keys so far.
	keys map[string]bool
	// inItems means that the last of them is "items". itemIndent is where an item's dash stands, or -1 before the first.
	inItems    bool
	itemIndent int
	list       Type
}

// readYAML takes a section that starts after so many lines of its file.
func (r *Reader) readYAML(section io.Reader, before int, emit func(Document) error) error {
	s := &yamlStream{reader: r, emit: emit, before: before, keys: map[string]bool{}}
	lines := bufio.NewScanner(section)
	lines.Buffer(nil, MaxSize)
	for number := before + 1; lines.Scan(); number++ {
		if err := s.cutBefore(lines.Bytes(), number); err != nil {
			return err
		}
		s.piece.Write(lines.Bytes())
		if s.piece.WriteByte('\n'); s.piece.Len() > MaxSize {
			return fmt.Errorf("line %d: %w", s.before+1, errTooLarge)
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", s.before+1, errTooLarge)
	}
	if lines.Err() != nil {
		return lines.Err()
	}
	return s.flush(true)
}

// cutBefore ends the piece if this line should start another.
func (s *yamlStream) cutBefore(line []byte, number int) (err error) {
	if key, is := topKey(line); is {
		// A key that comes again starts the output of another command, appended with >>.
		if s.keys[key] {
			err = s.flush(true)
			s.before, s.list = number-1, Type{}
			clear(s.keys)
		}
		s.keys[key], s.inItems, s.itemIndent = true, key == "items", -1
		return err
	}
	indent := indentOf(line)
	if !s.inItems || s.itemIndent >= 0 && indent != s.itemIndent || !startsWord(line[indent:], '-') {
		return nil
	}
	if s.itemIndent = indent; s.piece.Len() > batchSize {
		err = s.flush(false)
		s.piece.WriteString("items:\n")
		s.before = number - 2
	}
	return err
}

func topKey(line []byte) (string, bool) {
	end := bytes.IndexAny(line, ": \t#\"'{[")
	if end <= 0 || !startsWord(line[end:], ':') {
		return "", false
	}
	return string(line[:end]), true
}

// startsWord reports whether text starts with mark, followed by a space or by nothing.
func startsWord(text []byte, mark byte) bool {
	return len(text) > 0 && text[0] == mark && (len(text) == 1 || text[1] == ' ' || text[1] == '\t')
}

// flush parses the piece, and empties it. last means that it ends its document.
func (s *yamlStream) flush(last bool) error {
	defer s.piece.Reset()
	if err := s.reader.admit(s.piece.Bytes()); err != nil {
		return fmt.Errorf("line %d: %w", s.before+1, err)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(s.piece.Bytes(), &document); err != nil {
		line, reason := 1, strings.TrimPrefix(err.Error(), "yaml: ")
		if _, err := fmt.Sscanf(reason, "line %d:", &line); err == nil {
			_, reason, _ = strings.Cut(reason, ": ")
		}
		line += s.before
		return s.emit(Document{Line: line, Text: s.piece.Bytes(), Err: fmt.Errorf("line %d: broken YAML: %s", line, reason)})
	}
	if len(document.Content) == 0 {
		return nil
	}
	root := document.Content[0]
	items := field(root, "items")
	switch {
	case root.Kind == yaml.SequenceNode:
		return s.emitAll(Whole, root.Content...)
	case items.IsZero():
		return s.emitAll(Whole, root)
	}
	s.list = Type{cmp.Or(field(root, "apiVersion").Value, s.list.APIVersion), cmp.Or(field(root, "kind").Value, s.list.Kind)}
	if err := s.emitAll(Item, items.Content...); err != nil || !last {
		return err
	}
	return s.emit(Document{Line: s.before + root.Line, Part: ListEnd, List: s.list})
}

// field returns the zero Node if there is no such key.
func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return &yaml.Node{}
}

func (s *yamlStream) emitAll(part Part, nodes ...*yaml.Node) error {
	for _, node := range nodes {
		if node.ShortTag() == "!!null" {
			continue
		}
		d := Document{Line: s.before + node.Line, Text: s.piece.Bytes(), Part: part, List: s.list}
		var err error
		if d.JSON, err = s.reader.toJSON(node); err != nil {
			d.Err = fmt.Errorf("line %d: %w", d.Line, err)
		}
		if errors.Is(err, errAliasing) {
			return d.Err
		}
		if err := s.emit(d); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) toJSON(node *yaml.Node) ([]byte, error) {
	if err := r.prepare(node, 0, false); err != nil {
		return nil, err
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, err
	}
	return json.Marshal(value)
}
