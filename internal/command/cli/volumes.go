package cli

import (
	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/command/render"
)

func init() { register(volumes) }

func volumes(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "volumes",
		Short: "List each volume with Kubernetes' view and the cloud's side by side",
		Long: `List each volume with its claim, its pod, where Kubernetes has it attached, where
the cloud has, and a verdict. It never writes. -o wide shortens no name.`,
		Args: cobra.NoArgs,
	}
	from, format := a.sourceFlags(cmd), outputFlag(cmd, "wide")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		snapshot, err := from.read(cmd.Context())
		if err != nil {
			return err
		}
		result := snapshot.Volumes(from.namespace)
		return format.print(a.out, result, func() string { return render.StyleFor(a.out).Volumes(result, format.value == "wide") })
	}
	return cmd
}
