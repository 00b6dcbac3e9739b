package decide

import (
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/state"
)

const (
	fenced   = "MachineFenced PowerOffMachine"
	reported = "MachineStillRunning"
	refused  = "FenceRefused; MachineStillRunning"
)

// hung has node a of three silent for a minute, and watched for half of that, before the change.
func hung(change func(*world)) func(*world) {
	return func(w *world) {
		w.addNode("c")
		w.heartbeat("a", time.Minute)
		w.Policy.Fence.After = 30 * time.Second
		w.Watch.SilentSince = map[string]time.Time{"a": w.ago(30 * time.Second).Time}
		w.cloud.Power = map[providers.MachineID]providers.Machine{"vm-a": w.cloud.Machines["vm-a"]}
		change(w)
	}
}

// asked is hung, with a person asking and fencing otherwise off.
func asked(change func(*world)) func(*world) {
	return hung(func(w *world) {
		w.Policy.Fence, w.Watch = state.FencePolicy{Node: "a", Request: "now"}, state.Watch{}
		change(w)
	})
}

func (w *world) power(change func(*providers.Machine)) {
	machine := w.cloud.Power["vm-a"]
	change(&machine)
	w.cloud.Power["vm-a"], w.cloud.Machines["vm-a"] = machine, machine
}

func (w *world) fenceOf(node string, phase state.FencePhase, age time.Duration) state.Fence {
	return state.Fence{Node: node, Cloud: "cloud", Machine: providers.MachineID("vm-" + node), Phase: phase, Since: w.ago(age).Time}
}

func (w *world) storeFences(fences ...state.Fence) {
	lease := &coordinationv1.Lease{ObjectMeta: w.meta(wellknown.Namespace, wellknown.FenceLease)}
	lease.Annotations = map[string]string{wellknown.FencesAnnotation: state.Fences(fences).String()}
	w.OwnLeases = []*coordinationv1.Lease{lease}
}

func (w *world) label(node, key string) {
	metav1.SetMetaDataLabel(&named(w.Nodes, node).ObjectMeta, key, "true")
}

func TestFenceGuards(t *testing.T) {
	never := []struct {
		name   string
		change func(*world)
	}{
		{"started since the heartbeat", func(w *world) {
			w.power(func(m *providers.Machine) { m.StartedAt = w.ago(20 * time.Second).Time })
		}},
		{"created since the heartbeat, with the disk", func(w *world) {
			w.power(func(m *providers.Machine) { m.CreatedAt = w.ago(20 * time.Second).Time })
		}},
		{"cannot be stopped", func(w *world) { w.power(func(m *providers.Machine) { m.CannotStop = "it is a Spot instance" }) }},
		{"a power operation is under way", func(w *world) { w.power(func(m *providers.Machine) { m.Busy = true }) }},
		{"suspended", func(w *world) { w.power(func(m *providers.Machine) { m.State = providers.Unknown }) }},
		{"the power cannot be read", func(w *world) { w.cloud.Power, w.cloud.PowerError = nil, "forbidden" }},
		{"our own node", func(w *world) { w.Policy.Fence.Self.Node = "a" }},
		{"our own address", func(w *world) {
			w.Policy.Fence.Self.Addresses = []string{"10.0.0.7"}
			w.power(func(m *providers.Machine) { m.Addresses = []string{"10.0.0.7"} })
		}},
		{"only one id ties it to the machine", func(w *world) {
			remove(&w.CSINodes, "a")
			w.podWaits()
		}},
		{"the records are a newer unmoor's", func(w *world) {
			w.storeFences()
			w.OwnLeases[0].Annotations[wellknown.FencesAnnotation] = `{"version":2}`
		}},
	}
	onlyAsked := []struct {
		name   string
		change func(*world)
	}{
		{"more than a third are silent", func(w *world) { w.heartbeat("b", time.Minute) }},
		{"a control-plane node", func(w *world) { w.label("a", "node-role.kubernetes.io/control-plane") }},
		{"local disks", func(w *world) { w.power(func(m *providers.Machine) { m.LocalDisks = true }) }},
		{"nothing could move", func(w *world) { named(w.Pods, "pg").Spec.Tolerations = toleratesAll }},
		{"fenced half an hour ago", func(w *world) { w.storeFences(w.fenceOf("a", state.FenceEnded, 30*time.Minute)) }},
		{"fenced long ago, and silent since", func(w *world) {
			w.heartbeat("a", 3*time.Hour)
			w.storeFences(w.fenceOf("a", state.FenceEnded, 2*time.Hour))
		}},
		{"silent for less than the setting", func(w *world) { w.heartbeat("a", 25*time.Second) }},
		{"only just found silent", func(w *world) { w.Watch.SilentSince = nil }},
		{"the API server was away", func(w *world) { w.Watch.OutageAt = w.ago(40 * time.Second).Time }},
		{"the Node is deleted", func(w *world) { w.deleteNode("a") }},
	}
	rules := []rule{
		{"hung", hung(func(*world) {}), fenced},
		{"fencing is off", hung(func(w *world) { w.Policy.Fence.After = 0 }), reported},
		{"paused", hung(func(w *world) { w.Settings.Paused = true }), "MachineFenced (held)"},
		{"asked, and a claim is marked", asked(func(w *world) { w.Claims[0].Labels = map[string]string{wellknown.SkipLabel: "true"} }), "MachineFenced (held)"},
		{"asked, and the kubelet renews", asked(func(w *world) { w.heartbeat("a", time.Second) }), "FenceRefused"},
		{"asked, and the ids disagree", asked(func(w *world) { w.csiID("a", "vm-other") }), "NodeIDMismatch; FenceRefused"},
		{"asked, and done already", asked(func(w *world) {
			record := w.fenceOf("a", state.FenceEnded, 10*time.Second)
			record.Request = "now"
			w.storeFences(record)
		}), reported},
		{"a control-plane node that has opted in", hung(func(w *world) {
			w.label("a", "node-role.kubernetes.io/control-plane")
			w.label("a", wellknown.FenceLabel)
		}), fenced},
		{"another fence is open", hung(func(w *world) {
			w.Focus = map[string]bool{"a": true}
			w.storeFences(w.fenceOf("b", state.FenceSent, 5*time.Second))
		}), reported},
	}
	for _, each := range never {
		rules = append(rules, rule{"unasked: " + each.name, hung(each.change), reported}, rule{"asked: " + each.name, asked(each.change), refused})
	}
	for _, each := range onlyAsked {
		rules = append(rules, rule{"unasked: " + each.name, hung(each.change), reported}, rule{"asked: " + each.name, asked(each.change), fenced})
	}
	golden(t, rules)
}

func TestOpenFences(t *testing.T) {
	open := func(phase state.FencePhase, age time.Duration, change func(*world)) func(*world) {
		return hung(func(w *world) {
			w.Policy.Fence.After = 0
			w.heartbeat("a", age+15*time.Second)
			w.storeFences(w.fenceOf("a", phase, age))
			change(w)
		})
	}
	off := func(w *world) { w.power(func(m *providers.Machine) { m.State = providers.Stopped }) }
	emptied := func(w *world) {
		off(w)
		remove(&w.Pods, "pg")
		remove(&w.Attachments, "pg-on-a")
		w.disk("vol-pg")
	}
	golden(t, []rule{
		{"going down", open(state.FenceSent, 5*time.Second, func(*world) {}), "MachineFenced"},
		{"not off after five minutes", open(state.FenceSent, 5*time.Minute, func(*world) {}), "FenceRefused"},
		{"not off after two hours", open(state.FenceSent, 2*time.Hour, func(*world) {}), "FenceRefused CloseFence; " + reported},
		{"the intent is fresh", open(state.FenceIntended, 5*time.Second, func(*world) {}), "MachineFenced"},
		{"the intent is left over", open(state.FenceIntended, time.Minute, func(*world) {}), fenced},
		{"the intent is left over, and the node is back", open(state.FenceIntended, time.Minute, func(w *world) { w.heartbeat("a", time.Second) }), "MachineFenced"},
		{"off, with no second wait", open(state.FenceOff, time.Second, off), detachRoute},
		{"started by something else", open(state.FenceOff, time.Minute, func(*world) {}), "FenceRefused CloseFence; " + reported},
		{"emptied", open(state.FenceOff, time.Minute, emptied), "MachineFenced PowerOnMachine CloseFence"},
		{"emptied, and paused", open(state.FenceOff, time.Minute, func(w *world) {
			emptied(w)
			w.Settings.Paused = true
		}), "MachineFenced (held)"},
		{"emptied, and its Node is deleted", open(state.FenceOff, time.Minute, func(w *world) {
			emptied(w)
			w.deleteNode("a")
		}), "MachineFenced PowerOnMachine CloseFence"},
		{"emptied, and to stay off", open(state.FenceOff, time.Minute, func(w *world) {
			emptied(w)
			record := w.fenceOf("a", state.FenceOff, time.Minute)
			record.KeepOff = true
			w.storeFences(record)
		}), "MachineFenced CloseFence"},
		{"the brake does not count it", func(w *world) {
			fleet("cde", 4, providers.Stopped)(w)
			w.storeFences(w.fenceOf("a", state.FenceOff, time.Second))
		}, detachRoute},
		{"an old record", func(w *world) { w.storeFences(w.fenceOf("a", state.FenceEnded, 2*time.Hour)) }, "Leftover CloseFence"},
	})
}
