package cli

import (
	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/app/status"
	"github.com/unmoor/unmoor/internal/command/render"
)

func init() { register(showStatus) }

func showStatus(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether this cluster is protected now",
		Long: `Say whether a node that died now would be repaired: who leads, the last good
sweep, dry run, pause, fencing, the room under the brake, and open incidents.

It reads what the running install has recorded on the cluster, writes nothing, and
needs no cloud credentials. The exit code is 2 if the cluster is not protected.`,
		Args: cobra.NoArgs,
	}
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := a.engineConfig()
		if err != nil {
			return err
		}
		answer, err := status.Read(cmd.Context(), config.Kube)
		if err == nil {
			err = format.print(a.out, answer, func() string { return render.Status(answer) })
		}
		if err == nil && !answer.Protected {
			return exitCode(2)
		}
		return err
	}
	return cmd
}
