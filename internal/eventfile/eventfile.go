// Package eventfile reads events as people save them: from a console, an
// editor, or the output of aws, gcloud and `unmoor dead-letters`.
package eventfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	k8syaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/events"
)

// maxSize is the limit for a whole file. Each event in it has events.MaxSize.
const maxSize = 4 << 20

// Read returns the signals of all events in the file, or none if any is malformed.
func Read(file io.Reader) ([]events.Signal, error) {
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(content) > maxSize:
		return nil, fmt.Errorf("larger than the limit of %d MiB", maxSize>>20)
	case bytes.IndexByte(content, 0) >= 0:
		return nil, errors.New("not text in UTF-8, or in UTF-16 with a byte-order mark")
	}
	documents, err := split(content)
	if err != nil {
		return nil, err
	}
	var payloads [][]byte
	for _, document := range documents {
		payloads = append(payloads, unwrap(document)...)
	}
	if len(payloads) == 0 {
		return nil, errors.New("holds no event")
	}
	var all []events.Signal
	for i, payload := range payloads {
		signals, err := events.Decode(payload)
		if err != nil {
			return nil, fmt.Errorf("event %d: %w", i+1, err)
		}
		all = append(all, signals...)
	}
	return all, nil
}

// split gives each document as JSON. Broken JSON is not tried as YAML, whose
// parser would blame the wrong place.
func split(content []byte) ([]json.RawMessage, error) {
	if start := bytes.TrimSpace(content); len(start) > 0 && (start[0] == '{' || start[0] == '[') {
		return splitJSON(content)
	}
	return splitYAML(content)
}

func splitJSON(content []byte) (documents []json.RawMessage, err error) {
	for decoder := json.NewDecoder(bytes.NewReader(content)); ; {
		var document json.RawMessage
		switch err := decoder.Decode(&document); {
		case err == nil:
			documents = append(documents, document)
		case errors.Is(err, io.EOF):
			return documents, nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errors.New("the JSON is cut short")
		default:
			return nil, fmt.Errorf("line %d: broken JSON: %w", lineOfFault(content, int(decoder.InputOffset())), err)
		}
	}
}

// lineOfFault parses the broken document again, since a Decoder's offsets
// leave out some of the space between documents.
func lineOfFault(content []byte, start int) int {
	if fault, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(content[start:], new(json.RawMessage))); ok {
		start += int(fault.Offset) - 1
	}
	return 1 + bytes.Count(content[:start], []byte("\n"))
}

func splitYAML(content []byte) (documents []json.RawMessage, err error) {
	reader := k8syaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return documents, nil
		}
		if err == nil {
			document, err = yaml.YAMLToJSON(document)
		}
		switch {
		case err != nil:
			return nil, fmt.Errorf("document %d is neither JSON nor YAML: %w", len(documents)+1, err)
		case document[0] == '{', document[0] == '[':
			documents = append(documents, document)
		case string(document) != "null":
			return nil, fmt.Errorf("document %d is plain text, not an event in JSON or YAML", len(documents)+1)
		}
	}
}

// unwrap takes the events out of the lists and envelopes that tools print.
func unwrap(document json.RawMessage) (payloads [][]byte) {
	var items []json.RawMessage
	if json.Unmarshal(document, &items) != nil {
		items = []json.RawMessage{document}
	}
	for _, item := range items {
		var envelope struct {
			// Messages is from `aws sqs receive-message`.
			Messages []struct{ Body string }
			// Parked and Payload are from `unmoor dead-letters list`.
			Parked, Payload string
		}
		_ = json.Unmarshal(item, &envelope) // What is no envelope is left to the decoders.
		switch {
		case envelope.Messages != nil:
			for _, message := range envelope.Messages {
				payloads = append(payloads, []byte(message.Body))
			}
		case envelope.Parked != "":
			payloads = append(payloads, []byte(envelope.Payload))
		default:
			payloads = append(payloads, item)
		}
	}
	return payloads
}
