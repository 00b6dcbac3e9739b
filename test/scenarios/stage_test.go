package scenarios

import (
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/tools"
)

// company is the scenarios that share a cluster. A sweep covers a whole cluster,
// so it starts only when each of them has asked for one or has ended.
type company struct {
	cloud *lab.Cloud
	alone bool

	mu               sync.Mutex
	members, waiting int
	next             *meeting
	hooks            []func(lab.Write)
}

type meeting struct {
	complete chan struct{}
	once     sync.Once
	sweep    *invocation
}

func newMeeting() *meeting { return &meeting{complete: make(chan struct{})} }

func newCompany(t *testing.T, vendor string, members int) *company {
	// A cold build takes minutes, in which Kubernetes would act on its own.
	if _, err := tools.Build("cmd/unmoor"); err != nil {
		t.Fatal(err)
	}
	cluster := lab.Start(t)
	c := &company{cloud: cluster.AddCloud(vendors[vendor]), alone: members == 1, members: members, next: newMeeting()}
	cluster.AfterWrite(func(write lab.Write) {
		c.mu.Lock()
		hooks := slices.Clone(c.hooks)
		c.mu.Unlock()
		for _, hook := range hooks {
			hook(write)
		}
	})
	return c
}

func (c *company) meet() *meeting {
	m := c.count(0, +1)
	<-m.complete
	return m
}

func (c *company) leave() { c.count(-1, 0) }

func (c *company) count(members, waiting int) *meeting {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.next
	c.members, c.waiting = c.members+members, c.waiting+waiting
	if c.waiting == c.members {
		close(m.complete)
		c.next, c.waiting = newMeeting(), 0
	}
	return m
}

// stage is one scenario's world.
type stage struct {
	*World
	t       *testing.T
	c       *lab.Cluster
	company *company
	// stepAside lets the others sweep on without this scenario.
	stepAside func()
}

func (c *company) enter(t *testing.T, leave func()) *stage {
	w := NewWorld(t, c.cloud)
	return &stage{World: w, t: t, c: w.Cluster(), company: c, stepAside: leave}
}

// sweep returns this world's share of the company's next sweep, in which none
// of its actions may fail.
func (s *stage) sweep() outcome {
	s.t.Helper()
	return s.sweepJustAfter(func() {})
}

// sweepJustAfter is for a change that must not have aged when the sweep starts.
func (s *stage) sweepJustAfter(change func()) outcome {
	s.t.Helper()
	s.company.meet()
	change()
	m := s.company.meet()
	m.once.Do(func() { m.sweep = s.sweepToTheEnd() })
	if m.sweep == nil {
		s.t.Fatal("the sweep did not finish")
	}
	o := s.outcomeOf(m.sweep)
	o.nothingFailed()
	return o
}

func (s *stage) sweepCommand(flags ...string) *exec.Cmd {
	return s.c.Command(append([]string{"sweep", "-o", "json"}, flags...)...)
}

// sweepWith runs a sweep of the scenario's own, which must be alone.
func (s *stage) sweepWith(cmd *exec.Cmd) outcome {
	s.t.Helper()
	return s.outcomeOf(s.sweepOnce(cmd))
}

func (s *stage) sweepOnce(cmd *exec.Cmd) *invocation {
	s.t.Helper()
	run := invoke(s.c, cmd)
	run.report = run.Report()
	if run.report.Failed() && run.ExitCode() != 1 {
		s.t.Errorf("a repair failed, and the exit code is %d", run.ExitCode())
	}
	return run
}

// unmoor runs another verb, which must succeed.
func (s *stage) unmoor(args ...string) {
	s.t.Helper()
	if child := s.c.Run(args...); child.ExitCode() != 0 {
		s.t.Fatalf("unmoor %v ended with %d:\n%s%s", args, child.ExitCode(), child.Stdout(), child.Stderr())
	}
}

// afterWrite acts once, between unmoor's first write to an object and its next step.
func (s *stage) afterWrite(resource, name string, act func()) {
	var once sync.Once
	s.company.mu.Lock()
	defer s.company.mu.Unlock()
	s.company.hooks = append(s.company.hooks, func(write lab.Write) {
		if write.Resource == resource && write.Name == name && write.Done() {
			once.Do(act)
		}
	})
}

// invocation is a finished command, and what it wrote.
type invocation struct {
	*lab.Child
	began  time.Time
	writes []lab.Write
	// report is set for a sweep.
	report report.Report
}

func invoke(c *lab.Cluster, cmd *exec.Cmd) *invocation {
	before, began := len(c.Writes()), time.Now()
	child := c.Launch(cmd).Finish()
	return &invocation{Child: child, began: began, writes: c.Writes()[before:]}
}
