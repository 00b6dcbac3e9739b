package documents

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/unmoor/unmoor/internal/base/textio"
)

// The YAML library limits neither its memory nor its time, so a small file could exhaust both.
const (
	// maxMarks bounds the punctuation in a piece, and with that the parser's tree, which takes 160 bytes a value.
	maxMarks = 1_000_000
	// maxKeys bounds one mapping, in which the library compares every key with every other.
	maxKeys = 5_000
	// maxDepth is also that of the JSON and YAML parsers, which do not follow aliases.
	maxDepth = 10_000
)

var errAliasing = fmt.Errorf("YAML aliasing makes the input %w of %d MiB", textio.ErrTooLarge, MaxSize>>20)

// admit checks a piece before it is parsed.
func (r *Reader) admit(piece []byte) error {
	marks := 0
	for _, mark := range []string{",", ":", "- ", "-\n", "-\t", "-\r", "[", "{", "?"} {
		marks += bytes.Count(piece, []byte(mark))
	}
	if marks > maxMarks {
		return fmt.Errorf("one object is %w of %d values", textio.ErrTooLarge, maxMarks)
	}
	// Aliases that stay in proportion to the text never reach their limit, however long that is.
	const fairGrowth = 4
	r.expanded = max(r.expanded-fairGrowth*len(piece), 0)
	return nil
}

// prepare checks the limits on what node expands to, and tags it so that it decodes to JSON's types.
func (r *Reader) prepare(node *yaml.Node, depth int, aliased bool) error {
	const perValue = 16
	if aliased {
		if r.expanded += perValue + len(node.Value); r.expanded > MaxSize {
			return errAliasing
		}
	}
	if depth > maxDepth {
		return fmt.Errorf("the object is nested deeper than the limit of %d levels", maxDepth)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return r.prepare(node.Alias, depth+1, true)
	case yaml.MappingNode:
		if err := prepareKeys(node); err != nil {
			return err
		}
	case yaml.ScalarNode:
		// No field that unmoor reads is a fraction, and a version or a time must keep its digits.
		if tag := node.ShortTag(); tag != "!!null" && tag != "!!bool" && tag != "!!int" && tag != "!!merge" {
			node.Tag = "!!str"
		}
	}
	for _, child := range node.Content {
		if err := r.prepare(child, depth+1, aliased); err != nil {
			return err
		}
	}
	return nil
}

// prepareKeys stops at the first repeated key, where the library would word an error for every pair.
func prepareKeys(mapping *yaml.Node) error {
	if len(mapping.Content) > 2*maxKeys {
		return fmt.Errorf("a mapping is %w of %d keys", textio.ErrTooLarge, maxKeys)
	}
	seen := map[string]bool{}
	for i := 0; i < len(mapping.Content); i += 2 {
		key := mapping.Content[i]
		if seen[key.Value] {
			return fmt.Errorf("the key %q comes twice; put a line with --- between objects", key.Value)
		}
		seen[key.Value] = true
		if tag := key.ShortTag(); key.Kind != yaml.ScalarNode || tag != "!!str" && tag != "!!merge" {
			mapping.Content[i] = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key.Value}
		}
	}
	return nil
}
