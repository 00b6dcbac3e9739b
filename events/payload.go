package events

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/unmoor/unmoor/internal/base/textio"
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
	if err := unmarshalText(payload, MaxSize, into); err != nil {
		return fmt.Errorf("%w: not %s in JSON: %.200s", ErrMalformed, what, err.Error())
	}
	return nil
}

func unmarshalText(payload []byte, limit int64, into any) error {
	text, err := textio.Read(bytes.NewReader(payload), limit)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}
