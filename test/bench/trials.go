package main

import (
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/scenarios"
)

// trials times the mishaps of scenarios.AllSeries. They mostly wait, so the series
// run side by side.
func (b *bench) trials() {
	var mu sync.Mutex
	took, failed := map[string]sample{}, map[string]bool{}
	var playing sync.WaitGroup
	for _, series := range b.series {
		playing.Go(func() {
			lab.Play(func(t lab.T) {
				series.Play(startCloud(t, hetzner), func(each scenarios.Trial, play func(lab.T) time.Duration) {
					verdict := &lenient{T: t}
					seconds := never
					if duration := play(verdict); duration != scenarios.Never {
						seconds = duration.Seconds()
					}
					log.Printf("%s: %s s", each.Name, sample{seconds}.format(1))
					mu.Lock()
					defer mu.Unlock()
					took[each.Name], failed[each.Name] = append(took[each.Name], seconds), failed[each.Name] || verdict.failed
				})
			})
		})
	}
	playing.Wait()

	var rows [][]string
	for _, series := range b.series {
		for _, each := range series.Trials {
			if seconds, first := took[each.Name]; first {
				rows = append(rows, trialRow(each, seconds, failed[each.Name]))
				delete(took, each.Name)
			}
		}
	}
	b.print("Seconds until the pod runs with its volume, under `unmoor run` on Hetzner.", []string{"Mishap", "From", "Seconds", "Wanted", ""}, rows)
}

func trialRow(each scenarios.Trial, seconds sample, failed bool) []string {
	row := []string{each.Name, each.From, seconds.format(1), "recovery", "met"}
	switch {
	case each.From == "":
		row[2], row[3] = "", "silence"
	case each.Wanted > 0:
		row[3] = fmt.Sprint(each.Wanted.Seconds())
		failed = failed || seconds.median() > each.Wanted.Seconds()
	}
	if failed {
		row[4] = "**missed**"
	}
	return row
}

// lenient lets a trial miss its aim without costing the table.
type lenient struct {
	lab.T
	failed bool
}

func (l *lenient) Errorf(format string, args ...any) {
	l.failed = true
	log.Printf(format, args...)
}
