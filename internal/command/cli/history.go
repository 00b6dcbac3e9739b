package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/app/history"
	"github.com/unmoor/unmoor/internal/command/render"
	"github.com/unmoor/unmoor/shared/report"
)

func init() { register(showHistory) }

type incidentList struct {
	Version   int                 `json:"version"`
	Incidents []*history.Incident `json:"incidents"`
}

func showHistory(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history [ID | node/NAME]",
		Short: "List past incidents, or show one as a timeline",
		Long: `List past incidents, newest first. With an ID, or a node for its latest incident,
show the last heartbeat, the proof, each write and each pod's downtime.

It reads the cluster, writes nothing, and needs no cloud credentials.`,
		Example: "  unmoor history\n  unmoor history node/n1\n  unmoor history -o json",
		Args:    cobra.MaximumNArgs(1),
	}
	format := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		config, err := a.engineConfig()
		if err != nil {
			return err
		}
		incidents, err := history.Read(cmd.Context(), config.Kube)
		if err != nil {
			return err
		}
		list := incidentList{report.Version, append([]*history.Incident{}, incidents...)}
		slices.Reverse(list.Incidents)
		if len(args) == 0 {
			return format.print(a.out, list, func() string { return render.Incidents(list.Incidents) })
		}
		at := slices.IndexFunc(list.Incidents, func(i *history.Incident) bool {
			return i.ID == args[0] || strings.EqualFold(i.Subject.String(), args[0])
		})
		if at < 0 {
			return fmt.Errorf("no incident has the ID or the subject %q; `unmoor history` lists them", args[0])
		}
		list.Incidents = list.Incidents[at : at+1]
		return format.print(a.out, list, func() string { return render.Timeline(list.Incidents[0]) })
	}
	return cmd
}
