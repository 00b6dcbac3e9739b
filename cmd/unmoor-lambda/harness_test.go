package main_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/awslambda"
	"github.com/unmoor/unmoor/test/lab/csi"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/test/lab/tools"
)

// world is an EKS cluster with a spare node.
type world struct {
	*lab.Cluster
	t   *testing.T
	aws *lab.Cloud
	eks *awslambda.EKS
}

func newWorld(t *testing.T) world {
	t.Helper()
	c := lab.Start(t)
	w := world{c, t, c.AddCloud(lab.Serve(awsfront.Start)), awslambda.StartEKS(t, c, c.Plane.Config())}
	w.aws.AddNode("spare")
	return w
}

// addDatabase runs a StatefulSet on a new node, both of that name.
func (w world) addDatabase(name string) (*lab.Node, *lab.Workload) {
	w.t.Helper()
	node := w.aws.AddNode(name)
	db := w.aws.AddStatefulSet(name, node)
	db.WaitRunningOn(node)
	return node, db
}

func (w world) breakDriver() {
	w.aws.Driver.SetFaults(csi.Faults{Detach: csi.Fault{Error: "rpc error: code = Internal desc = could not detach volume"}})
}

func (w world) event(node *lab.Node, state string) []byte {
	return awslambda.StateChange(w.aws.Front.NodeID(node.Machine), state, time.Now())
}

// wantNoWrite overlooks only Events and unmoor's own records.
func (w world) wantNoWrite() {
	w.t.Helper()
	if len(slices.DeleteFunc(w.Writes(), lab.Write.OnlyRecords))+len(w.aws.Detaches()) > 0 {
		w.t.Errorf("wrote %v and detached %v", w.Writes(), w.aws.Detaches())
	}
}

type function struct {
	*awslambda.Function
	t *testing.T
}

func (w world) launch(env ...string) function {
	w.t.Helper()
	bootstrap, err := tools.Build("cmd/unmoor-lambda")
	w.Must(err)
	f := function{awslambda.Launch(w.t, w.Cluster, bootstrap, env...), w.t}
	w.t.Cleanup(func() {
		if w.t.Failed() {
			w.t.Logf("the function's log:\n%s", f.Stderr())
		}
	})
	return f
}

func (w world) launchForEKS(env ...string) function {
	w.t.Helper()
	return w.launch(append(w.eks.Env(), env...)...)
}

type answer struct {
	report.Report
	Error             string
	BatchItemFailures []struct{ ItemIdentifier string }
}

func (a answer) has(code report.Code) bool {
	return slices.ContainsFunc(a.Findings, func(f report.Finding) bool { return f.Code == code })
}

// answers expects an invocation that Lambda would not retry.
func (f function) answers(payload []byte) (a answer) {
	f.t.Helper()
	result := f.Invoke(payload)
	if result.Outcome != awslambda.Answered || json.Unmarshal(result.Payload, &a) != nil {
		f.t.Fatalf("want an answer, got %s", result)
	}
	return a
}

func (f function) handles(payload []byte) answer {
	f.t.Helper()
	a := f.answers(payload)
	if a.Error != "" {
		f.t.Fatalf("gave up: %s", a.Error)
	}
	return a
}

func (f function) givesUp(payload []byte, cause string) {
	f.t.Helper()
	if a := f.answers(payload); !strings.Contains(a.Error, cause) {
		f.t.Errorf("want an answer that names %q, got %+v", cause, a)
	}
}

func (f function) asksForRetry(payload []byte) {
	f.t.Helper()
	if result := f.Invoke(payload); result.Outcome != awslambda.Failed {
		f.t.Fatalf("want an error, got %s", result)
	}
}

func (f function) redelivers(batch []byte, want ...string) {
	f.t.Helper()
	failures := f.answers(batch).BatchItemFailures
	var got []string
	for _, failure := range failures {
		got = append(got, failure.ItemIdentifier)
	}
	if failures == nil || !slices.Equal(got, want) {
		f.t.Errorf("batchItemFailures are %v, want %v", failures, want)
	}
}

// wholeLog ends the function, so that no line is still on its way.
func (f function) wholeLog() string {
	f.Kill()
	return f.Stderr()
}

// alarms counts the lines that the metric filter of infra/aws matches.
func (f function) alarms() int { return strings.Count(f.wholeLog(), `"level":"ERROR"`) }
