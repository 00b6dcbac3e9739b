package events

import (
	"fmt"
	"strings"
)

// maxBatchSize is the largest payload that Lambda delivers. MaxSize applies to each message.
const maxBatchSize = 6 << 20

// SQSMessage is one EventBridge event of a batch.
type SQSMessage struct {
	ID string
	// FIFO means that the queue keeps its messages in order.
	FIFO    bool
	Signals []Signal
	// Err wraps ErrMalformed.
	Err error
}

// DecodeSQS reads a batch as Lambda delivers it. It returns false for any other payload.
func DecodeSQS(payload []byte) ([]SQSMessage, bool) {
	var batch struct {
		Records []struct {
			MessageID string `json:"messageId"`
			Queue     string `json:"eventSourceARN"`
			Body      string `json:"body"`
		} `json:"Records"`
	}
	if unmarshalText(payload, maxBatchSize, &batch) != nil || batch.Records == nil {
		return nil, false
	}
	messages := make([]SQSMessage, len(batch.Records))
	for i, record := range batch.Records {
		signals, err := decodeOneEventBridgeEvent([]byte(record.Body))
		if err != nil {
			err = fmt.Errorf("SQS message %.80q: %w", record.MessageID, err)
		}
		messages[i] = SQSMessage{ID: record.MessageID, FIFO: strings.HasSuffix(record.Queue, ".fifo"), Signals: signals, Err: err}
	}
	return messages, true
}
