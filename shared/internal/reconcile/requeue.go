package reconcile

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/plan"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

// State is why a node needs another pass.
type State int

// The states of a node, least pressing first.
const (
	// Settled needs none.
	Settled State = iota
	// PodWaiting is a node on which a pod waits for a disk, which may yet be lost.
	PodWaiting
	// Suspect is a node whose state may come to allow a repair, such as a silent one whose machine runs.
	Suspect
	// Stopping is a node whose machine is on its way down.
	Stopping
	// Dying is a node whose machine is dead, and whose Lease is not silent yet.
	Dying
)

// NodeResult is what came of a node, and when to look again.
type NodeResult struct {
	State     State
	RequeueAt time.Time
	// Imminent means that a repair may be seconds away, so that Handle stays for the next pass.
	Imminent bool
	// Since is when passes first found the node in this trouble.
	Since time.Time
	// SeenDead is when, by the API server's clock, they first found a Dying node's machine dead.
	SeenDead time.Time
}

// Polls of a node slow down as its trouble ages. Each costs a cloud call, of which
// Hetzner allows 3,600 an hour. Nodes share passes, since polls fall on multiples
// of their interval, and each of these three intervals divides the next.
const (
	// A cloud's reads can lag some seconds behind a death.
	earlyPoll, earlyFor = 3 * time.Second, 18 * time.Second
	// A person who is paged may power a hung machine off.
	steadyPoll, steadyFor = 9 * time.Second, 15 * time.Minute
	slowPoll              = 63 * time.Second

	// A machine that takes longer to stop is stuck, and is polled like any other.
	stoppingPoll, stoppingFor = 2 * time.Second, 5 * time.Minute
	// imminentFor is how long Handle stays for a repair that is not allowed yet.
	imminentFor = time.Minute
	// clockDrift keeps a pass from coming just too early by the API server's clock.
	clockDrift = 25 * time.Millisecond
)

func (p *pass) nodeResults(c *model.Cluster, decided plan.Plan, cloudAnswered time.Time) map[string]NodeResult {
	results, wishes, now := map[string]NodeResult{}, decided.Requeue, time.Now()
	for _, node := range c.Nodes {
		wish, wished := wishes[node.Name]
		if !wished && !c.InFocus(node) {
			continue
		}
		if at, soon := nearlySilent(c, node); soon && !wished {
			wish.At, wished = at, true
		}
		state, age := stateOf(c, node, wished, wish.Dying)
		if state == Settled {
			continue
		}
		result, previous := NodeResult{State: state, Since: now}, p.previous[node.Name]
		// A kubelet that renewed between two polls has begun a new silence.
		silentAnew := c.Silent(node) && node.Lease != nil && node.Heartbeat.After(p.clock.toServer(previous.Since))
		if previous.State != Settled && (previous.State == PodWaiting) == (state == PodWaiting) && !silentAnew {
			result.Since = previous.Since
		}
		watched := now.Sub(result.Since)
		if state == Suspect || state == Stopping {
			age = max(age, watched)
		}
		result.RequeueAt = nextPoll(now, state, age)
		result.Imminent = state == Stopping && watched < imminentFor && age < stoppingFor

		if state == Dying {
			if result.SeenDead = previous.SeenDead; result.SeenDead.IsZero() {
				result.SeenDead = cloudAnswered
			}
			// A heartbeat that comes meanwhile shows the node's ids to be wrong.
			result.RequeueAt = now.Add(wellknown.MissedHeartbeat)
		}
		if !wish.At.IsZero() {
			at := p.clock.toLocal(wish.At).Add(clockDrift)
			if at.Before(result.RequeueAt) {
				result.RequeueAt = at
			}
			result.Imminent = result.Imminent || at.Sub(result.Since) < imminentFor
		}
		results[node.Name] = result
	}
	return results
}

// stateOf also says for how long the cluster shows the node to have been in that state.
func stateOf(c *model.Cluster, node *model.Node, wished, dying bool) (State, time.Duration) {
	var silence time.Duration
	if !node.Heartbeat.IsZero() {
		silence = max(c.Age(node.Heartbeat)-wellknown.MissedHeartbeat, 0)
	}
	machine, _ := c.Machine(node.Machine())
	switch {
	case dying:
		return Dying, silence
	case machine.Stopping && (wished || len(node.Attachments) > 0):
		return Stopping, silence
	case wished, c.Silent(node) && takesPods(node):
		return Suspect, silence
	}
	var waits []time.Duration
	for _, pod := range node.Pods {
		if len(pod.Volumes) > 0 && pod.Waiting() && !c.Silent(node) {
			waits = append(waits, c.Age(pod.WaitingSince()))
		}
	}
	if len(waits) == 0 {
		return Settled, 0
	}
	return PodWaiting, slices.Min(waits)
}

// nearlySilent covers the gap between the relay, which times a silence exactly, and rules
// that have only timestamps in whole seconds, or wait for a first Lease to come.
func nearlySilent(c *model.Cluster, node *model.Node) (at time.Time, soon bool) {
	at, known := c.SilentAt(node, safety.MissedHeartbeat)
	left := at.Sub(c.Snapshot.Time)
	return at, known && left >= 0 && c.Snapshot.Focus != nil && (node.Lease == nil || left <= safety.TimestampStep+c.Snapshot.Uncertainty)
}

// takesPods reports whether the scheduler may still place a pod on the node. It
// does so for most of a minute after a death, and the node then holds a volume.
func takesPods(node *model.Node) bool {
	return node.Object != nil && !wellknown.OutOfService(node.Object) && safety.ReadyCondition(node.Object).Status == corev1.ConditionTrue
}

func nextPoll(now time.Time, state State, age time.Duration) time.Time {
	interval := slowPoll
	switch {
	case state == Stopping && age < stoppingFor:
		interval = stoppingPoll
	case state != PodWaiting && age < earlyFor:
		interval = earlyPoll
	case age < steadyFor:
		interval = steadyPoll
	}
	return now.Add(now.Truncate(interval).Add(interval).Sub(now))
}

func seenDead(nodes map[string]NodeResult) map[string]time.Time {
	times := map[string]time.Time{}
	for name, node := range nodes {
		if node.State == Dying {
			times[name] = node.SeenDead
		}
	}
	return times
}
