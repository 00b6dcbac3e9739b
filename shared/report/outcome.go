package report

// Outcome is what came of a finding's repair. The engine sets it, and the log,
// the metrics, the webhook and the exit code only read it. It is empty for a
// finding that has no repair.
type Outcome string

// The outcomes of a repair.
const (
	// RepairPlanned is the outcome in a dry run and in a diagnosis.
	RepairPlanned Outcome = "planned"
	// RepairHeld means that a pause or a skip mark forbids the repair.
	RepairHeld Outcome = "held"
	// RepairUnderWay means that the repair, or the start of its pods, has yet to end.
	RepairUnderWay Outcome = "underWay"
	// RepairStalled means that a step waits for something slow, or was cut short.
	RepairStalled Outcome = "stalled"
	// RepairFailed means that a write failed.
	RepairFailed Outcome = "failed"
	// PodsDown means that every step is through, and a pod is still not Ready.
	PodsDown Outcome = "podsDown"
	// Repaired means that every step is through, and every pod is Ready.
	Repaired Outcome = "repaired"
	// RepairNotNeeded means that the trouble ended by other means.
	RepairNotNeeded Outcome = "notNeeded"
)

// PodOutcome is what became of one pod that a repair was for.
type PodOutcome struct {
	Pod Object `json:"pod"`
	// Replacement names the pod that its controller made instead, which may have the same name.
	Replacement string `json:"replacement,omitempty"`
	Ready       bool   `json:"ready"`
	// Node is where the pod, or its replacement, is now.
	Node string `json:"node,omitempty"`
	// DownSeconds runs from the finding's Since until the pod was seen Ready, or last seen not to be.
	DownSeconds float64 `json:"downSeconds"`
	// Reason says why the pod is not Ready.
	Reason string `json:"reason,omitempty"`
}

// Key is the finding's identity: the same cause has the same key in a later report.
func (f Finding) Key() string {
	key := string(f.Code)
	// The brake is one cause, whichever of its nodes a report names first.
	if f.Code == BrakeEngaged || len(f.Objects) == 0 {
		return key
	}
	key += " " + f.Objects[0].String()
	// Each machine that holds a multi-attach disk is a cause of its own.
	if f.Code == HeldByForeignMachine || f.Code == AttachmentUnknownToCluster {
		for _, object := range f.Objects {
			if object.Kind == "Machine" {
				return key + " " + object.String()
			}
		}
	}
	return key
}

// NeedsPerson reports whether the finding matters and no repair is dealing with it.
func (f Finding) NeedsPerson() bool {
	return f.Severity != Info && f.Outcome != Repaired && f.Outcome != RepairUnderWay && f.Outcome != RepairNotNeeded
}

// CloudUnread reports whether the finding is of a cloud that could not be read, though it matters to the cluster.
func (f Finding) CloudUnread() bool { return f.Code == CloudUnavailable && f.Severity != Info }

// Obstacle says in a sentence what keeps a repair from its end, or is empty.
func (f Finding) Obstacle() string {
	switch f.Outcome {
	case PodsDown:
		for _, pod := range f.Pods {
			if !pod.Ready {
				return pod.Pod.String() + " is not Ready: " + pod.Reason
			}
		}
	case RepairFailed:
		for _, action := range f.Actions {
			if action.Result == Failed {
				return string(action.Type) + " on " + action.Target + " failed: " + action.Detail
			}
		}
	case RepairHeld, RepairStalled:
		if f.Waits != "" {
			return "Not repaired: " + f.Waits
		}
	}
	return ""
}
