package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"
)

var ec2InstanceID = regexp.MustCompile(`^i-(?:[0-9a-f]{8}|[0-9a-f]{17})$`)

// lambdaPayload is an EventBridge event or, with Records, an SQS batch of them.
type lambdaPayload struct {
	ID         string          `json:"id"`
	Source     string          `json:"source"`
	DetailType string          `json:"detail-type"`
	Time       time.Time       `json:"time"`
	Detail     json.RawMessage `json:"detail"`

	Records []struct {
		MessageID string `json:"messageId"`
		Body      string `json:"body"`
	} `json:"Records"`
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
	outer, err := parseLambdaPayload(payload)
	if err != nil {
		return nil, err
	}
	if outer.Records == nil {
		return outer.signals()
	}
	var (
		all  []Signal
		errs []error
	)
	for _, record := range outer.Records {
		var signals []Signal
		inner, err := parseLambdaPayload([]byte(record.Body))
		if err == nil {
			signals, err = inner.signals()
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("SQS message %.80q: %w", record.MessageID, err))
		}
		all = append(all, signals...)
	}
	return all, errors.Join(errs...)
}

func parseLambdaPayload(payload []byte) (parsed lambdaPayload, err error) {
	if len(payload) > MaxSize {
		return parsed, fmt.Errorf("%w: %d bytes is over the limit of %d", ErrMalformed, len(payload), MaxSize)
	}
	if err := json.Unmarshal(bytes.TrimPrefix(payload, []byte("\ufeff")), &parsed); err != nil {
		return parsed, fmt.Errorf("%w: not an EventBridge event in JSON: %.200s", ErrMalformed, err.Error())
	}
	return parsed, nil
}

func (p lambdaPayload) signals() ([]Signal, error) {
	if p.Source == "" || p.DetailType == "" {
		return nil, fmt.Errorf("%w: an EventBridge event needs source and detail-type", ErrMalformed)
	}
	switch [2]string{p.Source, p.DetailType} {
	case [2]string{"aws.events", "Scheduled Event"}, [2]string{"aws.scheduler", "Scheduled Event"}:
		return []Signal{{Kind: Sweep, ID: p.ID, Time: p.Time}}, nil
	case [2]string{"aws.ec2", "EC2 Instance State-change Notification"}:
		return p.stateChange()
	case [2]string{"aws.autoscaling", "EC2 Instance Terminate Successful"}:
		return p.about(MachineDown)
	case [2]string{"aws.ec2", "EC2 Spot Instance Interruption Warning"},
		[2]string{"aws.autoscaling", "EC2 Instance-terminate Lifecycle Action"}:
		return p.about(MachineWarning)
	default:
		return nil, nil
	}
}

func (p lambdaPayload) stateChange() ([]Signal, error) {
	detail, err := p.detail()
	if err != nil {
		return nil, err
	}
	switch detail.State {
	case "stopped", "terminated":
		return p.about(MachineDown)
	case "stopping", "shutting-down":
		return p.about(MachineWarning)
	case "":
		return nil, fmt.Errorf("%w: %q has no detail.state", ErrMalformed, p.DetailType)
	default:
		return nil, nil
	}
}

func (p lambdaPayload) about(kind Kind) ([]Signal, error) {
	detail, err := p.detail()
	if err != nil {
		return nil, err
	}
	instance := detail.InstanceID
	if p.Source == "aws.autoscaling" {
		instance = detail.AutoScalingInstanceID
	}
	if !ec2InstanceID.MatchString(instance) {
		return nil, fmt.Errorf("%w: %q names the instance %.80q, which is not an instance id", ErrMalformed, p.DetailType, instance)
	}
	return []Signal{{Kind: kind, ID: p.ID, Time: p.Time, ProviderID: "aws:///" + instance}}, nil
}

func (p lambdaPayload) detail() (detail ec2Detail, err error) {
	if err := json.Unmarshal(p.Detail, &detail); err != nil {
		return detail, fmt.Errorf("%w: the detail of %q is missing or unreadable: %w", ErrMalformed, p.DetailType, err)
	}
	return detail, nil
}
