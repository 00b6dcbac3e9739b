package cli

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func printed(t *testing.T, args ...string) (out, errOut string, exit int) {
	t.Helper()
	var stdout, stderr strings.Builder
	exit = Main(args, nil, &stdout, &stderr)
	return stdout.String(), stderr.String(), exit
}

func TestEveryCodeIsExplainedByItsSectionOfTheDocs(t *testing.T) {
	source, err := os.ReadFile("../../../shared/report/code.go")
	if err != nil {
		t.Fatal(err)
	}
	var declared, documented []string
	for _, match := range regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		declared = append(declared, match[1])
	}
	index, _, _ := printed(t, "explain")
	for _, each := range references() {
		documented = append(documented, each.code)
		out, _, exit := printed(t, "explain", strings.ToLower(each.code))
		words := strings.Fields(strings.NewReplacer("**", "", "```sh", "", "```", "").Replace(each.code + " " + each.text))
		if exit != 0 || !slices.Equal(strings.Fields(out), words) || !strings.Contains(out, "Found when") || !strings.Contains(index, each.code+" ") {
			t.Errorf("explain %s gives exit code %d and:\n%s", each.code, exit, out)
		}
	}
	slices.Sort(declared)
	if slices.Sort(documented); !slices.Equal(declared, documented) || len(declared) == 0 {
		t.Errorf("the code has %v\nand docs/findings.md %v", declared, documented)
	}
}

func TestAnUnknownCodeGetsASuggestion(t *testing.T) {
	if out, errOut, exit := printed(t, "explain", "deadlock"); out != "" || exit != 1 || !strings.Contains(errOut, "try RolloutDeadlock") {
		t.Errorf("got %q, %q and exit code %d", out, errOut, exit)
	}
}
