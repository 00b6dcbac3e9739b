// Command demo shows unmoor at work in the lab: a repair, a refusal, and then a fence.
// Run it with `make demo`.
package main

import (
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/tools"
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
	spare := hetzner.AddNode("node-c")
	d.refusal(b, unmoor)
	d.fence(b, spare)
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

func (d demo) refusal(node *lab.Node, unmoor *lab.Child) {
	d.begin("2. A node is cut off, and its machine runs on")
	d.say("network", "%s falls silent, with db-0 still writing", node.Name)
	node.CutOff()
	unmoor.WaitForLog(string(report.MachineStillRunning))
	d.end("unmoor has seen the silence, and left the disk where it is")
	fmt.Printf("\n$ unmoor sweep\n%s", d.Run("sweep").Stdout())
}

func (d demo) fence(node, spare *lab.Node) {
	d.begin("3. The person on call fences it")
	d.say("person", "unmoor fence node/%s --yes", node.Name)
	fence := d.Launch(d.Command("fence", "node/"+node.Name, "--yes"))
	d.WaitFor("the power-off", func() bool { return len(d.Clouds()[0].PowerOffs()) > 0 })
	d.say("cloud", "the machine of %s is powered off", node.Name)
	d.db.WaitRunningOn(spare)
	d.end("db-0 runs on %s with its volume", spare.Name)
	fmt.Printf("\n%s", fence.Finish().Stdout())
	node.Reconnect()
	d.WaitFor("the taint to come off", func() bool { return !node.OutOfService() })
	fmt.Printf("\n%s is powered on again, and back in service. With --fence-after=30s, unmoor does all that unasked.\n", node.Name)
}
