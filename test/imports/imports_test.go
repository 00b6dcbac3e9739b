// Package imports holds the repository to the layers that docs/architecture.md describes.
package imports

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/unmoor/unmoor/"

// A package may import its own layer and those after it.
var layers = []string{"cmd", "internal/command", "functions", "internal/app", "shared", "providers", "events", "docs", "internal/base"}

// The packages from a snapshot to a plan do no I/O.
var pure = []string{"state", "model", "safety", "plan", "findings", "repair", "diagnose", "decide", "view", "whatif"}

func within(dir, folder string) bool { return dir == folder || strings.HasPrefix(dir, folder+"/") }

func layerOf(dir string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return within(dir, layer) })
}

func fault(dir, imported string) string {
	ours, isOurs := strings.CutPrefix(imported, module)
	isPure := func(dir string) bool {
		name, inEngine := strings.CutPrefix(dir, "shared/internal/")
		return inEngine && slices.ContainsFunc(pure, func(folder string) bool { return within(name, folder) })
	}
	switch {
	case isOurs && layerOf(ours) < layerOf(dir):
		return "imports must point down the layers, and never to tests"
	case isPure(dir) && (within(imported, "k8s.io/client-go") || within(ours, "shared/internal") && !isPure(ours)):
		return "the rules import no client"
	case within(dir, "shared") && strings.HasPrefix(ours, "providers/"):
		return "the engine names no cloud"
	case within(imported, "github.com/nats-io/nats-server"):
		return "the product links no broker"
	}
	return ""
}

func TestImportsPointOneWay(t *testing.T) {
	root, checked := os.DirFS("../.."), 0
	for _, layer := range layers {
		err := fs.WalkDir(root, layer, func(name string, _ fs.DirEntry, err error) error {
			dir := path.Dir(name)
			forTests := strings.HasSuffix(name, "_test.go") || strings.HasSuffix(dir, "test") || dir == "providers/internal/contract"
			if err != nil || path.Ext(name) != ".go" || forTests {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), "../../"+name, nil, parser.ImportsOnly)
			if err != nil {
				return err
			}
			for _, spec := range file.Imports {
				imported, _ := strconv.Unquote(spec.Path.Value) // It has parsed.
				if checked++; fault(dir, imported) != "" {
					t.Errorf("%s imports %s: %s", name, imported, fault(dir, imported))
				}
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	if checked == 0 || fault("shared", module+"functions/relay") == "" || fault("cmd/unmoor", module+"test/lab") == "" {
		t.Error("the check sees nothing")
	}
}
