package report

import "testing"

func TestOnlyAFinishedRepairNeedsNoPerson(t *testing.T) {
	for outcome, want := range map[Outcome]bool{
		"": true, RepairPlanned: true, RepairHeld: true, RepairStalled: true, RepairFailed: true, PodsDown: true,
		RepairUnderWay: false, Repaired: false, RepairNotNeeded: false,
	} {
		finding := Finding{Severity: Critical, Outcome: outcome, Actions: []Action{{Type: TaintNode, Result: Done}}}
		if got := finding.NeedsPerson(); got != want {
			t.Errorf("with the outcome %q, NeedsPerson is %t", outcome, got)
		}
	}
}

func TestKeyTellsCausesApart(t *testing.T) {
	key := func(code Code, objects ...Object) string { return Finding{Code: code, Objects: objects}.Key() }
	a, b, pv := Object{Kind: "Node", Name: "a"}, Object{Kind: "Node", Name: "b"}, Object{Kind: "PersistentVolume", Name: "pv"}
	if key(BrakeEngaged, a, b) != key(BrakeEngaged, b) || key(DeadMachineHoldsVolume, a, pv) != key(DeadMachineHoldsVolume, a) {
		t.Error("one cause has two keys")
	}
	if key(DeadMachineHoldsVolume, a) == key(DeadMachineHoldsVolume, b) ||
		key(HeldByForeignMachine, pv, Object{Kind: "Machine", Name: "1"}) == key(HeldByForeignMachine, pv, Object{Kind: "Machine", Name: "2"}) {
		t.Error("two causes have one key")
	}
}

func TestAReportFailsIfACloudCouldNotBeRead(t *testing.T) {
	if !(Report{Findings: []Finding{{Code: CloudUnavailable}}}).Failed() || (Report{Findings: []Finding{{Code: MachineStillRunning}, {Code: CloudUnavailable, Severity: Info}}}).Failed() {
		t.Error("want a failure for the unread cloud alone")
	}
}
