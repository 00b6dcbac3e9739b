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

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/awslambda"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/tools"
)

// measure is one row of a table of costs.
type measure struct {
	title    string
	decimals int
}

var (
	sweepTime      = measure{"`sweep`: seconds", 2}
	sweepCPU       = measure{"`sweep`: CPU seconds", 2}
	sweepMemory    = measure{"`sweep`: peak MB", 0}
	sweepCalls     = measure{"`sweep`: cloud calls", 0}
	diagnoseTime   = measure{"`diagnose`: seconds", 2}
	diagnoseMemory = measure{"`diagnose`: peak MB", 0}
	runStart       = measure{"`run`: seconds to the end of its first sweep", 1}
	runPeak        = measure{"`run`: peak MB", 0}
	runIdle        = measure{"`run`: MB when idle", 0}
	runCalls       = measure{"`run`: cloud calls when idle", 0}
	runSilent      = measure{"`run`: seconds from a missed heartbeat to the first write", 2}
	runDeleted     = measure{"`run`: seconds from a Node's deletion to the first write", 2}
	runLists       = measure{"`run`: cluster-wide lists for all those deaths", 0}
	eventTime      = measure{"`handle`: seconds to the first write", 2}
	eventCallsTo   = measure{"`handle`: cloud calls before that write", 0}
	lambdaStartup  = measure{"Milliseconds until ready for the first event", 0}
	lambdaMemory   = measure{"Peak MB, over a sweep and an event", 0}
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
	for _, m := range []measure{
		sweepTime, sweepCPU, sweepMemory, sweepCalls, diagnoseTime, diagnoseMemory,
		runStart, runPeak, runIdle, runCalls, runSilent, runDeleted, runLists, eventTime, eventCallsTo,
	} {
		rows = append(rows, []string{m.title, small[m].format(m.decimals), full[m].format(m.decimals), times(full[m], small[m])})
	}
	b.print(fmt.Sprintf("Costs on EC2, with %d volumes and %d pods on each node.", volumesPerNode, volumesPerNode+1),
		[]string{"", fmt.Sprint(b.nodes/10, " nodes"), fmt.Sprint(b.nodes, " nodes"), "Ratio"}, rows)
}

func (b *bench) costsOf(nodes int) costs {
	all := costs{}
	lab.Play(func(t lab.T) {
		l := startLarge(t, nodes)
		l.Cluster().ExtraEnv = []string{"GOMEMLIMIT=" + b.memoryLimit}
		for range b.runs {
			l.sweep(all)
			l.diagnose(all)
		}
		l.service(all, b.idle, b.runs)
		for range b.runs {
			l.event(all)
		}
	})
	return all
}

func (l *large) sweep(all costs) {
	calls := len(l.Model.Calls())
	ended := l.readAll("sweep", all, sweepTime, sweepMemory).Wait()
	all.add(sweepCPU, (ended.UserTime() + ended.SystemTime()).Seconds())
	all.add(sweepCalls, float64(len(l.Model.Calls())-calls))
}

func (l *large) diagnose(all costs) { l.readAll("diagnose", all, diagnoseTime, diagnoseMemory) }

// readAll measures a command that must find the whole cluster healthy.
func (l *large) readAll(command string, all costs, seconds, memory measure) *lab.Child {
	c, start := l.Cluster(), time.Now()
	child := c.Launch(c.Command(command, "-o", "json"))
	var peak float64
	for ; !child.Exited(); time.Sleep(5 * time.Millisecond) {
		peak = max(peak, megabytes(child, "VmHWM"))
	}
	all.add(seconds, time.Since(start).Seconds())
	all.add(memory, peak)

	mustSucceed(l.t, child)
	result := child.Report()
	if result.Checked.Volumes != len(l.nodes)*volumesPerNode || slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Severity != report.Info }) {
		l.t.Fatalf("%s did not find the whole cluster healthy:\n%.2000s", command, child.Stdout())
	}
	return child
}

// event counts from the start of a process, as for a function's cold start. No
// controller runs here to bring the pods back, so it does not wait for the end.
func (l *large) event(all costs) {
	c := l.Cluster()
	command := c.Command("handle", "-f", "-")
	command.Stdin = bytes.NewReader(l.terminate())
	d := l.deathOf(l.nodes[l.dead-1], time.Now())
	before := len(l.Model.Calls())
	defer c.Launch(command).Kill()
	seconds := l.firstWrite(d)
	all.add(eventTime, seconds)
	all.add(eventCallsTo, float64(len(slices.DeleteFunc(l.Model.Calls()[before:], func(call cloud.Call) bool {
		return call.At.Sub(d.proof).Seconds() > seconds
	}))))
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
