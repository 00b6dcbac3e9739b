package scenarios

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/unmoor/unmoor/test/lab"
)

// Trial is a mishap under `unmoor run`, in real time. The tests
// ask that it ends well, and the benchmark how soon.
type Trial struct {
	Name string
	// From says when the clock starts. It is empty where only silence is wanted.
	From string
	// Wanted is the most that the recovery should take. Zero sets no limit.
	Wanted time.Duration

	play func(*trial) time.Duration
}

// Series is the trials that share a cluster and its `unmoor run`.
type Series struct {
	Name   string
	Trials []Trial
	// flags are for `unmoor run`, which otherwise has its defaults.
	flags []string
	// together plays them all at once, among enough healthy nodes for the brake.
	together bool
}

func (s Series) String() string { return s.Name }

const (
	// Never is the time of a pod that was not back within trialLimit.
	Never = time.Duration(1<<63 - 1)
	// trialLimit ends a trial before the periodic sweep could rescue it.
	trialLimit = 200 * time.Second
)

// Play runs the series on an empty account. It hands each trial to run, which must
// call play, and may be called concurrently.
func (s Series) Play(cl *lab.Cloud, run func(each Trial, play func(lab.T) time.Duration)) {
	if s.together {
		AddBystanders(cl)
	}
	daemon := LaunchRun(cl.Cluster(), s.flags...)
	var playing sync.WaitGroup
	for _, each := range s.Trials {
		playing.Go(func() {
			run(each, func(t lab.T) time.Duration {
				w := NewWorld(t, cl)
				if s.together {
					cl.AddNode(w.Named("bystander"))
				}
				return each.play(&trial{World: w, t: t, c: w.Cluster(), account: cl, daemon: daemon})
			})
		})
		if !s.together {
			playing.Wait()
		}
	}
	playing.Wait()
}

// LaunchRun starts `unmoor run`, and returns after its first sweep.
func LaunchRun(c *lab.Cluster, flags ...string) *lab.Child {
	daemon := c.Launch(c.Command(append([]string{"run", "--listen=127.0.0.1:0"}, flags...)...))
	daemon.WaitForLog("swept")
	return daemon
}

// trial is one Trial's world.
type trial struct {
	*World
	t       lab.T
	c       *lab.Cluster
	account *lab.Cloud
	daemon  *lab.Child
}

// until returns how long after a moment something came true, or Never.
func (r *trial) until(since time.Time, done func() bool) time.Duration {
	for !done() {
		if time.Since(since) > trialLimit || r.daemon.Exited() {
			r.t.Errorf("no recovery\nlog:\n%s\ncluster:\n%s", r.log(), r.c.Describe())
			return Never
		}
		time.Sleep(20 * time.Millisecond)
	}
	return time.Since(since)
}

// untilRunning is until the database runs with its volumes.
func (r *trial) untilRunning(since time.Time) time.Duration {
	return r.until(since, func() bool { return r.DB.RunningOn() != "" })
}

// log returns unmoor's lines on this world, and those on none.
func (r *trial) log() string {
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(r.daemon.Stderr())), func(line string) bool {
		return anyWorld.MatchString(line) && !strings.Contains(line, r.Named(""))
	}), "")
}

func (r *trial) mustNotLog(words string) {
	if strings.Contains(r.log(), words) {
		r.t.Errorf("unmoor reported %s:\n%s", words, r.log())
	}
}

// mustLog allows for a report that follows the recovery.
func (r *trial) mustLog(words string) {
	for limit := time.Now().Add(30 * time.Second); !strings.Contains(r.log(), words); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(limit) {
			r.t.Errorf("unmoor never mentioned %s:\n%s", words, r.log())
			return
		}
	}
}
