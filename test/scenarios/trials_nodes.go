package scenarios

import (
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/csi"
	"github.com/unmoor/unmoor/test/lab/kubelet"
)

func slowToStop(r *trial) time.Duration {
	r.RunDB()
	r.A.BeginToStop()
	time.Sleep(48 * time.Second)
	r.A.Stop()
	return r.untilRunning(time.Now())
}

func poweredOffByHand(r *trial) time.Duration {
	r.RunDB()
	r.A.CutOff()
	time.Sleep(85 * time.Second)
	r.mustLog(string(report.MachineStillRunning))
	r.A.Stop()
	return r.untilRunning(time.Now())
}

// Only one machine is fenced at a time, so this ends with the node back at work.
func hangsAndIsFenced(r *trial) time.Duration {
	r.AddNode(r.Named("c"))
	r.AddCrowd(r.A, 30)
	r.RunDB()
	r.A.CutOff()
	took := r.untilRunning(r.A.LastHeartbeat())
	r.until(time.Now(), func() bool {
		machine, _ := r.Model.Machine(r.A.Machine.Num)
		return machine.Power == cloud.Running
	})
	r.A.Reconnect()
	r.until(time.Now(), func() bool { return !r.A.OutOfService() })
	return took
}

// The kubelet is back before it has missed a heartbeat, so only the pod shows trouble.
func diskLostInReboot(r *trial) time.Duration {
	r.A = r.AddNode(r.Named("c"), func(config *kubelet.Config) {
		kubelet.Lifelike(config)
		config.Delays.MountBackOff = 0 // It would add up to as long again, whatever unmoor does.
	})
	r.RunDB(WithInitContainer)
	r.c.WaitFor("the first Lease", func() bool { return !r.A.LastHeartbeat().IsZero() })
	boot := time.Now()
	Drift.Break(r.World)
	return r.untilRunning(boot)
}

// The disk goes between the attach and the mount, for which the kubelet is held back.
func diskLostUnderNewPod(r *trial) time.Duration {
	r.Volume = r.AddVolume("default", r.Named("data"), cloud.Disk{})
	r.Volume.SetFaults(csi.Faults{Attach: csi.Fault{Error: "not yet"}})
	r.AddDB(r.A)
	r.waitForMountFailure()
	r.A.CutOff()
	r.Volume.SetFaults(csi.Faults{})
	r.c.WaitFor("the attach", func() bool { va := r.Volume.AttachmentOn(r.A); return va != nil && va.Status.Attached })
	r.Model.SetHolders(r.Volume.Disk.Num)
	r.A.Reconnect()
	return r.untilRunning(time.Now())
}

func twoStopTogether(r *trial) time.Duration {
	r.AddNode(r.Named("c"))
	r.RunDB(func(spec *lab.Spec) {
		preferred := &spec.Pod.Spec.Affinity.NodeAffinity.PreferredDuringSchedulingIgnoredDuringExecution
		second := *(*preferred)[0].DeepCopy()
		second.Weight, second.Preference.MatchExpressions[0].Values = 50, []string{r.B.Name}
		*preferred = append(*preferred, second)
	})
	r.A.Stop()
	r.B.Stop()
	return r.untilRunning(time.Now())
}

func diesWithClock(skew time.Duration) func(*trial) time.Duration {
	return func(r *trial) time.Duration {
		r.A = r.AddNode(r.Named("c"), func(config *kubelet.Config) { config.ClockSkew = skew })
		r.RunDB()
		r.A.Destroy()
		defer r.mustNotLog(string(report.NodeIDMismatch))
		return r.untilRunning(time.Now())
	}
}

func diesBeforeFirstLease(r *trial) time.Duration {
	// A real kubelet takes 10 s, which a busy machine could spend on starting the pod.
	r.A = r.AddNode(r.Named("c"), func(config *kubelet.Config) { config.Delays.FirstLease = time.Hour })
	r.RunDB()
	r.A.Destroy()
	return r.untilRunning(time.Now())
}

// The Node's providerID names the first machine, and its CSI id the second. That one is
// stopped: it never had the disk, so nothing would bear out a "not found".
func successorDies(r *trial) time.Duration {
	r.RunDB()
	r.A.Destroy()
	r.A = r.AddNodeOn(r.Model.AddMachine(cloud.Machine{Name: r.Named("new")}), r.A.Name)
	r.waitForMountFailure()
	r.A.Stop()
	return r.untilRunning(time.Now())
}

func policyKeepsOnePod(r *trial) time.Duration {
	// Its name sorts first, so that a repair which stops at it shows.
	kept := r.AddStatefulSet(r.Named("archive"), r.A)
	kept.WaitRunningOn(r.A)
	r.RunDB()
	admission, ctx, meta := r.c.Client.AdmissionregistrationV1(), r.c.Context(), metav1.ObjectMeta{Name: r.Named("keep")}
	_, err := admission.ValidatingAdmissionPolicies().Create(ctx, &admissionv1.ValidatingAdmissionPolicy{
		ObjectMeta: meta,
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				ResourceNames: []string{kept.Name + "-0"}, RuleWithOperations: coreRule(admissionv1.Delete, "pods"),
			}}},
			Validations: []admissionv1.Validation{{Expression: "false", Message: "the archive stays"}},
		},
	}, metav1.CreateOptions{})
	r.c.Must(err)
	_, err = admission.ValidatingAdmissionPolicyBindings().Create(ctx, &admissionv1.ValidatingAdmissionPolicyBinding{
		ObjectMeta: meta,
		Spec:       admissionv1.ValidatingAdmissionPolicyBindingSpec{PolicyName: meta.Name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny}},
	}, metav1.CreateOptions{})
	r.c.Must(err)
	r.c.WaitFor("the policy to hold", func() bool {
		return r.c.Client.CoreV1().Pods(kept.Namespace).Delete(ctx, kept.Name+"-0", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) != nil
	})

	r.A.Destroy()
	took := r.untilRunning(time.Now())
	r.mustLog("the archive stays")
	// The incident is still open, so no sweep is needed once the policy has gone.
	r.c.Must(admission.ValidatingAdmissionPolicyBindings().Delete(ctx, meta.Name, metav1.DeleteOptions{}))
	r.until(time.Now(), func() bool { return kept.RunningOn() != "" })
	return took
}

// The webhook has the defaults: it is given 10 s, and then the write fails. So not
// even Kubernetes can taint the dead node, and a pod that preferred it would go back.
func nodeWebhookHangs(r *trial) time.Duration {
	r.B.Patch(`{"spec":{"unschedulable":true}}`)
	r.AddDB(r.B)
	r.DB.WaitRunningOn(r.A)
	r.B.Patch(`{"spec":{"unschedulable":false}}`)
	server := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		<-request.Context().Done()
	}))
	defer server.Close()
	name := r.Named("slow.lab.example")
	webhooks, ctx := r.c.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations(), r.c.Context()
	_, err := webhooks.Create(ctx, &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: name, SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			ClientConfig:    admissionv1.WebhookClientConfig{URL: &server.URL, CABundle: certificateOf(server)},
			Rules:           []admissionv1.RuleWithOperations{coreRule(admissionv1.Update, "nodes")},
			MatchConditions: []admissionv1.MatchCondition{{Name: "node", Expression: fmt.Sprintf("request.name == %q", r.A.Name)}},
		}},
	}, metav1.CreateOptions{})
	r.c.Must(err)
	defer func() { r.c.Must(webhooks.Delete(ctx, name, metav1.DeleteOptions{})) }()
	r.c.WaitFor("the webhook to hang", func() bool {
		_, err := r.c.Client.CoreV1().Nodes().Patch(ctx, r.A.Name, types.MergePatchType, []byte(`{}`), metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}})
		return err != nil && strings.Contains(err.Error(), name)
	})

	r.A.Destroy()
	defer r.mustLog(name)
	return r.untilRunning(time.Now())
}

func certificateOf(server *httptest.Server) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
}

func coreRule(operation admissionv1.OperationType, resource string) admissionv1.RuleWithOperations {
	return admissionv1.RuleWithOperations{
		Operations: []admissionv1.OperationType{operation},
		Rule:       admissionv1.Rule{APIGroups: []string{corev1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{resource}},
	}
}
