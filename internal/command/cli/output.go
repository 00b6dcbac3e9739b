package cli

import (
	"encoding/json"
	"io"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/internal/command/render"
	"github.com/unmoor/unmoor/shared/report"
)

// output is the -o flag.
type output struct{ *choice }

func outputFlag(cmd *cobra.Command, more ...string) output {
	format := newChoice(append([]string{"table", "json", "yaml"}, more...)...)
	format.addTo(cmd, cmd.Flags(), "output", "o", "format of the result")
	return output{format}
}

// print writes value as data, or calls table.
func (o output) print(out io.Writer, value any, table func() string) error {
	var printed []byte
	var err error
	switch o.value {
	case "json":
		printed, err = json.MarshalIndent(value, "", "  ")
		printed = append(printed, '\n')
	case "yaml":
		printed, err = yaml.Marshal(value)
	default:
		printed = []byte(table())
	}
	if err == nil {
		_, err = out.Write(printed)
	}
	return err
}

// finish prints what an engine's call gave, and fails if the call or a repair did.
func (a *app) finish(format output, result report.Report, err error) error {
	if err != nil && len(result.Findings) == 0 {
		return err
	}
	if err := format.print(a.out, result, func() string { return render.StyleFor(a.out).Report(result) }); err != nil {
		return err
	}
	if err == nil && result.Failed() {
		return exitCode(1)
	}
	return err
}
