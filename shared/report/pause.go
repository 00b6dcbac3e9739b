package report

import "time"

// Pause is a person's order to make no repair.
type Pause struct {
	Reason string    `json:"reason,omitempty"`
	By     string    `json:"by,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	// Until is zero if the pause lasts until a person ends it.
	Until time.Time `json:"until,omitzero"`
}

// String gives "paused by ada until 2026-01-02T15:04:05Z (upgrade)", or as much of that as is known.
func (p Pause) String() string {
	words := "paused"
	if p.By != "" {
		words += " by " + p.By
	}
	if !p.Until.IsZero() {
		words += " until " + p.Until.UTC().Format(time.RFC3339)
	}
	if p.Reason != "" {
		words += " (" + p.Reason + ")"
	}
	return words
}

// Controls are what people have told every function on a cluster.
type Controls struct {
	// Time is the API server's, when they were read.
	Time  time.Time `json:"time"`
	Pause *Pause    `json:"pause,omitempty"`
	// BrakeLiftedUntil is zero unless the brake is lifted now.
	BrakeLiftedUntil time.Time `json:"brakeLiftedUntil,omitzero"`
	// Fenced names the nodes whose fence is under way.
	Fenced []string `json:"fenced,omitempty"`
}
