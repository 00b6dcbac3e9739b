package main

import (
	"bytes"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/unmoor/unmoor/internal/lab"
	"github.com/unmoor/unmoor/internal/lab/awslambda"
	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/internal/lab/tools"
	"github.com/unmoor/unmoor/shared/report"
)

// measure is one row of a table of costs.
type measure struct {
	title    string
	decimals int
}

var (
	sweepTime     = measure{"Sweep: seconds", 2}
	sweepCPU      = measure{"Sweep: CPU seconds", 2}
	sweepMemory   = measure{"Sweep: peak MB", 0}
	sweepCalls    = measure{"Sweep: cloud calls", 0}
	runPeak       = measure{"`unmoor run`: peak MB, with its first sweep", 0}
	runIdle       = measure{"`unmoor run`: MB when idle", 0}
	runCalls      = measure{"`unmoor run`: cloud calls when idle", 0}
	eventTime     = measure{"One event: seconds to the first write", 2}
	eventCallsTo  = measure{"One event: cloud calls before that write", 0}
	eventCalls    = measure{"One event: cloud calls in all", 0}
	lambdaStartup = measure{"Milliseconds until ready for the first event", 0}
	lambdaMemory  = measure{"Peak MB, over a sweep and an event", 0}
)

type costs map[measure]sample

func (c costs) add(m measure, value float64) { c[m] = append(c[m], value) }

// scale compares a large cluster with one a tenth its size.
func (b *bench) scale() {
	if b.keep {
		lab.Play(func(t lab.T) { startLarge(t, b.nodes).keep(b) })
		return
	}
	small, full := b.costsOf(b.nodes/10), b.costsOf(b.nodes)
	var rows [][]string
	for _, m := range []measure{sweepTime, sweepCPU, sweepMemory, sweepCalls, runPeak, runIdle, runCalls, eventTime, eventCallsTo, eventCalls} {
		rows = append(rows, []string{m.title, small[m].format(m.decimals), full[m].format(m.decimals), times(full[m], small[m])})
	}
	b.print(fmt.Sprintf("Costs on EC2, with %d volumes and %d pods on each node.", volumesPerNode, volumesPerNode+1),
		[]string{"", fmt.Sprint(b.nodes/10, " nodes"), fmt.Sprint(b.nodes, " nodes"), "Ratio"}, rows)
}

func (b *bench) costsOf(nodes int) costs {
	all := costs{}
	lab.Play(func(t lab.T) {
		l := startLarge(t, nodes)
		for range b.runs {
			l.sweep(all)
		}
		l.idle(all, b.idle)
		for range b.runs {
			l.event(all)
		}
	})
	return all
}

func (l *large) sweep(all costs) {
	c := l.Cluster()
	calls, start := len(l.Model.Calls()), time.Now()
	sweep := c.Launch(c.Command("sweep", "-o", "json"))
	var peak float64
	for ; !sweep.Exited(); time.Sleep(5 * time.Millisecond) {
		peak = max(peak, megabytes(sweep, "VmHWM"))
	}
	all.add(sweepTime, time.Since(start).Seconds())
	all.add(sweepCPU, (sweep.Wait().UserTime() + sweep.Wait().SystemTime()).Seconds())
	all.add(sweepMemory, peak)
	all.add(sweepCalls, float64(len(l.Model.Calls())-calls))

	mustSucceed(l.t, sweep)
	result := sweep.Report()
	if result.Checked.Volumes != len(l.nodes)*volumesPerNode || slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Severity != report.Info }) {
		l.t.Fatalf("the sweep did not find the whole cluster healthy:\n%.2000s", sweep.Stdout())
	}
}

func (l *large) idle(all costs, duration time.Duration) {
	daemon := launchDaemon(l.Cluster())
	defer daemon.Kill()
	calls := len(l.Model.Calls())
	time.Sleep(duration)
	all.add(runPeak, megabytes(daemon, "VmHWM"))
	all.add(runIdle, megabytes(daemon, "VmRSS"))
	all.add(runCalls, float64(len(l.Model.Calls())-calls))
}

// event counts from the start of a process, as for a function's cold start.
func (l *large) event(all costs) {
	c := l.Cluster()
	command := c.Command("handle", "-f", "-")
	command.Stdin = bytes.NewReader(l.terminate())
	callsBefore, writesBefore, start := len(l.Model.Calls()), len(c.Writes()), time.Now()
	handle := c.Launch(command)
	mustSucceed(l.t, handle)
	calls, writes := l.Model.Calls()[callsBefore:], c.Writes()[writesBefore:]
	if len(writes) == 0 {
		l.t.Fatalf("the event caused no write:\n%s\n%s", handle.Stdout(), handle.Stderr())
	}
	all.add(eventTime, writes[0].At.Sub(start).Seconds())
	all.add(eventCalls, float64(len(calls)))
	all.add(eventCallsTo, float64(len(slices.DeleteFunc(calls, func(call cloud.Call) bool { return call.At.After(writes[0].At) }))))
}

func (l *large) keep(b *bench) {
	fmt.Fprintf(b.out, "export %s\n", strings.Join(l.Cluster().Env(), " "))
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
	<-interrupted
}

// lambda runs the function's binary through the runtime API, a new process each time.
func (b *bench) lambda() {
	all := costs{}
	lab.Play(func(t lab.T) {
		bootstrap, err := tools.Build("cmd/unmoor-lambda")
		if err != nil {
			t.Fatalf("%v", err)
		}
		l := startLarge(t, b.nodes/10)
		c := l.Cluster()
		eks := awslambda.StartEKS(t, c, c.Plane.Config())
		for range b.runs {
			function := awslambda.Launch(t, c, bootstrap, eks.Env()...)
			invoke := func(payload []byte) {
				if result := function.Invoke(payload); result.Outcome != awslambda.Answered {
					t.Fatalf("the function failed: %s\n%s", result, function.Stderr())
				}
			}
			invoke(awslambda.Scheduled())
			invoke(l.terminate())
			all.add(lambdaStartup, function.Startup.Seconds()*1000)
			all.add(lambdaMemory, megabytes(function.Child, "VmHWM"))
			function.Kill()
		}
	})
	var rows [][]string
	for _, m := range []measure{lambdaStartup, lambdaMemory} {
		rows = append(rows, []string{m.title, all[m].format(m.decimals)})
	}
	b.print("The Lambda function.", []string{"", fmt.Sprint(b.nodes/10, " nodes")}, rows)
}

// megabytes reads a running process's resident memory from Linux's /proc, and is
// zero elsewhere. The peak in rusage would be this process's, which fork passes on.
func megabytes(child *lab.Child, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", child.Pid()))
	_, rest, _ := strings.Cut(string(status), field+":")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6
}
