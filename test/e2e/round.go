//go:build linux

package main

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"text/tabwriter"
	"time"

	"github.com/unmoor/unmoor/test/e2e/machine"
	"github.com/unmoor/unmoor/test/lab"
)

var began = time.Now()

// say prints one line of progress.
func say(who, format string, args ...any) {
	fmt.Printf("%4.0fs  %-13s %s\n", time.Since(began).Seconds(), who, fmt.Sprintf(format, args...))
}

func playRounds(chosen []scenario) error {
	site, err := machine.NewSite(os.Getenv(pluginVariable))
	if err != nil {
		return err
	}
	outages := map[string][]time.Duration{}
	for range *count {
		var failed []string
		for _, s := range playRound(site, chosen) {
			if s.failed.Load() {
				failed = append(failed, s.name)
			} else if s.outage > 0 {
				outages[s.name] = append(outages[s.name], s.outage)
			}
		}
		if len(failed) > 0 {
			return errors.New("FAILED: " + strings.Join(failed, ", "))
		}
	}
	say("all", "passed")
	return printOutages(chosen, outages)
}

// playRound plays the scenarios side by side, in one cluster for each way of
// running unmoor.
func playRound(site *machine.Site, chosen []scenario) []*stage {
	var ready, clusters sync.WaitGroup
	ready.Add(len(chosen))
	var stages []*stage
	byFlags := map[string][]*stage{}
	for _, each := range chosen {
		s := &stage{scenario: each, ready: sync.OnceFunc(ready.Done), awaitOthers: ready.Wait}
		stages, byFlags[each.flags] = append(stages, s), append(byFlags[each.flags], s)
	}
	for i, flags := range slices.Sorted(maps.Keys(byFlags)) {
		clusters.Go(func() {
			lab.Play(func(t lab.T) { startCluster(t, site, fmt.Sprint("spare", i+1), flags).play(byFlags[flags]) })
		})
	}
	clusters.Wait()
	return stages
}

func printOutages(chosen []scenario, outages map[string][]time.Duration) error {
	if len(outages) == 0 {
		return nil
	}
	fmt.Print("\nSeconds from the machine's death to the next acknowledged commit:\n\n")
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "SCENARIO\tMEDIAN\tMIN\tMAX\tRUNS")
	for _, s := range chosen {
		if all := slices.Sorted(slices.Values(outages[s.name])); len(all) > 0 {
			n := len(all)
			median := (all[(n-1)/2] + all[n/2]) / 2
			fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.1f\t%d\n", s.name, median.Seconds(), all[0].Seconds(), all[n-1].Seconds(), n)
		}
	}
	return table.Flush()
}
