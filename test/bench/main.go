// Command bench measures unmoor on a real control plane, and prints Markdown
// tables. Run it with `make bench`; docs/performance.md explains the figures.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/controlplane"
	"github.com/unmoor/unmoor/test/lab/fronts/awsfront"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/tools"
	"github.com/unmoor/unmoor/test/scenarios"
)

// bench is one run's settings.
type bench struct {
	out io.Writer

	parts      []part
	situations []situation
	methods    []method
	speeds     []speed
	vendors    []vendor
	series     []scenarios.Series

	runs, crowd, machines, nodes int
	limit, idle                  time.Duration
	keep                         bool
	memoryLimit                  string
}

// named is what a flag can choose.
type named struct{ name string }

func (n named) String() string { return n.name }

type part struct {
	named
	run func(*bench)
}

var parts = []part{
	{named{"recovery"}, (*bench).recovery},
	{named{"trials"}, (*bench).trials},
	{named{"sweep"}, (*bench).oneSweep},
	{named{"fleet"}, (*bench).fleet},
	{named{"scale"}, (*bench).scale},
	{named{"lambda"}, (*bench).lambda},
}

// vendor is a cloud with its published rate limit. The lab keeps one bucket for
// all calls, which is stricter than EC2's one for each action.
type vendor struct {
	named
	serve     lab.Vendor
	perSecond float64
	burst     int
}

var (
	hetzner = vendor{named{"hetzner"}, lab.Serve(hetznerfront.Start), 1, 3600}
	aws     = vendor{named{"aws"}, lab.Serve(awsfront.Start), 20, 100}
)

func main() {
	log.SetFlags(log.Ltime)
	b, err := parse(os.Args[1:])
	if errors.Is(err, pflag.ErrHelp) {
		return
	}
	if err == nil {
		// Now, so that the compiler disturbs no measurement.
		_, err = tools.Build("cmd/unmoor")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
	for _, part := range b.parts {
		part.run(b)
	}
}

func parse(args []string) (*bench, error) {
	b := &bench{out: os.Stdout}
	flags := pflag.NewFlagSet("bench", pflag.ContinueOnError)
	flags.SortFlags = false
	choices := []func() error{
		choice(flags, &b.parts, "parts", "what to measure", parts, parts[:2]),
		choice(flags, &b.situations, "situations", "recovery: what goes wrong", situations, situations),
		choice(flags, &b.methods, "methods", "recovery: who repairs it", methods, methods[1:]),
		choice(flags, &b.speeds, "speeds", "recovery: how long the cloud takes", speeds, speeds),
		choice(flags, &b.vendors, "clouds", "recovery, sweep and fleet: whose API", []vendor{hetzner, aws}, []vendor{hetzner}),
		choice(flags, &b.series, "series", "trials: which clusters' mishaps", scenarios.AllSeries, scenarios.AllSeries),
	}
	flags.IntVar(&b.runs, "runs", 5, "runs of each case but the fleet and the trials")
	flags.IntVar(&b.crowd, "crowd", 30, "recovery: other pods on each dying node")
	flags.DurationVar(&b.limit, "limit", 0, "recovery: how long to wait for a pod (default 2m, or 9m with the method alone)")
	flags.IntVar(&b.machines, "machines", mostMachines, "fleet: machines lost, with three volumes each")
	flags.IntVar(&b.nodes, "nodes", 5000, "scale: nodes, with four volumes each; lambda takes a tenth")
	flags.DurationVar(&b.idle, "idle", 30*time.Second, "scale: how long `unmoor run` idles")
	flags.StringVar(&b.memoryLimit, "memory-limit", "", "scale: unmoor's GOMEMLIMIT, such as 300MiB")
	flags.BoolVar(&b.keep, "keep", false, "scale: measure nothing, and keep the large cluster for a profiler until Ctrl-C")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	for _, choose := range choices {
		if err := choose(); err != nil {
			return nil, err
		}
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("%q is not a flag; try --parts=%[1]s or --help", flags.Arg(0))
	case b.runs < 1:
		return nil, errors.New("--runs must be at least 1")
	case b.crowd < 0 || b.crowd > 100:
		return nil, errors.New("--crowd must be from 0 to 100")
	case b.machines < 1 || b.machines > mostMachines:
		return nil, fmt.Errorf("--machines must be from 1 to %d", mostMachines)
	case b.limit < 0 || b.idle < 0:
		return nil, errors.New("--limit and --idle cannot be negative")
	case b.nodes/10 <= 3*b.runs || b.nodes > mostNodes:
		return nil, fmt.Errorf("--nodes must be from %d to %d: each run ends three machines of a cluster a tenth the size", 10*(3*b.runs+1), mostNodes)
	}
	if slices.ContainsFunc(b.methods, func(m method) bool { return m.named == alone.named }) {
		b.limit = cmp.Or(b.limit, 9*time.Minute)
	}
	b.limit = cmp.Or(b.limit, 2*time.Minute)
	return b, nil
}

// choice adds a flag that takes names from all. What it returns fills chosen.
func choice[T fmt.Stringer](flags *pflag.FlagSet, chosen *[]T, flag, usage string, all, standard []T) func() error {
	known := strings.Join(names(all), ", ")
	given := flags.StringSlice(flag, names(standard), usage+" ("+known+", or all)")
	return func() error {
		for _, name := range *given {
			if name != "all" && !slices.Contains(names(all), name) {
				return fmt.Errorf("--%s has no %q: choose from %s", flag, name, known)
			}
		}
		*chosen = slices.DeleteFunc(slices.Clone(all), func(one T) bool {
			return !slices.Contains(*given, "all") && !slices.Contains(*given, one.String())
		})
		if len(*chosen) == 0 {
			return fmt.Errorf("--%s is empty: choose from %s", flag, known)
		}
		return nil
	}
}

func names[T fmt.Stringer](all []T) []string {
	var result []string
	for _, one := range all {
		result = append(result, one.String())
	}
	return result
}

// startPlane is not lab.Start, whose idle control planes would take CPU time
// from later measurements.
func startPlane(t lab.T, options controlplane.Options) *controlplane.Plane {
	p, err := controlplane.Start(context.Background(), options)
	if err != nil {
		t.Fatalf("control plane: %v", err)
	}
	t.Cleanup(p.Close)
	return p
}

// startCloud returns an account in a cluster of its own.
func startCloud(t lab.T, v vendor) *lab.Cloud {
	return lab.On(t, startPlane(t, controlplane.Options{})).AddCloud(v.serve)
}
