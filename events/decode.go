package events

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Decode reads a payload of any trigger, and tells the formats apart by their
// fields. An event of no interest gives no signal. Every error wraps
// ErrMalformed, and comes with the good signals of a partly malformed batch.
func Decode(payload []byte) ([]Signal, error) {
	var fields map[string]json.RawMessage
	if err := unmarshal(payload, "an event", &fields); err != nil {
		return nil, err
	}
	switch {
	case fields["specversion"] != nil && isGoogleType(fields["type"]):
		return decodeGoogle(payload)
	case fields["specversion"] != nil:
		signal, err := DecodeSignal(payload)
		if err != nil {
			return nil, err
		}
		return []Signal{signal}, nil
	case fields["detail-type"] != nil, fields["Records"] != nil:
		return DecodeEventBridge(payload)
	case fields["protoPayload"] != nil:
		return DecodeGoogleData(googleAuditLogType, payload)
	case fields["message"] != nil && fields["subscription"] != nil:
		return DecodeGoogleData(googlePubSubType, payload)
	default:
		return nil, fmt.Errorf("%w: not a CloudEvent, an EventBridge event, an SQS batch, "+
			"a Pub/Sub push or a Google Cloud log entry", ErrMalformed)
	}
}

func isGoogleType(field json.RawMessage) bool {
	var eventType string
	return json.Unmarshal(field, &eventType) == nil && strings.HasPrefix(eventType, "google.")
}
