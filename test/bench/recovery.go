package main

import (
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/scenarios"
)

// rounds holds the results by speed and method.
type rounds map[speed]map[method]*round

// recovery is the main table. The passive methods start first, and wait for their
// timers in the background. Then the floor and unmoor run side by side, so that
// both meet the same load.
func (b *bench) recovery() {
	for _, v := range b.vendors {
		all := rounds{}
		var passive []*round
		active := map[speed][]*round{}
		for _, speed := range b.speeds {
			all[speed] = map[method]*round{}
			for _, method := range b.methods {
				r := b.newRound(method, speed)
				if all[speed][method] = r; method.passive {
					passive = append(passive, r)
				} else {
					active[speed] = append(active[speed], r)
				}
			}
		}
		waiting := startTogether(v, passive)
		for _, speed := range b.speeds {
			startTogether(v, active[speed]).Wait()
		}
		waiting.Wait()
		b.printRecovery(v, all)
	}
}

// startTogether returns once the rounds have only waiting left to do.
func startTogether(v vendor, all []*round) *sync.WaitGroup {
	var starting, striking, playing sync.WaitGroup
	starting.Add(len(all))
	striking.Add(len(all))
	for _, r := range all {
		log.Printf("recovery on %s: starting %s, %s cloud", v, r.method, r.speed)
		playing.Go(func() {
			lab.Play(func(t lab.T) {
				r.play(t, startCloud(t, v), func() { starting.Done(); starting.Wait() }, striking.Done)
			})
		})
	}
	striking.Wait()
	return &playing
}

func (all rounds) of(speed speed, method method, s situation) result {
	if r := all[speed][method]; r != nil {
		return r.results[s.name]
	}
	return result{}
}

func (b *bench) printRecovery(v vendor, all rounds) {
	header := []string{"Cloud", "Situation", "From"}
	for _, method := range b.methods {
		header = append(header, method.title)
	}
	var rows [][]string
	for _, speed := range b.speeds {
		for _, s := range b.situations {
			death, proof := []string{speed.name, s.title, "death"}, []string{"", "", "proof"}
			for _, method := range b.methods {
				result, decimals := all.of(speed, method, s), 2
				if method.passive {
					decimals = 0
				}
				death, proof = append(death, result.fromDeath.format(decimals)), append(proof, result.fromProof.format(decimals))
			}
			ours := all.of(speed, unmoor, s)
			wait := s.safetyWait.Seconds()
			var rest sample
			for _, seconds := range ours.fromProof {
				rest = append(rest, seconds-wait)
			}
			least := all.of(speed, floor, s).fromProof
			rows = append(rows, append(death, "", "", ""), append(proof, fmt.Sprint(wait), excess(rest, least), times(rest, least)))
		}
	}
	b.print(fmt.Sprintf("Seconds until the pod runs with its volume, on %s: median (range) of %d runs; none is not within %s. "+
		"Each node has %d other pods. The last two columns hold unmoor, less the safety wait, against the floor.", v, b.runs, b.limit, b.crowd),
		append(header, "Safety wait", "Excess", "Ratio"), rows)
}

// oneSweep times the command from its start, with nothing installed. The node
// has been silent for long enough by then.
func (b *bench) oneSweep() {
	var rows [][]string
	for _, v := range b.vendors {
		lab.Play(func(t lab.T) {
			cl := startCloud(t, v)
			c := cl.Cluster()
			for _, route := range []scenarios.Route{scenarios.NodeStays, scenarios.NodeDeleted} {
				var took sample
				for i := range b.runs {
					cl.AddNode(fmt.Sprintf("bystander-%d-%d", len(rows), i))
					w := scenarios.NewWorld(t, cl)
					w.RunDB()
					route.Break(w)
					start := time.Now()
					sweep := c.Launch(c.Command("sweep"))
					took = append(took, awaitPods(c, start, b.limit, w.DB))
					mustSucceed(t, sweep)
				}
				rows = append(rows, []string{v.name, route.Name, took.format(2)})
			}
		})
	}
	b.print("Seconds from starting `unmoor sweep` until the pod runs with its volume, with an instant cloud.", []string{"Cloud", "Situation", "Seconds"}, rows)
}

func mustSucceed(t lab.T, child *lab.Child) {
	if child.Finish().ExitCode() != 0 {
		t.Fatalf("unmoor failed:\n%s\n%s", child.Stdout(), child.Stderr())
	}
}
