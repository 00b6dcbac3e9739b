package gcp_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/events"
)

type object = map[string]any

var methodName = regexp.MustCompile(`"([\w.]*compute\.instances\.[\w.]+)"`)

// checkFilter puts log entries through the filter and through the decoder. They
// have every method that either of them names, and look-alikes.
func checkFilter(t *testing.T, filter, eventType string) {
	decoder, err := os.ReadFile("../../events/google_log.go")
	if err != nil {
		t.Fatal(err)
	}
	methods := []string{
		"v1.compute.instances.insert", "v1.compute.instances.start", "v1.compute.instances.suspend", "v1.compute.instances.detachDisk",
		"v1.compute.instances.deleteAccessConfig", "v1.compute.disks.delete", "compute.instances.automaticRestart",
	}
	for _, found := range methodName.FindAllStringSubmatch(filter+string(decoder), -1) {
		methods = append(methods, found[1])
	}
	admitted := 0
	for _, method := range methods {
		for _, entry := range entriesFor(method) {
			data, _ := json.Marshal(entry)
			delivery, _ := json.Marshal(object{"message": object{"data": data}})
			signals, err := events.DecodeGoogleData(eventType, delivery)
			acts := len(signals) == 1 && signals[0].Kind == events.MachineDown
			if admits := evaluate(t, filter, entry); admits != acts || err != nil {
				t.Errorf("the sink admits it: %t, the function acts: %t (%v): %s", admits, acts, err, data)
			} else if admits {
				admitted++
			}
		}
	}
	if admitted == 0 {
		t.Error("no entry was admitted")
	}
}

func entriesFor(method string) (entries []object) {
	for _, kind := range []string{"gce_instance", "gce_disk"} {
		for _, operation := range []object{nil, {"first": true}, {"last": true}, {"first": true, "last": true}} {
			for _, status := range []object{nil, {"message": "Instance terminated."}, {"code": 7}} {
				entries = append(entries, object{
					"logName":      "projects/shop/logs/cloudaudit.googleapis.com%2Factivity",
					"resource":     object{"type": kind, "labels": object{"project_id": "shop", "zone": "us-central1-a"}},
					"operation":    operation,
					"protoPayload": object{"methodName": method, "resourceName": "projects/1/zones/us-central1-a/instances/vm", "status": status},
				})
			}
		}
	}
	return entries
}

var token = regexp.MustCompile(`"[^"]*"|[\w.]+|\S`)

// query evaluates as much of Cloud Logging's query language as the filter uses.
// There, OR binds tighter than AND, and a comparison with a missing field is false.
type query struct {
	t      *testing.T
	tokens []string
	entry  object
}

func evaluate(t *testing.T, filter string, entry object) bool {
	q := &query{t, append(token.FindAllString(filter, -1), "end"), entry}
	result := q.all(q.comparison)
	q.expect("end")
	return result
}

func (q *query) next() string {
	first := q.tokens[0]
	q.tokens = q.tokens[1:]
	return first
}

func (q *query) accept(word string) bool { return q.tokens[0] == word && q.next() == word }

func (q *query) expect(word string) {
	if !q.accept(word) {
		q.t.Fatalf("the filter has %q where %q should be", q.tokens, word)
	}
}

func (q *query) all(leaf func() bool) bool {
	result := q.either(leaf)
	for q.accept("AND") {
		result = q.either(leaf) && result
	}
	return result
}

func (q *query) either(leaf func() bool) bool {
	result := q.term(leaf)
	for q.accept("OR") {
		result = q.term(leaf) || result
	}
	return result
}

func (q *query) term(leaf func() bool) bool {
	switch {
	case q.accept("NOT"):
		return !q.term(leaf)
	case q.accept("("):
		defer q.expect(")")
		return q.all(leaf)
	default:
		return leaf()
	}
}

func (q *query) comparison() bool {
	var value any = q.entry
	for field := range strings.SplitSeq(q.next(), ".") {
		parent, _ := value.(object)
		value = parent[field]
	}
	if q.accept(">") {
		q.expect("0")
		number, _ := value.(int)
		return number > 0
	}
	q.expect("=")
	return q.term(func() bool { return strings.Trim(q.next(), `"`) == fmt.Sprint(value) })
}
