package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

const checkout = "../../.."

func readPage(t *testing.T, path string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(checkout, path))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func everyVerb() *cobra.Command { return newRoot(&app{out: io.Discard, errOut: io.Discard}) }

type flagRow struct{ Default, Commands string }

func TestTheDocumentedFlagsAreTheRealOnes(t *testing.T) {
	documented := map[string]flagRow{}
	for _, row := range regexp.MustCompile("(?m)^\\| `--([a-z-]+)` \\|([^|]*)\\|([^|]*)\\|").FindAllStringSubmatch(readPage(t, "docs/configuration.md"), -1) {
		documented[row[1]] = flagRow{strings.Trim(row[2], " `"), strings.TrimSpace(row[3])}
	}
	actual := map[string]flagRow{}
	add := func(verb string, flags *pflag.FlagSet) {
		flags.VisitAll(func(flag *pflag.Flag) {
			row, seen := actual[flag.Name]
			if seen && row.Default != strings.Trim(flag.DefValue, "[]") {
				t.Errorf("--%s has another default in %s", flag.Name, verb)
			}
			if !strings.HasSuffix(row.Commands, verb) {
				actual[flag.Name] = flagRow{strings.Trim(flag.DefValue, "[]"), strings.TrimPrefix(row.Commands+", "+verb, ", ")}
			}
		})
	}
	root := everyVerb()
	add("all", root.PersistentFlags())
	for _, verb := range root.Commands() {
		for _, cmd := range append([]*cobra.Command{verb}, verb.Commands()...) {
			add(verb.Name(), cmd.LocalFlags())
		}
	}
	if diff := cmp.Diff(actual, documented); diff != "" {
		t.Errorf("docs/configuration.md (-code +page):\n%s", diff)
	}
}

func TestEveryVerbIsDocumented(t *testing.T) {
	page := readPage(t, "docs/configuration.md")
	for _, verb := range everyVerb().Commands() {
		if !verb.Hidden && !strings.Contains(page, "`"+verb.Name()+"`") {
			t.Errorf("docs/configuration.md lacks %s", verb.Name())
		}
	}
}

func TestEveryWriteIsOnTheSafetyPage(t *testing.T) {
	page := readPage(t, "docs/safety.md")
	source, err := parser.ParseFile(token.NewFileSet(), filepath.Join(checkout, "shared/report/action.go"), nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	writes := 0
	for node := range ast.Preorder(source) {
		if spec, is := node.(*ast.ValueSpec); is && spec.Type.(*ast.Ident).Name == "ActionType" {
			if writes++; !strings.Contains(page, "`"+spec.Names[0].Name+"`") {
				t.Errorf("docs/safety.md lacks %s", spec.Names[0].Name)
			}
		}
	}
	if writes == 0 {
		t.Error("found no action type")
	}
}

var (
	link      = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func TestEveryLinkBetweenPagesLeadsSomewhere(t *testing.T) {
	pages := []string{"README.md"}
	err := fs.WalkDir(os.DirFS(checkout), "docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		for _, match := range link.FindAllStringSubmatch(readPage(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			named := func(h []string) bool {
				return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}
			if _, err := os.Stat(filepath.Join(checkout, target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, target)
			} else if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(readPage(t, target), -1), named) {
				t.Errorf("%s links to %s#%s, which is no heading", page, target, anchor)
			}
		}
	}
}
