package main_test

import (
	"bytes"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/awslambda"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

func TestErrorExactlyWhenARetryCanHelp(t *testing.T) {
	w := newWorld(t)
	node, db := w.addDatabase("db")
	node.Destroy()
	node.Backdate(time.Minute)
	event := w.event(node, "terminated")

	refused := w.launchForEKS()
	w.aws.Model.SetFault(cloud.Fault{Failure: cloud.Forbidden})
	if a := refused.handles(event); !a.has(report.CloudUnavailable) || refused.alarms() == 0 {
		t.Errorf("a role without rights needs a person: %+v", a)
	}
	powerless := w.launch(awslambda.StartEKS(t, w.Cluster, w.Plane.UserConfig("nobody")).Env()...)
	powerless.givesUp(event, "forbidden")

	f := w.launchForEKS()
	w.aws.Model.SetFault(cloud.Fault{Failure: cloud.RateLimited})
	f.asksForRetry(event)
	f.redelivers(awslambda.Batch("events", event, w.event(node, "running"), awslambda.Scheduled()), "0", "2")
	w.aws.Model.SetFault(cloud.Fault{})
	w.wantNoWrite()

	f.handles(event)
	db.WaitMovedFrom(node)
	if f.alarms() > 0 {
		t.Error("a fault that a retry got past raised the alarm")
	}
}

func TestMalformedPayloadIsReportedAndNotRetried(t *testing.T) {
	f := newWorld(t).launchForEKS()
	payloads := map[string][]byte{
		"JSON":                   []byte(`{"source":`),
		"source and detail-type": []byte(`{}`),
		"not an instance id":     awslambda.StateChange("i-*", "terminated", time.Now()),
		"larger than the limit":  append(awslambda.Scheduled(), bytes.Repeat([]byte(" "), events.MaxSize)...),
	}
	for cause, payload := range payloads {
		f.givesUp(payload, cause)
		f.redelivers(awslambda.Batch("events.fifo", payload, awslambda.Scheduled()))
	}
	if sweeps := strings.Count(f.wholeLog(), `"msg":"swept"`); sweeps != len(payloads) || f.alarms() != 2*len(payloads) {
		t.Errorf("%d sweeps ran behind the malformed messages, with %d alarms", sweeps, f.alarms())
	}
}

func TestSQSRedeliversOnlyWhatFailed(t *testing.T) {
	w := newWorld(t)
	easy, easyDB := w.addDatabase("easy")
	hard, hardDB := w.addDatabase("hard")
	hard.Destroy()
	easy.Destroy()
	hard.Backdate(time.Minute)
	easy.Backdate(time.Minute)
	mend := w.failWritesTo(hardDB)
	bodies := [][]byte{
		[]byte("not JSON"), w.event(hard, "terminated"), w.event(easy, "terminated"), w.event(hard, "shutting-down"), w.event(hard, "terminated"),
	}

	f := w.launchForEKS()
	f.redelivers(awslambda.Batch("events", bodies...), "1", "4")
	easyDB.WaitMovedFrom(easy)
	f.redelivers(awslambda.Batch("events.fifo", bodies...), "1", "2", "3", "4")
	mend()
	f.redelivers(awslambda.Batch("events", bodies[1]))
	hardDB.WaitMovedFrom(hard)
}

// failWritesTo gives one database's pod an admission webhook that is down.
func (w world) failWritesTo(db *lab.Workload) (mend func()) {
	w.t.Helper()
	hooks := w.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations()
	down := httptest.NewServer(nil) // It speaks no TLS.
	w.t.Cleanup(down.Close)
	_, err := hooks.Create(w.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: db.Name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "down.lab.example", AdmissionReviewVersions: []string{"v1"}, SideEffects: new(admissionv1.SideEffectClassNone),
			ClientConfig:   admissionv1.WebhookClientConfig{URL: new("https://" + down.Listener.Addr().String())},
			ObjectSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": db.Name}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods/status"}},
			}},
		}},
	}, metav1.CreateOptions{})
	w.Must(err)
	remove := func() error { return hooks.Delete(w.Context(), db.Name, metav1.DeleteOptions{}) }
	w.t.Cleanup(func() { _ = remove() })
	writable := func() bool {
		_, err := w.Client.CoreV1().Pods(db.Namespace).Patch(w.Context(), db.Name+"-0", types.MergePatchType, []byte("{}"), metav1.PatchOptions{}, "status")
		return err == nil
	}
	w.WaitFor("the webhook to be called", func() bool { return !writable() })
	return func() {
		w.Must(remove())
		w.WaitFor("the webhook to be forgotten", writable)
	}
}

func TestStopsBeforeItsDeadlineAndTheRetryResumes(t *testing.T) {
	w := newWorld(t)
	node, db := w.addDatabase("db")
	w.breakDriver()
	disk := db.Volumes[0].Disk.Num
	w.aws.Model.SetStuck(disk, true)
	node.Stop()
	node.Backdate(time.Minute)
	event := w.event(node, "stopped")

	f := w.launchForEKS()
	w.WaitFor("an invocation to get as far as the detach", func() bool {
		if result := f.InvokeWithin(15*time.Second, event); result.Outcome != awslambda.Failed {
			t.Fatalf("want an error before the deadline, got %s", result)
		}
		return len(w.aws.Detaches()) > 0
	})
	w.aws.Model.SetStuck(disk, false)
	f.handles(event)
	db.WaitMovedFrom(node)
	if detaches := w.aws.Detaches(); len(detaches) != 1 {
		t.Errorf("detaches: %+v", detaches)
	}
}
