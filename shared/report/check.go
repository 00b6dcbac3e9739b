package report

// Check is one thing that `unmoor doctor` has looked at.
type Check struct {
	Name   string `json:"name"`
	Health Health `json:"health"`
	Detail string `json:"detail"`
	// Fix is set unless Health is Healthy.
	Fix string `json:"fix,omitempty"`
}

// Health is the answer to a Check.
type Health string

// The answers to a Check.
const (
	Healthy Health = "ok"
	// Doubtful could not be checked, or matters only to some set-ups.
	Doubtful Health = "warning"
	// Broken would keep a repair from happening.
	Broken Health = "failed"
)
