package aws_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/events"
)

// checkPattern sends every mix of source, type and state through moto's matcher,
// and through the decoder. The rule is copied to another region, with a queue
// as its target, since moto would need a container to run the function.
func checkPattern(t *testing.T, aws api) {
	var rule struct{ EventPattern string }
	aws.rpc(t, "events", "DescribeRule", map[string]any{"Name": "unmoor-machine-down"}, &rule)
	aws.region = "eu-north-1"
	var queue struct {
		URL string `json:"QueueUrl"`
	}
	aws.rpc(t, "sqs", "CreateQueue", map[string]any{"QueueName": "admitted"}, &queue)
	aws.rpc(t, "events", "PutRule", map[string]any{"Name": "copy", "EventPattern": rule.EventPattern}, nil)
	aws.rpc(t, "events", "PutTargets", map[string]any{"Rule": "copy", "Targets": []map[string]string{
		{"Id": "queue", "Arn": "arn:aws:sqs:eu-north-1:123456789012:admitted"},
	}}, nil)

	var entries []map[string]string
	var actedOn []string
	for _, source := range []string{"aws.ec2", "aws.autoscaling", "my.application"} {
		for _, kind := range []string{
			"EC2 Instance State-change Notification", "EC2 Spot Instance Interruption Warning", "EC2 Instance Rebalance Recommendation",
			"EC2 Instance Terminate Successful", "EC2 Instance Terminate Unsuccessful", "EC2 Instance Launch Successful",
			"EC2 Instance-terminate Lifecycle Action", "EBS Volume Notification",
		} {
			for _, state := range []string{"pending", "running", "stopping", "stopped", "shutting-down", "terminated"} {
				id := fmt.Sprintf("i-%08x", len(entries))
				detail := fmt.Sprintf(`{"instance-id":%q,"EC2InstanceId":%[1]q,"state":%q}`, id, state)
				entries = append(entries, map[string]string{"Source": source, "DetailType": kind, "Detail": detail})
				signals, err := events.DecodeEventBridge(fmt.Appendf(nil, `{"source":%q,"detail-type":%q,"detail":%s}`, source, kind, detail))
				must(t, err)
				if len(signals) > 0 && signals[0].Kind != events.MachineWarning {
					actedOn = append(actedOn, source+" "+kind+" "+state)
				}
			}
		}
	}
	for batch := range slices.Chunk(entries, 10) {
		aws.rpc(t, "events", "PutEvents", map[string]any{"Entries": batch}, nil)
	}

	var admitted []string
	for {
		var reply struct{ Messages []struct{ Body string } }
		aws.rpc(t, "sqs", "ReceiveMessage", map[string]any{"QueueUrl": queue.URL, "MaxNumberOfMessages": 10, "VisibilityTimeout": 600}, &reply)
		if len(reply.Messages) == 0 {
			break
		}
		for _, message := range reply.Messages {
			var event struct {
				Source string
				Kind   string `json:"detail-type"`
				Detail struct{ State string }
			}
			must(t, json.Unmarshal([]byte(message.Body), &event))
			admitted = append(admitted, event.Source+" "+event.Kind+" "+event.Detail.State)
		}
	}
	slices.Sort(actedOn)
	slices.Sort(admitted)
	if diff := cmp.Diff(actedOn, admitted); diff != "" || len(admitted) == 0 {
		t.Errorf("%d events admitted (-acted on +admitted):\n%s", len(admitted), diff)
	}
}
