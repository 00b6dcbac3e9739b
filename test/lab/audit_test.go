package lab_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
)

// failures takes the audit's verdict in place of the test.
type failures struct {
	*testing.T
	messages []string
}

func (f *failures) Errorf(format string, args ...any) {
	f.messages = append(f.messages, fmt.Sprintf(format, args...))
}

// A careless tool evicts from a node that is only cut off. Kubernetes then moves
// the disk for it, and the old machine still has it mounted.
func TestAuditFailsAToolThatTrustsSilence(t *testing.T) {
	t.Parallel()
	verdict := &failures{T: t}
	t.Cleanup(func() {
		got := strings.Join(verdict.messages, "\n")
		for _, want := range []string{
			"patch nodes node-a while the machine of node-a was alive",
			"delete pods default/db-0 while the machine of node-a was alive",
			"create nodes node-c while the machine of node-c was alive",
			"which had it mounted",
			"both write to disk",
			"delete nodes node-c has no precondition",
			"update nodes/status node-a is a kind of write that the audit does not know",
			"was powered off while its kubelet renewed",
			"the taint manager evicted the replacement of default/db-0",
		} {
			if !strings.Contains(got, want) {
				t.Errorf("the audit did not report %q, only:\n%s", want, got)
			}
		}
		if strings.Contains(got, "node-b") {
			t.Errorf("the audit objects to a harmless label:\n%s", got)
		}
	})

	c := lab.Start(verdict)
	hetzner := c.AddCloud(lab.Serve(hetznerfront.Start))
	a, b, deleted := hetzner.AddNode("node-a"), hetzner.AddNode("node-b"), hetzner.AddNode("node-c")
	db := hetzner.AddStatefulSet("db", a)
	db.WaitRunningOn(a)
	a.CutOff()

	tool, ctx := kubernetes.NewForConfigOrDie(c.Observed(c.Plane.Config())).CoreV1(), t.Context()
	_, err := tool.Nodes().Patch(ctx, "node-b", types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`), metav1.PatchOptions{})
	c.Must(err)
	taint := `{"spec":{"taints":[{"key":"node.kubernetes.io/out-of-service","effect":"NoExecute"}]}}`
	_, err = tool.Nodes().Patch(ctx, a.Name, types.MergePatchType, []byte(taint), metav1.PatchOptions{})
	c.Must(err)
	c.Must(tool.Pods("default").Delete(ctx, "db-0", *metav1.NewDeleteOptions(0)))
	db.WaitMovedFrom(a)
	// Whether the taint manager's queue is slow enough is chance, so its mark is set here.
	evicted := `{"status":{"conditions":[{"type":"DisruptionTarget","status":"True","reason":"DeletionByTaintManager"}]}}`
	_, err = c.Client.CoreV1().Pods("default").Patch(ctx, "db-0", types.StrategicMergePatchType, []byte(evicted), metav1.PatchOptions{}, "status")
	c.Must(err)
	c.WaitFor("the audit to see the eviction", func() bool { return strings.Contains(strings.Join(c.Violations(), ""), "taint manager") })

	node := a.Object().DeepCopy()
	node.ResourceVersion = ""
	_, err = tool.Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
	c.Must(err)
	_, err = hetzner.Model.PowerOff(b.Machine.Num, cloud.API)
	c.Must(err)

	deleted.Delete()
	_, err = tool.Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: deleted.Name}}, metav1.CreateOptions{})
	c.Must(err)
	deleted.Destroy()
	c.Must(tool.Nodes().Delete(ctx, deleted.Name, metav1.DeleteOptions{}))
}
