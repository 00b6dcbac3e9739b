package aws_test

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	functionARN = "arn:aws:lambda:eu-west-1:123456789012:function:unmoor"
	eventsARN   = "arn:aws:sqs:eu-west-1:123456789012:unmoor-events"
	queueARN    = "arn:aws:sqs:eu-west-1:123456789012:unmoor-dead-letters"
)

// grants gives each statement of a policy as one line.
func grants(t *testing.T, document string) []string {
	t.Helper()
	var policy struct {
		Statement []struct{ Effect, Principal, Action, Resource, Condition any }
	}
	must(t, json.Unmarshal([]byte(document), &policy))
	var lines []string
	for _, s := range policy.Statement {
		if actions, ok := s.Action.([]any); ok {
			slices.SortFunc(actions, func(a, b any) int { return strings.Compare(a.(string), b.(string)) })
		}
		line := fmt.Sprintf("%v %v %v on %v if %v", s.Effect, s.Principal, s.Action, s.Resource, s.Condition)
		lines = append(lines, strings.NewReplacer(" if <nil>", "", " <nil>", "", "map", "", ":eu-west-1:123456789012", "").Replace(line))
	}
	slices.Sort(lines)
	return lines
}

func checkFunction(t *testing.T, aws api) {
	var reply struct {
		Configuration struct {
			Runtime, Handler string
			Architectures    []string
			Environment      struct{ Variables map[string]string }
		}
	}
	aws.rest(t, "lambda", "GET /2015-03-31/functions/unmoor", nil, &reply)
	function := reply.Configuration
	variables := function.Environment.Variables
	if function.Runtime != "provided.al2023" || function.Handler != "bootstrap" || !slices.Equal(function.Architectures, []string{"arm64"}) ||
		variables["UNMOOR_DRY_RUN"] != "false" || variables["UNMOOR_CLUSTER_TAGS"] != "kubernetes.io/cluster/prod=owned" {
		t.Errorf("function: %+v", function)
	}
	want := []string{"UNMOOR_CLUSTER_TAGS", "UNMOOR_DRY_RUN", "UNMOOR_EKS_CA", "UNMOOR_EKS_CLUSTER", "UNMOOR_EKS_ENDPOINT", "UNMOOR_FENCE_AFTER"}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(variables))); diff != "" {
		t.Error(diff)
	}

	var callers struct{ Policy string }
	aws.rest(t, "lambda", "GET /2015-03-31/functions/unmoor/policy", nil, &callers)
	const invoke = "Allow [Service:events.amazonaws.com] lambda:InvokeFunction on arn:aws:lambda:function:unmoor if "
	if diff := cmp.Diff([]string{
		invoke + "[ArnLike:[AWS:SourceArn:arn:aws:events:rule/unmoor-sweep]]",
	}, grants(t, callers.Policy)); diff != "" {
		t.Error(diff)
	}
}

func checkRole(t *testing.T, aws api) {
	var reply struct {
		Document string `xml:"GetRolePolicyResult>PolicyDocument"`
	}
	must(t, xml.Unmarshal(aws.send(t, "iam", "POST /", http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
		[]byte("Action=GetRolePolicy&Version=2010-05-08&RoleName=unmoor&PolicyName=unmoor")), &reply))
	document, err := url.PathUnescape(reply.Document)
	must(t, err)
	if diff := cmp.Diff([]string{
		"Allow [ec2:DescribeInstanceTypes ec2:DescribeInstances ec2:DescribeSpotInstanceRequests ec2:DescribeVolumes] on *",
		"Allow [ec2:StartInstances ec2:StopInstances] on arn:aws:ec2:instance/* if [StringEquals:[aws:ResourceTag/kubernetes.io/cluster/prod:owned]]",
		"Allow [logs:CreateLogStream logs:PutLogEvents] on arn:aws:logs:log-group:/aws/lambda/unmoor:*",
		"Allow [sqs:DeleteMessage sqs:GetQueueAttributes sqs:ReceiveMessage] on arn:aws:sqs:unmoor-events",
		"Allow ec2:DetachVolume on arn:aws:ec2:instance/* if [StringEquals:[aws:ResourceTag/kubernetes.io/cluster/prod:owned]]",
		"Allow ec2:DetachVolume on arn:aws:ec2:volume/* if [StringEquals:[aws:ResourceTag/ebs.csi.aws.com/cluster:true]]",
		"Allow sqs:SendMessage on arn:aws:sqs:unmoor-dead-letters",
	}, grants(t, document)); diff != "" {
		t.Error(diff)
	}
}

func checkRules(t *testing.T, aws api) {
	for rule, target := range map[string]string{"unmoor-machine-down": eventsARN, "unmoor-sweep": functionARN} {
		var reply struct {
			Targets []struct {
				Arn, Input       string
				DeadLetterConfig struct{ Arn string }
			}
		}
		aws.rpc(t, "events", "ListTargetsByRule", map[string]any{"Rule": rule}, &reply)
		if got := reply.Targets; len(got) != 1 || got[0].Arn != target || got[0].Input != "" || got[0].DeadLetterConfig.Arn != queueARN {
			t.Errorf("targets of %s: %+v", rule, got)
		}
	}
}

func checkQueue(t *testing.T, aws api) {
	var mappings struct {
		EventSourceMappings []struct{ FunctionArn string }
	}
	aws.rest(t, "lambda", "GET /2015-03-31/event-source-mappings?EventSourceArn="+url.QueryEscape(eventsARN), nil, &mappings)
	if got := mappings.EventSourceMappings; len(got) != 1 || got[0].FunctionArn != functionARN {
		t.Errorf("the queue's consumers: %+v", got)
	}
	var queue struct{ Attributes map[string]string }
	aws.rpc(t, "sqs", "GetQueueAttributes", map[string]any{"QueueUrl": aws.endpoint + "/123456789012/unmoor-events", "AttributeNames": []string{"All"}}, &queue)
	if diff := cmp.Diff([]string{
		"Allow [Service:events.amazonaws.com] sqs:SendMessage on arn:aws:sqs:unmoor-events if [ArnEquals:[aws:SourceArn:arn:aws:events:rule/unmoor-machine-down]]",
	}, grants(t, queue.Attributes["Policy"])); diff != "" || !strings.Contains(queue.Attributes["RedrivePolicy"], queueARN) {
		t.Errorf("the queue has %v: %s", queue.Attributes, diff)
	}
}
