// Package eventfile reads events as people save them: from a console, an
// editor, or the output of aws, gcloud and `unmoor dead-letters`.
package eventfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/base/documents"
	"github.com/unmoor/unmoor/internal/base/textio"
)

// maxSize is the limit for a whole file. Each event in it has events.MaxSize.
const maxSize = 4 << 20

// Read returns the signals of all events in the file, or none if any is malformed.
func Read(file io.Reader) ([]events.Signal, error) {
	content, err := textio.Read(file, maxSize)
	if err != nil {
		return nil, err
	}
	var all []events.Signal
	count := 0
	err = new(documents.Reader).Read(bytes.NewReader(content), func(d documents.Document) error {
		switch {
		case d.Err != nil:
			return d.Err
		case d.Part != documents.Whole:
			return fmt.Errorf("line %d: this is a List of Kubernetes objects, not an event", d.Line)
		case d.JSON[0] != '{':
			return fmt.Errorf("line %d: this is plain text, not an event in JSON or YAML", d.Line)
		}
		for _, payload := range unwrap(d.JSON) {
			count++
			signals, err := events.Decode(payload)
			if err != nil {
				return fmt.Errorf("event %d: %w", count, err)
			}
			all = append(all, signals...)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case count == 0:
		return nil, errors.New("holds no event")
	}
	return all, nil
}

// unwrap takes the events out of the envelopes that tools print.
func unwrap(document []byte) (payloads [][]byte) {
	var envelope struct {
		// Messages is from `aws sqs receive-message`.
		Messages []struct{ Body string }
		// Parked and Payload are from `unmoor dead-letters list`.
		Parked, Payload string
	}
	_ = json.Unmarshal(document, &envelope) // What is no envelope is left to the decoders.
	switch {
	case envelope.Messages != nil:
		for _, message := range envelope.Messages {
			payloads = append(payloads, []byte(message.Body))
		}
		return payloads
	case envelope.Parked != "":
		return [][]byte{[]byte(envelope.Payload)}
	}
	return [][]byte{document}
}
