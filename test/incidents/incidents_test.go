package incidents

import (
	"slices"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

const refreshed = "ClaimPinnedToMissingNode UnpinClaim; DetachStuck RemoveFinalizer; DriverCannotReachCloud"

var incidents = []incident{
	{name: "wrong-node-id", build: wrongNodeID, want: "NodeIDMismatch", fromFiles: "NodeIDMismatch", says: []string{"node-a", "node-b", "metadata service"}},
	{name: "views-disagree", build: viewsDisagree, want: "AttachmentMissingInCloud Reattach; BoundButUnused; OrphanVolume", fromFiles: "Unexplained", says: []string{"2 bound volumes", "1 disk"}},
	{name: "node-replaced", build: nodeReplaced, want: "DetachStuck RemoveFinalizer", fromFiles: "DetachStuck", says: []string{"attached to nothing"}},
	{name: "pending-claim", build: pendingClaim, want: "PodUnschedulable", fromFiles: "PodUnschedulable", says: []string{"example.com/pool=storage", "storage is not at fault"}},
	{name: "dns-down", build: nodeRefresh(0), want: refreshed, fromFiles: "ClaimCannotBind; DriverCannotReachCloud", says: []string{"Cluster DNS has no ready endpoints"}},
	{name: "driver-cut-off", build: nodeRefresh(2), want: refreshed, fromFiles: "ClaimCannotBind; DriverCannotReachCloud", says: []string{"2 ready endpoints", "network policies"}},

	{name: "terminated", build: lost(cloud.Terminated, true), want: "DeadMachineHoldsVolume CreatePlaceholder RemoveFinalizer", fromFiles: "VolumeInUseElsewhere"},
	{name: "powered-off", build: lost(cloud.Stopped, false), want: "DeadMachineHoldsVolume TaintNode DeletePod DetachDisk RemoveFinalizer", fromFiles: "MachineStillRunning"},
	{name: "kubelet-dead", build: lost(cloud.Running, false), want: "MachineStillRunning", fromFiles: "MachineStillRunning", says: []string{"still runs"}},
	{name: "node-deleted-wrongly", build: lost(cloud.Running, true), want: "MachineStillRunning", fromFiles: "VolumeInUseElsewhere", says: []string{"seven minutes"}},
	{name: "rebuilt-server", build: reborn(cloud.Terminated, true), want: "AttachmentMissingInCloud Reattach; NodeIDMismatch", fromFiles: "NodeIDMismatch"},
	{name: "name-reused", build: reborn(cloud.Terminated, false), want: "AttachmentMissingInCloud Reattach", fromFiles: "Unexplained"},
	{name: "name-reused-disk-held", build: reborn(cloud.Stopped, false), want: "AttachmentMissingInCloud DetachDisk Reattach", fromFiles: "Unexplained"},
	{name: "stray-attachment", build: heldElsewhere(func(w *world) int64 { return w.a.machine.Num }), want: "AttachmentUnknownToCluster", fromFiles: "VolumeInUseElsewhere", says: []string{"detach"}},
	{name: "foreign-running", build: heldElsewhere(stranger(cloud.Running)), want: "HeldByForeignMachine", fromFiles: "VolumeInUseElsewhere", says: []string{"staging-1"}},
	{name: "foreign-stopped", build: heldElsewhere(stranger(cloud.Stopped)), want: "HeldByForeignMachine", fromFiles: "VolumeInUseElsewhere"},
	{name: "deleted-disk-blocks-detach", want: "DetachStuck RemoveFinalizer; VolumeGone", fromFiles: "DetachStuck", build: onlyIfBroken(func(w *world) {
		w.detachFails(w.pg, "rpc error: code = NotFound desc = no such disk")
		w.model.DeleteDisk(w.pg.disk.Num)
	})},
	{name: "pv-gone", want: "DetachStuck RemoveFinalizer", fromFiles: "DetachStuck", build: onlyIfBroken(func(w *world) {
		w.addDatabase("cache", w.a)
		w.detachFails(w.pg, "persistentvolume not found")
		w.remove(w.pg.pod, w.pg.claim, w.pg.pv)
		w.model.DeleteDisk(w.pg.disk.Num)
	})},
	{name: "pv-gone-disk-attached", want: "DetachStuck; OrphanVolume", fromFiles: "DetachStuck", build: onlyIfBroken(func(w *world) {
		w.detachFails(w.pg, "persistentvolume not found")
		w.remove(w.pg.pod, w.pg.claim, w.pg.pv)
	})},
	{name: "detach-hangs", build: onlyIfBroken(detachHangs), want: "DetachStuck; DetachStuck", fromFiles: "DetachStuck; DetachStuck", says: []string{"guest"}},
	{name: "disk-destroyed", want: "VolumeGone", fromFiles: "Unexplained", says: []string{"restore"}, build: onlyIfBroken(func(w *world) {
		w.model.SetPower(w.a.machine.Num, cloud.Terminated)
		w.deleteNode(w.a)
		w.model.DeleteDisk(w.pg.disk.Num)
		w.attachFails(w.pg, w.b, "rpc error: code = NotFound desc = no such disk")
	})},
	{name: "rollout", build: rollout, want: "RolloutDeadlock", fromFiles: "RolloutDeadlock", says: []string{"RollingUpdate with maxUnavailable 25%", "Recreate"}},
	{name: "machine-full", build: machineFull, want: "AttachLimitReached", fromFiles: "AttachLimitReached", says: []string{"7 volumes attached", "advertises 8 slots"}},
	{name: "empty-zone", build: emptyZone, want: "PodUnschedulable", fromFiles: "PodUnschedulable", says: []string{"zone=zone-2", "is zone-1"}},
	{name: "outage", build: onlyIfBroken(outage), want: "CloudUnavailable", fromFiles: "DriverCannotReachCloud", says: []string{"NOT CHECKED"}},
	{name: "attach-under-way", build: onlyIfBroken(attachUnderWay)},
	{name: "multi-attach", build: onlyIfBroken(sharedDisk), only: []string{"aws", "gcp"}},
}

func worldOf(t *testing.T, name, vendor string) *world {
	t.Helper()
	w := newWorld(t, vendor)
	incidents[slices.IndexFunc(incidents, func(i incident) bool { return i.name == name })].build(w, true)
	return w
}

// outline leaves out the writes that only keep records, or that depend on the cloud.
func outline(result report.Report) string {
	telling := []report.ActionType{
		report.TaintNode, report.CreatePlaceholder, report.DeletePod, report.DetachDisk, report.RemoveFinalizer, report.Reattach, report.UnpinClaim,
	}
	var findings []string
	for _, f := range result.Findings {
		line := string(f.Code)
		for _, action := range f.Actions {
			if slices.Contains(telling, action.Type) {
				line += " " + string(action.Type)
			}
		}
		findings = append(findings, line)
	}
	slices.Sort(findings)
	return strings.Join(findings, "; ")
}

func TestIncidents(t *testing.T) {
	for _, vendor := range vendorNames() {
		for _, each := range incidents {
			if each.only != nil && !slices.Contains(each.only, vendor) {
				continue
			}
			t.Run(vendor+"/"+each.name, func(t *testing.T) {
				w := newWorld(t, vendor)
				each.build(w, true)
				got := w.diagnose(w.snapshot())
				if outline(got.Report) != each.want || (got.exit == 2) != (each.want != "") {
					t.Errorf("got %q and exit code %d, want %q:\n%s", outline(got.Report), got.exit, each.want, got.text)
				}
				got.mustSay(t, each.says...)
				for _, f := range got.Findings {
					if broken := slices.ContainsFunc(f.Chain, func(l report.Link) bool { return l.Broken }); !broken && f.Severity != report.Info {
						t.Errorf("%s marks no link:\n%s", f.Code, got.text)
					}
				}

				twin := newWorld(t, vendor)
				each.build(twin, false)
				if got := twin.diagnose(twin.snapshot()); len(got.Findings) > 0 || got.exit != 0 || strings.Count(got.text, "\n") != 1 {
					t.Errorf("the healthy twin gives exit code %d and:\n%s", got.exit, got.text)
				}
			})
		}
	}
}

func TestIncidentsFromKubectlOutput(t *testing.T) {
	for _, each := range incidents {
		t.Run(each.name, func(t *testing.T) {
			w := newWorld(t, "aws")
			each.build(w, true)
			got := w.diagnose(asYAML(t, w.withoutLeases()...))
			if outline(got.Report) != each.fromFiles {
				t.Errorf("got %q, want %q:\n%s", outline(got.Report), each.fromFiles, got.text)
			}
			got.mustSay(t, "NOT CHECKED")

			twin := newWorld(t, "aws")
			each.build(twin, false)
			got = twin.diagnose(asYAML(t, twin.withoutLeases()...))
			if got.mustSay(t, "not an all-clear"); len(got.Findings) > 0 {
				t.Errorf("the healthy twin gives:\n%s", got.text)
			}
		})
	}
}

// Whatever a user may not list, a healthy cluster gets neither a finding nor an all-clear,
// and a broken one no plan and no finding that the whole view would not give.
func TestAForbiddenResourceLeadsToNoFalseFinding(t *testing.T) {
	for _, resource := range []string{"nodes", "leases", "csinodes", "pods", "persistentvolumeclaims", "persistentvolumes", "volumeattachments"} {
		for _, each := range incidents {
			t.Run(resource+"/"+each.name, func(t *testing.T) {
				twin := newWorld(t, "aws")
				each.build(twin, false)
				got := twin.diagnose(twin.snapshot(resource))
				if got.mustSay(t, "not an all-clear", "list "+resource); len(got.Findings) > 0 {
					t.Errorf("the healthy twin gives:\n%s", got.text)
				}

				w := newWorld(t, "aws")
				each.build(w, true)
				got = w.diagnose(w.snapshot(resource))
				for _, f := range got.Findings {
					follows := strings.Contains(each.want+each.fromFiles, string(f.Code)) || f.Code == report.Unexplained ||
						f.Code == report.DeadMachineHoldsVolume && resource == "nodes" ||
						// Without the claims, a pod cannot be tied to the finding on its disk, and has only its own symptom.
						(f.Code == report.NodeDown || f.Code == report.VolumeInUseElsewhere) && resource == "persistentvolumeclaims" ||
						f.Code == report.VolumeInUseElsewhere && each.name == "wrong-node-id" && resource == "nodes"
					if !follows || len(f.Actions) > 0 && resource != "csinodes" {
						t.Errorf("%s does not follow:\n%s", f.Code, got.text)
					}
				}
			})
		}
	}
}

func TestWrongNodeIDFromTheFiveObjectsThatTheUserHad(t *testing.T) {
	w := worldOf(t, "wrong-node-id", "hetzner")
	got := w.diagnose(asYAML(t, w.pg.pod, w.pg.claim, w.pg.attachment, w.a.Node, w.b.Node))
	if outline(got.Report) != "NodeIDMismatch" || got.exit != 2 || got.Findings[0].Severity != report.Critical || len(got.Findings[0].Actions) > 0 {
		t.Fatalf("exit code %d:\n%s", got.exit, got.text)
	}
	got.mustSay(t, "node-a", "node-b", w.front.NodeID(w.a.machine), w.front.NodeID(w.b.machine), "db/pg-0", "kubectl get csinodes,pv -A -o yaml")
	if strings.Contains(got.text, "node-c") {
		t.Errorf("the bound claim's selected node is harmless:\n%s", got.text)
	}
}
