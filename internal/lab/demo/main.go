// Command demo shows unmoor at work in the lab: a repair, and then a refusal.
// Run it with `make demo`.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/unmoor/unmoor/internal/lab"
	"github.com/unmoor/unmoor/internal/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/internal/lab/tools"
	"github.com/unmoor/unmoor/internal/marks"
)

func main() {
	keep := flag.Bool("keep", false, "leave the cluster running at the end, until Ctrl-C")
	flag.Parse()
	lab.Play(func(t lab.T) { show(t, *keep) })
}

func show(t lab.T, keep bool) {
	fmt.Println("Building unmoor, and starting a real Kubernetes control plane on loopback.")
	fmt.Println("The kubelets, the CSI driver and the Hetzner API are simulated.")
	c := lab.Start(t)
	kubectl, err := tools.Path("kubectl")
	c.Must(err)
	fmt.Printf("To watch:\n  export KUBECONFIG=%s\n  %s get pods -o wide --watch\n", c.Plane.Kubeconfig, kubectl)

	hetzner := c.AddCloud(lab.Serve(hetznerfront.Start))
	a, b := hetzner.AddNode("node-a"), hetzner.AddNode("node-b")
	db := hetzner.AddStatefulSet("db", a)
	db.WaitRunningOn(a)
	unmoor := c.Launch(c.Command("run", "--listen=127.0.0.1:0"))
	d := demo{Cluster: c, db: db, timeline: watch(c)}
	unmoor.WaitForLog("swept")

	d.repair(a, b)
	hetzner.AddNode("node-c")
	d.refusal(b)
	if keep {
		fmt.Println("\nThe cluster and unmoor run until Ctrl-C.")
		interrupted := make(chan os.Signal, 1)
		signal.Notify(interrupted, os.Interrupt, syscall.SIGTERM)
		<-interrupted
	}
}

type demo struct {
	*lab.Cluster
	*timeline
	db *lab.Workload
}

func (d demo) repair(dying, spare *lab.Node) {
	d.begin("1. A machine dies")
	d.say("cloud", "the machine of %s is destroyed, with db-0 on it", dying.Name)
	dying.Destroy()
	d.db.WaitRunningOn(spare)
	d.end("db-0 runs on %s with its volume", spare.Name)
	fmt.Println("\nMost of that is the wait for a missed heartbeat. Kubernetes alone would wait for ever.")
}

func (d demo) refusal(node *lab.Node) {
	d.begin("2. A node is cut off, and its machine runs on")
	d.say("network", "%s falls silent, with db-0 still writing", node.Name)
	node.CutOff()
	d.WaitFor("the missed heartbeat", func() bool { return time.Since(node.LastHeartbeat()) > marks.MissedHeartbeat })
	d.say("kubernetes", "%s has missed a heartbeat; at 50 s it counts as NotReady", node.Name)
	d.WaitFor("the node to be unreachable", node.Unreachable)
	d.end("%s is NotReady, and unmoor has left the disk where it is", node.Name)
	fmt.Printf("\n$ unmoor sweep\n%s", d.Run("sweep").Stdout())
	node.Reconnect()
	d.db.WaitRunningOn(node)
	fmt.Printf("\n%s is back, and db-0 never stopped.\n", node.Name)
}
