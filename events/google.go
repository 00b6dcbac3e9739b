package events

import (
	"encoding/json"
	"fmt"
	"time"
)

const (
	googlePubSubType   = "google.cloud.pubsub.topic.v1.messagePublished"
	googleAuditLogType = "google.cloud.audit.log.v1.written"
)

// decodeGoogle reads a CloudEvent in structured mode.
func decodeGoogle(payload []byte) ([]Signal, error) {
	var event struct {
		SpecVersion string          `json:"specversion"`
		Type        string          `json:"type"`
		Data        json.RawMessage `json:"data"`
		DataBase64  []byte          `json:"data_base64"`
	}
	if err := unmarshal(payload, "a CloudEvent", &event); err != nil {
		return nil, err
	}
	if event.SpecVersion == "" || event.Type == "" {
		return nil, fmt.Errorf("%w: a CloudEvent needs specversion and type", ErrMalformed)
	}
	if event.DataBase64 != nil {
		event.Data = event.DataBase64
	}
	return DecodeGoogleData(event.Type, event.Data)
}

// DecodeGoogleData reads the data of a CloudEvent from Google Cloud: a Compute
// Engine log entry, sent by Eventarc or by a log sink through Pub/Sub, or a
// Pub/Sub message {"unmoor":"sweep"} from Cloud Scheduler.
//
// A well-formed event of no interest gives no Signal. Errors wrap ErrMalformed.
func DecodeGoogleData(eventType string, data []byte) ([]Signal, error) {
	if err := checkSize(data); err != nil {
		return nil, err
	}
	switch eventType {
	case googlePubSubType:
		return decodePubSub(data)
	case googleAuditLogType:
		return decodeLogEntry(data)
	default:
		return nil, nil
	}
}

func decodePubSub(data []byte) ([]Signal, error) {
	var delivery struct {
		Message *struct {
			Data        []byte    `json:"data"`
			MessageID   string    `json:"messageId"`
			PublishTime time.Time `json:"publishTime"`
		} `json:"message"`
	}
	if err := json.Unmarshal(data, &delivery); err != nil {
		return nil, fmt.Errorf("%w: not a Pub/Sub message: %.200s", ErrMalformed, err.Error())
	}
	message := delivery.Message
	if message == nil {
		return nil, fmt.Errorf("%w: the Pub/Sub event has no message", ErrMalformed)
	}
	var request struct {
		Unmoor Kind `json:"unmoor"`
	}
	if json.Unmarshal(message.Data, &request) == nil && request.Unmoor == Sweep {
		return []Signal{{Kind: Sweep, ID: message.MessageID, Time: message.PublishTime}}, nil
	}
	signals, err := decodeLogEntry(message.Data)
	if err != nil {
		return nil, fmt.Errorf(`%w (a Pub/Sub message holds a log entry or {"unmoor":"sweep"})`, err)
	}
	return signals, nil
}
