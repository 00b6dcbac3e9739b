package awslambda

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"time"
)

// Event wraps a detail, which is JSON, in EventBridge's envelope.
func Event(source, detailType, detail string, at time.Time) []byte {
	return fmt.Appendf(nil, `{"version":"0","id":%q,"source":%q,"detail-type":%q,"account":"123456789012",`+
		`"time":%q,"region":"eu-west-1","resources":[],"detail":%s}`, rand.Text(), source, detailType, at.UTC().Format(time.RFC3339), detail)
}

// StateChange is EC2's event for an instance that has entered a state.
func StateChange(instance, state string, at time.Time) []byte {
	return Event("aws.ec2", "EC2 Instance State-change Notification", fmt.Sprintf(`{"instance-id":%q,"state":%q}`, instance, state), at)
}

// Scheduled is the event of a rule with a schedule.
func Scheduled() []byte { return Event("aws.events", "Scheduled Event", "{}", time.Now()) }

// Batch is a delivery from the SQS queue of that name. The messages' ids are "0", "1" and so on.
func Batch(queue string, bodies ...[]byte) []byte {
	records := make([]map[string]string, len(bodies))
	for i, body := range bodies {
		records[i] = map[string]string{
			"messageId": strconv.Itoa(i), "body": string(body),
			"eventSource": "aws:sqs", "eventSourceARN": "arn:aws:sqs:eu-west-1:123456789012:" + queue,
		}
	}
	payload, _ := json.Marshal(map[string]any{"Records": records}) // Strings always encode.
	return payload
}
