package cli

import (
	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/shared/report"
)

func init() { register(snapshot) }

func snapshot(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Print Kubernetes' view and the cloud's as one file for diagnose -f",
		Long: `Print Kubernetes' view and the cloud's as one JSON file, on which "diagnose -f"
gives the findings that it gives live. It never writes to the cluster.

The file has names, ids, node labels and addresses, messages about volumes, and
what the pods ask of the scheduler.
It has no Secrets, environment values, commands or unrelated annotations.`,
		Example: "  unmoor snapshot > snapshot.json",
		Args:    cobra.NoArgs,
	}
	a.settings.AddRuleFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		snapshot, err := (&source{app: a}).read(cmd.Context())
		if err != nil {
			return err
		}
		result, err := snapshot.Diagnose(report.Object{})
		if err != nil {
			return err
		}
		for _, gap := range result.NotChecked {
			a.log.Warn("the snapshot is incomplete", "lacks", gap)
		}
		return snapshot.Save(a.out)
	}
	return cmd
}
