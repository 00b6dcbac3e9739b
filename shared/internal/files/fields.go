package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Tools that redact or rewrite a dump leave values that Kubernetes' types refuse,
// such as a machineID of zeros without quotes. That matters only if a rule reads the field.

// readFunc is one of the readers.
type readFunc = func(*collection, []byte) error

// badField is a value that does not decode.
type badField struct {
	path string
	err  error
	// set changes it in the object.
	set func(any)
	// probe is a value that does decode there. It is nil if the field wants a list or a mapping.
	probe any
}

// probes has a value for each of Kubernetes' simple types. "1" is a quantity too. The
// time is later than any real one, since the newest time in the files is their present.
var probes = []any{"1", 1, true, "9001-02-03T04:05:06.000000Z"}

// readWithoutBadFields reads an object for which read gave the error refusal. To learn whether
// the rules read a field, it sees whether a value there changes what read keeps. For a list or
// a mapping that cannot tell, so those are left out and named.
func (c *collection) readWithoutBadFields(read readFunc, data []byte, refusal error) (leftOut []string, err error) {
	var object map[string]any
	decoder := json.NewDecoder(bytes.NewReader(data))
	if decoder.UseNumber(); decoder.Decode(&object) != nil {
		return nil, refusal
	}
	search := fieldSearch{read: read}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		search.visit(object[key], key, func(v any) { object[key] = v }, func(v any) any { return map[string]any{key: v} })
	}
	if len(search.found) == 0 || len(search.found) > mostBadFields {
		return nil, worded("", refusal)
	}
	for _, field := range search.found {
		field.set(nil)
	}
	without, err := kept(read, encode(object))
	if err != nil {
		return nil, worded("", refusal)
	}
	for _, field := range search.found {
		if field.probe == nil {
			leftOut = append(leftOut, worded(field.path, field.err).Error()+", so it was left out")
			continue
		}
		field.set(field.probe)
		if with, _ := kept(read, encode(object)); !reflect.DeepEqual(with, without) {
			return nil, worded(field.path, field.err)
		}
		field.set(nil)
	}
	return leftOut, read(c, encode(object))
}

// mostBadFields bounds the work, since the object is read again for each.
const mostBadFields = 100

// fieldSearch finds all bad fields, where a decoder names only the first, and not always its place.
type fieldSearch struct {
	read  readFunc
	found []badField
}

// visit is given a value and alone, which makes an object that holds nothing but a value in that place.
func (s *fieldSearch) visit(value any, path string, set func(any), alone func(any) any) {
	if len(s.found) > mostBadFields {
		return
	}
	try := func(v any) error {
		// Readers refuse an object without a name. Decoding merges the two metadata fields, if there are two.
		_, err := kept(s.read, append([]byte(`{"metadata":{"name":"x"},`), encode(alone(v))[1:]...))
		return err
	}
	err := try(value)
	if err == nil {
		return
	}
	const deepest = 16
	shallow := strings.Count(path, ".") < deepest
	if fields, is := value.(map[string]any); is && shallow && try(map[string]any{}) == nil {
		for _, key := range slices.Sorted(maps.Keys(fields)) {
			s.visit(fields[key], path+"."+key, func(v any) { fields[key] = v }, func(v any) any { return alone(map[string]any{key: v}) })
		}
		return
	}
	if items, is := value.([]any); is && shallow && try([]any{}) == nil {
		for i, item := range items {
			s.visit(item, path, func(v any) { items[i] = v }, func(v any) any { return alone([]any{v}) })
		}
		return
	}
	field := badField{path: path, err: err, set: set}
	if i := slices.IndexFunc(probes, func(probe any) bool { return try(probe) == nil }); i >= 0 {
		field.probe = probes[i]
	}
	s.found = append(s.found, field)
}

// kept returns what read would keep of an object, and the newest time that it sees in it.
func kept(read readFunc, data []byte) (any, error) {
	scratch := newCollection()
	err := read(scratch, data)
	return []any{scratch.objects, scratch.newest}, err
}

func encode(value any) []byte {
	data, _ := json.Marshal(value) // it came from JSON
	return data
}

func worded(path string, err error) error {
	if wrong, is := errors.AsType[*json.UnmarshalTypeError](err); is {
		if path == "" {
			path = wrong.Field
		}
		return fmt.Errorf("%s holds a value of type %s, where Kubernetes has %s", path, wrong.Value, wrong.Type.Kind())
	}
	if path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}
