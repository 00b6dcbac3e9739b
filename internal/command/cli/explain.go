package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/docs"
	"github.com/unmoor/unmoor/internal/command/render"
)

func init() { register(explain) }

// reference is a code's section of the docs. Its first paragraph gives the meaning.
type reference struct{ code, meaning, text string }

func references() (all []reference) {
	for _, section := range strings.Split(strings.ReplaceAll(docs.Findings, "\r", ""), "\n### ")[1:] {
		section, _, _ = strings.Cut(section, "\n## ")
		code, text, _ := strings.Cut(section, "\n\n")
		meaning, _, _ := strings.Cut(text, "\n\n")
		all = append(all, reference{code, meaning, text})
	}
	return all
}

func explain(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "explain [CODE]",
		Short:   "Describe a finding's code, or list them all",
		Example: "  unmoor explain NodeIDMismatch",
		Args:    cobra.MaximumNArgs(1),
	}
	for _, each := range references() {
		cmd.ValidArgs = append(cmd.ValidArgs, each.code)
	}
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		var out string
		var similar []string
		for _, each := range references() {
			switch {
			case len(args) == 0:
				out += render.Entry(each.code, each.meaning)
			case strings.EqualFold(each.code, args[0]):
				out = render.StyleFor(a.out).Reference(each.code, each.text)
			case strings.Contains(strings.ToLower(each.code), strings.ToLower(args[0])):
				similar = append(similar, each.code)
			}
		}
		switch {
		case out == "" && len(similar) > 0:
			return fmt.Errorf("there is no code %q; try %s", args[0], strings.Join(similar, " or "))
		case out == "":
			return fmt.Errorf("there is no code %q; `unmoor explain` lists them", args[0])
		}
		_, err := io.WriteString(a.out, out)
		return err
	}
	return cmd
}
