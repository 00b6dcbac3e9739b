package main

// mutant breaks one safety rule, by replacing the one place where old stands in a file.
type mutant struct {
	name     string
	file     string
	old, new string
}

const engine = "shared/internal/"

// A name starts with the number of the rule that is broken.
var mutants = []mutant{
	{"1-transition-is-stopped", engine + "proof/machine.go",
		`Fate{State: providers.Unknown, Evidence: evidence + `, `Fate{State: providers.Stopped, Evidence: evidence + `},
	{"1-error-is-gone", engine + "clouds/clouds.go",
		`inventory, err = client.Read(limited, query)`, `inventory, _ = client.Read(limited, query)
		for _, id := range query.Machines {
			if _, read := inventory.Machines[id]; !read && inventory.Machines != nil {
				inventory.Machines[id] = providers.Machine{ID: id, State: providers.Gone}
			}
		}`},
	{"2-no-wait-for-silence", engine + "model/verdict.go",
		`if !c.Snapshot.Time.After(silentAt) {`, `if false {`},
	{"2-cloud-not-asked-again", engine + "apply/prove.go",
		`death.CloudDissents(inventory); dissent != ""`, `death.CloudDissents(inventory); false`},
	{"2-lease-not-read-again", engine + "apply/kubelet.go",
		`seen.lease); dissent != ""`, `seen.lease); false`},
	{"3-no-disk-as-witness", engine + "proof/machine.go",
		`if witness == "" {`, `if false {`},
	{"3-holder-ignored", engine + "proof/machine.go",
		`if Holds(disk, machine.ID) {`, `if Holds(disk, machine.ID) && false {`},
	{"4-first-id-wins", engine + "model/identity.go",
		"if len(ids) > 0 {\n\t\treturn ids\n", "if len(ids) > 0 {\n\t\treturn ids[:1]\n"},
	{"4-every-machine-is-ours", engine + "model/cluster.go",
		`if c.recorded[ref] {`, `if true {`},
	{"5-finalizer-without-proof", engine + "apply/release.go",
		`if !off {`, `if false {`},
	{"5-pending-operation-ignored", engine + "apply/release.go",
		`if disk.Busy || !off && detaching {`, `if !off && detaching {`},
	{"6-driver-gets-no-turn", engine + "apply/release.go",
		`a.Status.DetachError != nil || time.Since`, `true || time.Since`},
	{"6-claim-ignored", engine + "apply/detach.go",
		`if err != nil || !claim.Expired(time.Now()) {`, `if err != nil {`},
	{"6-lag-ignored", engine + "apply/anyholder.go",
		`return sleep.For(ctx, secondRead)`, `return sleep.For(ctx, 0)`},
	{"7-taint-stays", engine + "decide/leftovers.go",
		`if ours < 0 {`, `if true {`},
	{"7-reattach-under-a-running-pod", engine + "state/pod.go",
		`return state.Running != nil`, `return false`},
}
