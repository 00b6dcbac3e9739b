package shared

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/base/text"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared/internal/model"
	"github.com/unmoor/unmoor/shared/internal/reconcile"
	"github.com/unmoor/unmoor/shared/internal/safety"
	"github.com/unmoor/unmoor/shared/internal/state"
	"github.com/unmoor/unmoor/shared/report"
)

// MinFenceAfter is the least that Config.FenceAfter can be. A shorter one counts as this.
const MinFenceAfter = safety.StoppedSilence

// Fence powers off the machine of a silent or deleted node, as a person has asked, and
// then repairs it as Handle does. A refusal is a FenceRefused finding in the report.
func (e *Engine) Fence(ctx context.Context, node string) (report.Report, error) {
	ctx, cancel := context.WithTimeout(ctx, fenceTimeout)
	defer cancel()
	asking := *e.reconciler
	// A neighbour that shares a volume is in the pass too, and nobody has asked about it.
	asking.Policy.Fence.After, asking.Policy.Fence.Self = 0, self(e.reconciler.Policy.Fence.Self.Node)
	asking.Policy.Fence.Node, asking.Policy.Fence.Request = node, rand.Text()
	return asking.Handle(ctx, []events.Signal{{Kind: events.NodeSilent, Node: node}})
}

// fenceTimeout fits the slowest stop, and then the slowest repair.
const fenceTimeout = 2 * reconcile.Timeout

func fencePolicy(config Config) state.FencePolicy {
	policy := state.FencePolicy{KeepOff: config.FenceKeepOff, Self: state.Self{Node: config.NodeName}}
	if config.FenceAfter > 0 {
		policy.After, policy.Self = max(config.FenceAfter, MinFenceAfter), self(config.NodeName)
	}
	return policy
}

// self leaves out what it cannot learn, since the other signs of our own machine still count.
func self(node string) state.Self {
	self := state.Self{Node: node}
	self.Hostname, _ = os.Hostname()
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, is := address.(*net.IPNet); is && network.IP.IsGlobalUnicast() {
			self.Addresses = append(self.Addresses, network.IP.String())
		}
	}
	return self
}

// checkPower tries the rights that fencing needs on one live machine of the cloud.
func (e *Engine) checkPower(ctx context.Context, c *model.Cluster, cloud string) report.Check {
	check := report.Check{Name: cloud + " fencing", Health: report.Doubtful, Fix: "Compare the credentials' permissions with docs/clouds/" + cloud + ".md."}
	var id providers.MachineID
	for _, node := range c.Nodes {
		if machine, _ := c.Machine(node.Machine()); node.Machine().Cloud == cloud && machine.State == providers.Running && c.Ready(node) {
			id = machine.ID
			break
		}
	}
	if id == "" {
		check.Detail, check.Fix = "No Ready node has a machine to ask about.", "Run this again when one has."
		return check
	}
	ctx, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	inventory, err := e.observer.Clouds[cloud].Read(ctx, providers.Query{Machines: []providers.MachineID{id}, Power: true})
	client, _ := e.observer.Clouds[cloud].Client(ctx)
	machine := inventory.Machines[id]
	checker, canCheck := client.(providers.PowerChecker)
	if err == nil && canCheck {
		err = checker.CheckPower(ctx, providers.Power{Machine: machine})
	}
	switch {
	case errors.Is(err, providers.ErrCredentials):
		check.Health, check.Detail = report.Broken, text.Plain(err.Error())
		check.Fix = "Grant the permissions to stop and start machines, as docs/clouds/" + cloud + ".md describes."
	case err != nil:
		check.Detail = "The cloud gave no clear answer: " + text.Plain(err.Error())
	case machine.CannotStop != "":
		check.Detail, check.Fix = text.Plain(fmt.Sprintf("Machine %s cannot be stopped: %s.", id, machine.CannotStop)), "Such a machine is reported when it hangs, and not fenced."
	case !canCheck:
		check.Detail = "This cloud cannot tell whether a power-off is allowed without making one."
	default:
		after := e.reconciler.Policy.Fence.After.Round(time.Second)
		check.Health, check.Detail, check.Fix = report.Healthy, fmt.Sprintf("The cloud would allow machine %s to be stopped and started. Nodes are fenced after %s.", id, after), ""
	}
	return check
}
