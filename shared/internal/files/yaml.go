package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// batchSize is how much of a long List is parsed at a time.
const batchSize = 1 << 20

var (
	// Besides YAML's own separators, a paste has code fences and shell prompts.
	separator = regexp.MustCompile("^(---+(\\s|$)|\\.\\.\\.\\s*$|```|~~~|(\\S*[$%] |PS .*> )(k|kubectl|oc) )")
	topKey    = regexp.MustCompile(`^([\w-]+):(\s|$)`)
	itemStart = regexp.MustCompile(`^ *-(\s|$)`)
	described = regexp.MustCompile(`^\s*Name:\s`)
	tabulated = regexp.MustCompile(`^\s*(NAME|NAMESPACE|LAST SEEN)\s+[A-Z]`)
	yamlLine  = regexp.MustCompile(`^yaml: (line (\d+): )?`)
)

// yamlStream cuts text into pieces that parse by themselves: documents, and
// runs of a long List's items.
type yamlStream struct {
	into *collection
	// piece starts after so many lines of the file.
	piece  bytes.Buffer
	before int
	// keys are the document's top-level keys so far, and section is the last.
	keys    map[string]bool
	section string
	// itemIndent is where the dash of an item stands, once that is known.
	itemIndent int
	hasContent bool
}

// readYAML takes text that starts after so many lines of its file.
func readYAML(text io.Reader, before int, into *collection) error {
	s := &yamlStream{into: into, before: before, keys: map[string]bool{}}
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, maxObject)
	number := before
	for lines.Scan() {
		number++
		// Files that were joined each bring their byte-order mark.
		if err := s.take(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")), number); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: %w", number+1, errObjectTooLarge)
	}
	if lines.Err() != nil {
		return lines.Err()
	}
	return s.endDocument(number)
}

func (s *yamlStream) take(line []byte, number int) error {
	var err error
	switch indented := len(line) == 0 || line[0] == ' '; {
	case !indented && separator.Match(line):
		return s.endDocument(number)
	case !s.hasContent && described.Match(line):
		return fmt.Errorf("line %d: this is the text of `kubectl describe`, which leaves out too much; use `kubectl get ... -o yaml`", number)
	case !s.hasContent && tabulated.Match(line):
		return fmt.Errorf("line %d: this is a table from `kubectl get`; add `-o yaml` to that command", number)
	case !indented && topKey.Match(line):
		// A key that comes again starts the output of another command, appended with >>.
		key := string(line[:bytes.IndexByte(line, ':')])
		if s.keys[key] {
			err = s.endDocument(number - 1)
		}
		s.keys[key], s.section, s.itemIndent = true, key, -1
	case s.section == "items" && (s.itemIndent < 0 || len(line) > s.itemIndent && line[s.itemIndent] == '-') && itemStart.Match(line):
		if s.itemIndent < 0 {
			s.itemIndent = bytes.IndexByte(line, '-')
		}
		if s.piece.Len() > batchSize && bytes.IndexByte(line, '-') == s.itemIndent {
			err = s.parse(number - 2)
			s.piece.WriteString("items:\n")
		}
	}
	if content := bytes.TrimSpace(line); len(content) > 0 && content[0] != '#' {
		s.hasContent = true
	}
	s.piece.Write(line)
	s.piece.WriteByte('\n')
	if err == nil && s.piece.Len() > maxObject {
		return fmt.Errorf("line %d: %w", s.before+1, errObjectTooLarge)
	}
	return err
}

func (s *yamlStream) endDocument(next int) error {
	clear(s.keys)
	s.section, s.hasContent = "", false
	return s.parse(next)
}

// parse empties the piece. The next one starts after so many lines.
func (s *yamlStream) parse(next int) error {
	defer func() {
		s.piece.Reset()
		s.before = next
	}()
	// JSON that follows a prompt, a fence or a comment is YAML too.
	var document yaml.Node
	if err := yaml.Unmarshal(s.piece.Bytes(), &document); err != nil {
		match := yamlLine.FindStringSubmatch(err.Error())
		if match == nil {
			return err
		}
		line, _ := strconv.Atoi(match[2])
		return fmt.Errorf("line %d: broken YAML: %s", s.before+max(line, 1), strings.TrimPrefix(err.Error(), match[0]))
	}
	for _, root := range document.Content {
		objects, listKind := itemsOf(root)
		for _, object := range objects {
			converted, err := toJSON(object)
			if err == nil {
				err = s.into.add(converted, listKind)
			}
			if err != nil {
				return fmt.Errorf("line %d: %w", s.before+object.Line, err)
			}
		}
	}
	return nil
}

func itemsOf(root *yaml.Node) (objects []*yaml.Node, listKind string) {
	if root.Kind == yaml.SequenceNode {
		return root.Content, ""
	}
	objects = []*yaml.Node{root}
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		switch value := root.Content[i+1]; root.Content[i].Value {
		case "items":
			objects = value.Content
		case "kind":
			listKind = value.Value
		}
	}
	return objects, listKind
}
