// Package numbered reads clouds whose ids are numbers, and whose lists are
// paged by position and cannot be filtered by id.
package numbered

import (
	"fmt"
	"strconv"
)

// Parse reads a positive decimal id.
func Parse[ID ~string](id ID) (int64, error) {
	number, err := strconv.ParseUint(string(id), 10, 63)
	if err != nil || number == 0 {
		return 0, fmt.Errorf("%.64q is not a positive decimal number", string(id))
	}
	return int64(number), nil
}

// Format spells an id.
func Format[ID ~string](number int64) ID { return ID(strconv.FormatInt(number, 10)) }

// Canonical gives every spelling of a number the same id. What names the text
// for an error.
func Canonical[ID ~string](what, text string) (ID, error) {
	number, err := Parse(text)
	if err != nil {
		return "", fmt.Errorf("%s: %w", what, err)
	}
	return Format[ID](number), nil
}
