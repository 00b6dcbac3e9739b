package decide

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/shared/internal/plan"
)

var update = flag.Bool("update", false, "rewrite testdata/*.golden")

// rule is a change to the healthy world, and the plan that it must give.
type rule struct {
	name   string
	change func(*world)
	// want is each finding's code and steps, so that -update cannot hide a wrong write.
	want string
}

// golden checks each case, and holds the full wording of all against one file.
func golden(t *testing.T, rules []rule) {
	t.Helper()
	var got strings.Builder
	for _, each := range rules {
		w := newWorld()
		each.change(w)
		decided := Decide(w.build())
		if outline := outline(decided); outline != each.want {
			t.Errorf("%s:\n got %s\nwant %s\n%s", each.name, outline, each.want, describe(decided))
		}
		w.shuffle()
		if diff := cmp.Diff(describe(decided), describe(Decide(w.build()))); diff != "" {
			t.Errorf("%s: the plan depends on the order of objects:\n%s", each.name, diff)
		}
		fmt.Fprintf(&got, "## %s\n%s\n", each.name, describe(decided))
	}
	path := filepath.Join("testdata", strings.ToLower(strings.TrimPrefix(t.Name(), "Test"))+".golden")
	if *update {
		if err := os.WriteFile(path, []byte(got.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("%s differs; read the change, then run with -update:\n%s", path, diff)
	}
}

func (w *world) shuffle() {
	random := rand.New(rand.NewPCG(1, 2))
	shuffle(random, w.Nodes)
	shuffle(random, w.Attachments)
	shuffle(random, w.Volumes)
	shuffle(random, w.Pods)
}

func shuffle[T any](random *rand.Rand, all []T) {
	random.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
}

func outline(p plan.Plan) string {
	var findings []string
	for _, f := range p.Findings {
		words := []string{string(f.Code)}
		if f.Hold != "" {
			words = append(words, "(held)")
		}
		for _, step := range f.Steps {
			if f.Hold == "" {
				words = append(words, string(step.Type))
			}
		}
		findings = append(findings, strings.Join(words, " "))
	}
	return strings.Join(findings, "; ")
}

func describe(p plan.Plan) string {
	var out strings.Builder
	for _, f := range p.Findings {
		fmt.Fprintf(&out, "%s %s: %s\n  objects: %v\n", f.Severity, f.Code, f.Summary, f.Objects)
		for _, line := range f.Evidence {
			fmt.Fprintf(&out, "  - %s\n", line)
		}
		fmt.Fprintf(&out, "  remedy: %s\n", f.Remedy)
		for _, command := range f.Commands {
			fmt.Fprintf(&out, "  $ %s\n", command)
		}
		for _, action := range f.Actions {
			fmt.Fprintln(&out, " ", strings.TrimSpace(fmt.Sprintln(action.Result, action.Type, action.Target, action.Detail)))
		}
	}
	for _, node := range slices.Sorted(maps.Keys(p.Requeue)) {
		if at := p.Requeue[node].At; at.IsZero() {
			fmt.Fprintln(&out, "requeue:", node)
		} else {
			fmt.Fprintln(&out, "requeue:", node, "at", at.Format(time.TimeOnly))
		}
	}
	return out.String()
}
