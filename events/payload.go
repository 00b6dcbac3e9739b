package events

import (
	"bytes"
	"encoding/json"
	"fmt"
)

func checkSize(payload []byte) error {
	if len(payload) > MaxSize {
		return fmt.Errorf("%w: larger than the limit of %d bytes", ErrMalformed, MaxSize)
	}
	return nil
}

// unmarshal names what the payload should have been, if it is not.
func unmarshal(payload []byte, what string, into any) error {
	if err := checkSize(payload); err != nil {
		return err
	}
	if err := json.Unmarshal(withoutByteOrderMark(payload), into); err != nil {
		return fmt.Errorf("%w: not %s in JSON: %.200s", ErrMalformed, what, err.Error())
	}
	return nil
}

func withoutByteOrderMark(payload []byte) []byte { return bytes.TrimPrefix(payload, []byte("\ufeff")) }
