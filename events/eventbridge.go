package events

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"
)

var ec2InstanceID = regexp.MustCompile(`^i-(?:[0-9a-f]{8}|[0-9a-f]{17})$`)

type eventBridgeEvent struct {
	ID         string          `json:"id"`
	Source     string          `json:"source"`
	DetailType string          `json:"detail-type"`
	Time       time.Time       `json:"time"`
	Detail     json.RawMessage `json:"detail"`
}

type ec2Detail struct {
	InstanceID            string `json:"instance-id"`
	State                 string `json:"state"`
	AutoScalingInstanceID string `json:"EC2InstanceId"`
}

// DecodeEventBridge reads what a Lambda function is invoked with: one
// EventBridge event, or an SQS batch of them. An event of no interest gives no
// signal. If some messages of a batch are malformed, it returns the signals of
// the others along with the error.
func DecodeEventBridge(payload []byte) ([]Signal, error) {
	batch, ok := DecodeSQS(payload)
	if !ok {
		return decodeOneEventBridgeEvent(payload)
	}
	var (
		all  []Signal
		errs []error
	)
	for _, message := range batch {
		all, errs = append(all, message.Signals...), append(errs, message.Err)
	}
	return all, errors.Join(errs...)
}

func decodeOneEventBridgeEvent(payload []byte) ([]Signal, error) {
	var event eventBridgeEvent
	if err := unmarshal(payload, "an EventBridge event", &event); err != nil {
		return nil, err
	}
	return event.signals()
}

func (e eventBridgeEvent) signals() ([]Signal, error) {
	if e.Source == "" || e.DetailType == "" {
		return nil, fmt.Errorf("%w: an EventBridge event needs source and detail-type", ErrMalformed)
	}
	switch [2]string{e.Source, e.DetailType} {
	case [2]string{"aws.events", "Scheduled Event"}, [2]string{"aws.scheduler", "Scheduled Event"}:
		return []Signal{{Kind: Sweep, ID: e.ID, Time: e.Time}}, nil
	case [2]string{"aws.ec2", "EC2 Instance State-change Notification"}:
		return e.stateChange()
	case [2]string{"aws.autoscaling", "EC2 Instance Terminate Successful"}:
		return e.about(MachineDown)
	case [2]string{"aws.ec2", "EC2 Spot Instance Interruption Warning"},
		[2]string{"aws.autoscaling", "EC2 Instance-terminate Lifecycle Action"}:
		return e.about(MachineWarning)
	default:
		return nil, nil
	}
}

func (e eventBridgeEvent) stateChange() ([]Signal, error) {
	detail, err := e.detail()
	if err != nil {
		return nil, err
	}
	switch detail.State {
	case "stopped", "terminated":
		return e.about(MachineDown)
	case "stopping", "shutting-down":
		return e.about(MachineWarning)
	case "":
		return nil, fmt.Errorf("%w: %q has no detail.state", ErrMalformed, e.DetailType)
	default:
		return nil, nil
	}
}

func (e eventBridgeEvent) about(kind Kind) ([]Signal, error) {
	detail, err := e.detail()
	if err != nil {
		return nil, err
	}
	instance := detail.InstanceID
	if e.Source == "aws.autoscaling" {
		instance = detail.AutoScalingInstanceID
	}
	if !ec2InstanceID.MatchString(instance) {
		return nil, fmt.Errorf("%w: %q names the instance %.80q, which is not an instance id", ErrMalformed, e.DetailType, instance)
	}
	return []Signal{{Kind: kind, ID: e.ID, Time: e.Time, ProviderID: "aws:///" + instance}}, nil
}

func (e eventBridgeEvent) detail() (detail ec2Detail, err error) {
	if err := json.Unmarshal(e.Detail, &detail); err != nil {
		return detail, fmt.Errorf("%w: the detail of %q is missing or unreadable: %w", ErrMalformed, e.DetailType, err)
	}
	return detail, nil
}
