package reconcile

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/shared/internal/findings"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// A pod is reported as down when it has been blocked, as by the scheduler, for
	// blockedFor, or has been on its way for the time that Handle or Run allows.
	blockedFor                    = 10 * time.Second
	handleStartTime, runStartTime = time.Minute, 2 * time.Minute
	// followFor is how long Run still looks for such a pod to become Ready. Sweeps name it after that.
	followFor = time.Hour
	// attachTime is how long a pod may wait on its new node before that gets a pass.
	attachTime = 5 * time.Second
)

// follow polls the incident's pods until they are Ready.
func (s *Scheduler) follow(i *incident) {
	if i.podsKnown = len(i.pods) == 0; i.podsKnown {
		return
	}
	ctx, stop := context.WithCancel(s.ctx)
	i.stopFollowing = stop
	f := &follower{Scheduler: s, pods: slices.Clone(i.pods), began: i.began, calledOff: i.last.Halted, started: time.Now()}
	for _, pod := range f.pods {
		f.statuses = append(f.statuses, podStatus{PodOutcome: report.PodOutcome{Pod: findings.Object("Pod", pod.Pod), Reason: "it has not been read since the repair"}})
	}
	i.finding.Pods = f.outcomes()
	s.goroutines.Go(func() {
		defer stop()
		f.run(ctx, i)
	})
}

func (i *incident) unfollow() {
	if i.stopFollowing != nil {
		i.stopFollowing()
	}
	i.stopFollowing, i.podsKnown, i.finding.Pods = nil, false, nil
}

type follower struct {
	*Scheduler
	pods           []affectedPod
	statuses       []podStatus
	began, started time.Time
	calledOff      bool
}

func (f *follower) run(ctx context.Context, i *incident) {
	startTime := handleStartTime
	if f.forever {
		startTime = runStartTime
	}
	interval := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 1.3, Cap: time.Second, Steps: 100}
	moving, waitsOn := time.Now(), map[string]time.Time{}
	for {
		f.read(ctx)
		down := slices.DeleteFunc(slices.Clone(f.statuses), func(s podStatus) bool { return s.Ready || s.untouched })
		if slices.ContainsFunc(down, func(s podStatus) bool { return !s.blocked }) {
			moving = time.Now()
		}
		age := time.Since(f.started)
		over := len(down) == 0 || age > followFor
		f.edit(func() {
			if ctx.Err() != nil {
				return
			}
			f.passOverNewNodes(down, waitsOn)
			i.finding.Pods = f.outcomes()
			i.podsKnown = i.podsKnown || over || age >= startTime || time.Since(moving) >= blockedFor
			if over {
				i.stopFollowing = nil
			}
			f.tell(i, nil)
		})
		if over || sleep.For(ctx, max(interval.Step(), (age-runStartTime)/60)) != nil {
			return
		}
	}
}

// read keeps what it knew of a pod that cannot be read.
func (f *follower) read(ctx context.Context) {
	reader := podReader{kube: f.Observer.Kube, lists: podLists{}}
	for n, pod := range f.pods {
		if f.statuses[n].Ready || f.podPace.Wait(ctx) != nil {
			continue
		}
		if status, err := reader.status(ctx, pod, f.calledOff); err == nil {
			f.statuses[n] = status
		}
		f.statuses[n].DownSeconds = time.Since(f.began).Round(100 * time.Millisecond).Seconds()
	}
}

// passOverNewNodes asks once about each node where a pod keeps waiting. That
// node may have died too, and no event would tell a function so.
func (f *follower) passOverNewNodes(down []podStatus, waitsOn map[string]time.Time) {
	for _, status := range down {
		switch since, seen := waitsOn[status.Node]; {
		case !status.awaitsVolume:
		case !seen:
			waitsOn[status.Node] = time.Now()
		case !since.IsZero() && time.Since(since) >= attachTime:
			waitsOn[status.Node] = time.Time{}
			f.requeue(target{node: status.Node}, time.Now(), poll)
		}
	}
}

// outcomes leaves out a pod that is also there as another's replacement.
func (f *follower) outcomes() (outcomes []report.PodOutcome) {
	for n, status := range f.statuses {
		replaces := func(other podStatus) bool {
			return other.Pod != status.Pod && other.Pod.Namespace == status.Pod.Namespace && other.Replacement == f.pods[n].Name
		}
		if !status.untouched && !slices.ContainsFunc(f.statuses, replaces) {
			outcomes = append(outcomes, status.PodOutcome)
		}
	}
	return outcomes
}
