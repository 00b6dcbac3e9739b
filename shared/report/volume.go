package report

// Link is one object on the way from a pod to the machine that has its disk.
type Link struct {
	Object
	// State says in a few words how the object is doing.
	State string `json:"state"`
	// Broken marks the link at fault.
	Broken bool `json:"broken,omitempty"`
}

// Volumes sets Kubernetes' view of each volume beside the cloud's.
type Volumes struct {
	Version int      `json:"version"`
	Volumes []Volume `json:"volumes"`
	// NotChecked is as in Report.
	NotChecked []string `json:"notChecked,omitempty"`
}

// Volume is a PersistentVolume, a disk that pods name inline, or a disk that nothing names.
type Volume struct {
	// Name is the PersistentVolume's, if there is one.
	Name string `json:"name,omitempty"`
	// Disk is "<cloud>/<id>", or empty for another driver's volume.
	Disk      string   `json:"disk,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	Claim     string   `json:"claim,omitempty"`
	Pods      []string `json:"pods,omitempty"`
	// Kubernetes and Cloud say where each has the volume: a node's name, a
	// machine's id, "none", "not found" or "unknown".
	Kubernetes string `json:"kubernetes"`
	Cloud      string `json:"cloud"`
	// Verdict is the code of the worst finding, or else "ok", "moving" or "unchecked".
	Verdict string `json:"verdict"`
}
