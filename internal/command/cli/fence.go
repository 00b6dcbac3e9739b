package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/unmoor/unmoor/internal/command/render"
	"github.com/unmoor/unmoor/shared/report"
)

func init() { register(fence) }

func fence(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fence node/NAME",
		Short: "Power off a hung node's machine, and move its pods",
		Long: `Power off the machine of a silent or deleted node, and move its pods.

It shows what it will power off, which pods that frees and what is lost, and asks.
Once the cloud shows the machine off, it repairs as sweep does, and then powers the
machine on again. The exit code is 1 if the fence is refused, declined or fails.`,
		Args: cobra.ExactArgs(1),
	}
	a.settings.AddRepairFlags(cmd.Flags())
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask")
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		node, err := nodeNamed(args[0])
		if err != nil {
			return err
		}
		if !*yes && !a.settings.DryRun {
			if planned, goOn, err := a.confirmFence(cmd.Context(), node); !goOn {
				return a.finishFence(format, node, planned, err)
			}
		}
		engine, err := a.engine()
		if err != nil {
			return err
		}
		result, err := engine.Fence(cmd.Context(), node)
		return a.finishFence(format, node, result, cmp.Or(err, context.Cause(cmd.Context())))
	}
	return cmd
}

func nodeNamed(arg string) (string, error) {
	kind, name, _ := strings.Cut(arg, "/")
	if !slices.Contains([]string{"node", "nodes", "no"}, strings.ToLower(kind)) || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("%q does not name a node; give it as node/NAME", arg)
	}
	return name, nil
}

// confirmFence shows a dry run on stderr, so that stdout holds only the result. If
// there is nothing to ask about, it returns that dry run for the caller to print.
func (a *app) confirmFence(ctx context.Context, node string) (planned report.Report, goOn bool, err error) {
	rehearsal := *a
	rehearsal.settings.DryRun, rehearsal.settings.WebhookURL = true, ""
	engine, err := rehearsal.engine()
	if err != nil {
		return planned, false, err
	}
	planned, err = engine.Fence(ctx, node)
	writes := slices.ContainsFunc(planned.Findings, func(f report.Finding) bool { return f.Outcome == report.RepairPlanned })
	if err != nil || !writes || fenceRefused(planned) {
		return planned, false, err
	}
	fmt.Fprintf(a.errOut, "%s\nGo on with node %s? [y/N] ", render.StyleFor(a.errOut).Report(planned), node)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.in).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return planned, true, nil
		}
	case <-ctx.Done():
	}
	fmt.Fprintln(a.errOut)
	return report.Report{}, false, errors.New("nothing was changed; to fence without being asked, add --yes")
}

func fenceRefused(result report.Report) bool {
	return slices.ContainsFunc(result.Findings, func(f report.Finding) bool {
		return f.Code == report.FenceRefused || f.Code == report.BrakeEngaged || f.Outcome == report.RepairHeld
	})
}

// finishFence fails unless the machine was powered off, would be, or is dead already.
func (a *app) finishFence(format output, node string, result report.Report, err error) error {
	if err == nil && len(result.Findings) == 0 {
		return fmt.Errorf("there is nothing to fence: no Node, pod or attachment shows a running machine of node %s", node)
	}
	if err := a.finish(format, result, err); err != nil {
		return err
	}
	notOff := func(f report.Finding) bool {
		return f.Code == report.MachineStillRunning || f.Code == report.MachineFenced && (f.Outcome == report.RepairStalled || f.Outcome == "")
	}
	if fenceRefused(result) || slices.ContainsFunc(result.Findings, notOff) {
		return exitCode(1)
	}
	return nil
}
