package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/events"
)

func init() { register(sweep) }

func sweep(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Look at the whole cluster once, and repair what can be proven",
		Long: `Look at the whole cluster once, and repair what can be proven.

It needs a kubeconfig and cloud credentials, and nothing installed in the cluster.
The exit code is 1 if it could not read the cluster or a cloud, or if a repair
failed, and otherwise 0.`,
		Args: cobra.NoArgs,
	}
	a.settings.AddFlags(cmd.Flags())
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		engine, err := a.engine()
		if err != nil {
			return err
		}
		result, err := engine.Handle(cmd.Context(), events.Signal{Kind: events.Sweep})
		return a.finish(format, result, cmp.Or(err, context.Cause(cmd.Context())))
	}
	return cmd
}
