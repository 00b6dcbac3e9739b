package status

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/app/annotations"
	"github.com/unmoor/unmoor/internal/base/wellknown"
)

const (
	leaseName = wellknown.LeasePrefix + "status"
	// prefix starts the name of one annotation for each kind of trigger, so that
	// a sweep from a laptop does not hide the settings of the service.
	prefix = "status.unmoor/v1-"
)

// The kinds of triggers that sweep.
const (
	Run       = "run"
	Subscribe = "subscribe"
	Command   = "sweep"
	Function  = "function"
)

// Trigger is how a process that repairs is set up.
type Trigger struct {
	Kind string `json:"kind"`
	Host string `json:"host,omitempty"`
	// FenceAfterSeconds is zero if fencing is off.
	FenceAfterSeconds float64 `json:"fenceAfterSeconds,omitempty"`
	Webhook           bool    `json:"webhook"`
	// Elected means that the process works only while it holds the leader's Lease.
	Elected bool `json:"elected,omitempty"`
	// SweepSeconds is the time between sweeps: as set or, where the schedule is another's, as last seen.
	SweepSeconds float64 `json:"sweepSeconds,omitempty"`
}

// Sweep is the latest of one kind of trigger. Its times are the API server's.
type Sweep struct {
	Trigger
	At time.Time `json:"at"`
	// Fault says why it could not read a cloud.
	Fault string `json:"fault,omitempty"`
	// LastGood is when a sweep last read Kubernetes and every cloud.
	LastGood time.Time `json:"lastGood,omitzero"`
	// BrakeRoom is how many more machines could then stop before the brake holds their repairs.
	BrakeRoom int `json:"brakeRoom"`
}

// Record notes a sweep. It fills in LastGood, and SweepSeconds if that is zero.
func Record(ctx context.Context, kube kubernetes.Interface, sweep Sweep) error {
	return annotations.Lease{Kube: kube, Name: leaseName}.Update(ctx, func(stored map[string]string) annotations.Changes {
		var before Sweep
		_ = json.Unmarshal([]byte(stored[prefix+sweep.Kind]), &before) // What cannot be read is replaced.
		next := sweep
		if next.LastGood = sweep.At; sweep.Fault != "" {
			next.LastGood, next.BrakeRoom = before.LastGood, before.BrakeRoom
		}
		if gap := sweep.At.Sub(before.At); next.SweepSeconds == 0 && gap <= longestSchedule {
			next.SweepSeconds = max(gap, usualSchedule).Round(time.Second).Seconds()
		}
		value, _ := json.Marshal(next) // Its fields always encode.
		return annotations.Changes{prefix + sweep.Kind: new(string(value))}
	})
}

// Sweeps returns the latest of each kind of trigger, newest first.
func Sweeps(ctx context.Context, kube kubernetes.Interface) ([]Sweep, error) {
	stored, err := annotations.Lease{Kube: kube, Name: leaseName}.Read(ctx)
	sweeps := []Sweep{}
	for _, name := range slices.Sorted(maps.Keys(stored)) {
		var sweep Sweep
		if strings.HasPrefix(name, prefix) && json.Unmarshal([]byte(stored[name]), &sweep) == nil {
			sweeps = append(sweeps, sweep)
		}
	}
	slices.SortStableFunc(sweeps, func(a, b Sweep) int { return b.At.Compare(a.At) })
	return sweeps, err
}
