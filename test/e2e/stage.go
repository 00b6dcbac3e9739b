//go:build linux

package main

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// patience is far above any wait on an idle host, so that a busy one fails nothing.
const patience = 6 * time.Minute

// stage is one scenario's part of a cluster. It is that part's lab.T, so a
// failure ends this scenario and lets the others play on.
type stage struct {
	scenario
	*lab.Cluster
	shared  *cluster
	account *lab.Cloud
	node    *node
	db      *database

	// ready and awaitOthers hold every fault back until all scenarios are set up,
	// since starting hundreds of pods would slow the recoveries that are timed.
	ready, awaitOthers func()
	// outage is the time from death to the next commit, if the scenario has one.
	outage time.Duration
	failed atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

func (s *stage) join(c *cluster) {
	s.shared, s.account = c, c.fleet.Part(s, s.name)
	s.Cluster = s.account.Cluster()
}

func (s *stage) say(format string, args ...any) { say(s.name, format, args...) }

// begin waits for the other scenarios, and then for a random moment: how long a
// recovery takes depends on where it falls in the kubelets' ten-second cycles.
func (s *stage) begin() {
	s.ready()
	s.awaitOthers()
	time.Sleep(rand.N(10 * time.Second))
}

func (s *stage) wait(what string, done func() bool) {
	s.WaitUpTo(patience, what, func() bool {
		if s.failed.Load() { // Its machine has reported a fault.
			runtime.Goexit()
		}
		return done()
	})
}

// awaitDiagnosis waits until `unmoor diagnose` gives the database's pod that code,
// and prints each other answer on the way.
func (s *stage) awaitDiagnosis(code report.Code) {
	pod := "pod/" + s.name + "-db-0"
	seen := map[report.Code]bool{}
	s.wait("diagnose to say "+string(code), func() bool {
		diagnose := launchUnmoor(s.Cluster, "diagnose", pod, "-o", "json").Finish()
		if diagnose.Stdout() == "" { // On an overloaded host its requests can time out.
			s.say("diagnose failed:\n%s", diagnose.Stderr())
			time.Sleep(5 * time.Second)
			return false
		}
		for _, finding := range diagnose.Report().Findings {
			if finding.Severity != report.Info && !seen[finding.Code] {
				seen[finding.Code] = true
				s.say("diagnose says %s: %s", finding.Code, finding.Summary)
			}
		}
		if !seen[code] {
			time.Sleep(5 * time.Second)
		}
		return seen[code]
	})
	if *verbose {
		fmt.Print(launchUnmoor(s.Cluster, "diagnose", pod).Finish().Stdout())
	}
}

// attempt runs a step unless the scenario has failed, and prints the evidence if the step does.
func (s *stage) attempt(step func()) {
	if s.failed.Load() {
		return
	}
	var own sync.WaitGroup
	own.Go(step) // Fatalf ends the goroutine.
	own.Wait()
	if s.failed.Load() {
		fmt.Print(s.evidence())
	}
}

func (s *stage) evidence() string {
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s: events\n", s.name)
	if events, err := s.Client.CoreV1().Events("").List(s.Context(), metav1.ListOptions{}); err == nil {
		for _, e := range events.Items {
			if name := e.InvolvedObject.Name; strings.Contains(name, s.name+"-") && !strings.Contains(name, "-other") {
				fmt.Fprintf(&out, "%s %s %s: %s\n", e.CreationTimestamp.Format(time.TimeOnly), name, e.Reason, e.Message)
			}
		}
	}
	fmt.Fprintf(&out, "--- %s: unmoor's log\n", s.name)
	for line := range strings.Lines(s.shared.unmoor.Stderr()) {
		if strings.Contains(line, s.name+"-") {
			out.WriteString(line)
		}
	}
	if s.node != nil {
		log := s.node.Log()
		fmt.Fprintf(&out, "--- %s: the end of the kubelet's log\n%s\n", s.name, log[max(0, len(log)-6000):])
	}
	return out.String()
}

func (s *stage) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	if s.node != nil {
		if err := s.node.CutPower(cloud.Terminated); err != nil {
			s.shared.t.Errorf("%s: %v", s.name, err)
		}
	}
}

// Helper implements lab.T.
func (*stage) Helper() {}

// Errorf implements lab.T.
func (s *stage) Errorf(format string, args ...any) {
	s.failed.Store(true)
	s.say("FAIL: "+format, args...)
}

// Fatalf implements lab.T.
func (s *stage) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

// Cleanup implements lab.T.
func (s *stage) Cleanup(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}
