package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func init() { register(version) }

// release is set by `make dist`, through the linker.
var release string

func version(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := fmt.Fprintln(a.out, "unmoor", versionAndPlatform())
			return err
		},
	}
}

func versionAndPlatform() string {
	return fmt.Sprintf("%s (%s, %s/%s)", ownVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// ownVersion falls back to what Go recorded: the module's version after
// `go install`, or one made of the checkout's tag and commit.
func ownVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
