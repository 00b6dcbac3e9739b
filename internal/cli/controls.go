package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

func init() {
	register(pause)
	register(resume)
	register(cleanup)
}

const longestLift = 24 * time.Hour

func pause(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "pause", Short: "Stop the repairs of every function on this cluster", Args: cobra.NoArgs}
	reason := cmd.Flags().String("reason", "", "why, to be shown with each repair that is held")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		engine, err := a.engine()
		if err == nil {
			err = engine.Pause(cmd.Context(), *reason)
		}
		if err == nil {
			_, err = fmt.Fprintln(a.out, "Repairs are paused. unmoor's taint still comes off nodes that return.")
		}
		return err
	}
	return cmd
}

func resume(a *app) *cobra.Command {
	cmd := &cobra.Command{Use: "resume", Short: "End a pause, and lift the brake if asked", Args: cobra.NoArgs}
	lift := cmd.Flags().Duration("lift-brake", 0, "for this long, at most 24h, repair even when so many nodes are down that it looks planned")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *lift < 0 || *lift > longestLift {
			return fmt.Errorf("--lift-brake is %s, and must be between 0 and 24h", *lift)
		}
		engine, err := a.engine()
		if err == nil {
			err = engine.Resume(cmd.Context(), *lift)
		}
		if err != nil {
			return err
		}
		message := "Repairs are on."
		if *lift > 0 {
			message += fmt.Sprintf(" The brake is lifted for %s.", *lift)
		}
		_, err = fmt.Fprintln(a.out, message)
		return err
	}
	return cmd
}

func cleanup(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cleanup",
		Short: "Remove all that unmoor has put on the cluster",
		Long: `Remove unmoor's taints, placeholders, annotations, Leases and ConfigMap.

That ends a pause too, so stop unmoor's functions first.`,
		Args: cobra.NoArgs,
	}
	a.settings.AddDryRunFlag(cmd.Flags())
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		engine, err := a.engine()
		if err != nil {
			return err
		}
		result, err := engine.Cleanup(cmd.Context())
		return a.finish(format, result, err)
	}
	return cmd
}
