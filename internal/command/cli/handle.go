package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/command/eventfile"
)

func init() { register(handle) }

func handle(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "handle -f EVENT",
		Short: "Act on a saved event, as its trigger would",
		Long: `Act on a saved event, as its trigger would.

The file holds EventBridge, Google Cloud or unmoor events, in JSON or YAML. If any
is malformed, none is run. Output and exit code are those of sweep.`,
		Example: "  unmoor handle -f event.json --dry-run\n  unmoor dead-letters list -o json | unmoor handle -f -",
		Args:    cobra.NoArgs,
	}
	a.settings.AddFlags(cmd.Flags())
	format := outputFlag(cmd)
	paths := cmd.Flags().StringArrayP("filename", "f", nil, "file with the event, or - for stdin; can be repeated")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		signals, err := interruptible(cmd.Context(), func() ([]events.Signal, error) { return a.readEvents(*paths) })
		if err != nil {
			return err
		}
		engine, err := a.engine()
		if err != nil {
			return err
		}
		if len(signals) == 0 {
			a.log.Info("unmoor does not act on this kind of event, so nothing was looked at")
		}
		result, err := engine.Handle(cmd.Context(), signals...)
		return a.finish(format, result, cmp.Or(err, context.Cause(cmd.Context())))
	}
	return cmd
}

func (a *app) readEvents(paths []string) ([]events.Signal, error) {
	if len(paths) == 0 {
		return nil, errors.New("name the event with -f FILE, or -f - for stdin")
	}
	var all []events.Signal
	for _, path := range paths {
		signals, err := a.readEventFile(path)
		if err != nil {
			return nil, fmt.Errorf("-f %s: %w", path, err)
		}
		all = append(all, signals...)
	}
	return all, nil
}

func (a *app) readEventFile(path string) ([]events.Signal, error) {
	if path == "-" {
		return eventfile.Read(a.in)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return eventfile.Read(file)
}
