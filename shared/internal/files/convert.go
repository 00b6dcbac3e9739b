package files

import (
	"encoding/json"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// converter stops at the limits while it expands aliases, which the libraries' conversions do not.
type converter struct{ size int }

func toJSON(node *yaml.Node) ([]byte, error) {
	value, err := new(converter).value(node, 0)
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func (c *converter) value(node *yaml.Node, depth int) (any, error) {
	const punctuation = 4
	switch c.size += len(node.Value) + punctuation; {
	case c.size > maxObject:
		return nil, errObjectTooLarge
	case depth > maxDepth:
		return nil, fmt.Errorf("the object is nested deeper than the limit of %d levels", maxDepth)
	}
	switch node.Kind {
	case yaml.AliasNode:
		return c.value(node.Alias, depth+1)
	case yaml.MappingNode:
		return c.mapping(node, depth)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if items[i], err = c.value(item, depth+1); err != nil {
				return nil, err
			}
		}
		return items, nil
	}
	switch node.ShortTag() {
	case "!!null", "!!bool", "!!int":
		var value any
		err := node.Decode(&value)
		return value, err
	}
	// No field that the rules read is a fraction, and a time must keep its digits.
	return node.Value, nil
}

func (c *converter) mapping(node *yaml.Node, depth int) (any, error) {
	fields := map[string]any{}
	for i := 0; i < len(node.Content); i += 2 {
		key := node.Content[i].Value
		if _, twice := fields[key]; twice {
			return nil, fmt.Errorf("the key %q comes twice; put a line with --- between objects", key)
		}
		c.size += len(key)
		var err error
		if fields[key], err = c.value(node.Content[i+1], depth+1); err != nil {
			return nil, err
		}
	}
	merge, merges := fields["<<"]
	if !merges {
		return fields, nil
	}
	delete(fields, "<<")
	bases, several := merge.([]any)
	if !several {
		bases = []any{merge}
	}
	for _, base := range bases {
		inherited, is := base.(map[string]any)
		if !is {
			return nil, errors.New("<< must merge a mapping")
		}
		for key, value := range inherited {
			if _, set := fields[key]; !set {
				fields[key] = value
			}
		}
	}
	return fields, nil
}
