package tools_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/unmoor/unmoor/test/lab/tools"
)

func TestPathLooksOnlyInTheCheckout(t *testing.T) {
	root := t.TempDir()
	for _, file := range []string{"go.mod", ".tools/bin/etcd", "deep/down/file"} {
		path := filepath.Join(root, file)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, nil, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(filepath.Join(root, "deep", "down"))

	if got, err := tools.Path("etcd"); err != nil || got != filepath.Join(root, ".tools", "bin", "etcd") {
		t.Errorf("Path(etcd) = %q, %v", got, err)
	}
	if _, err := tools.Path("sh"); err == nil || !strings.Contains(err.Error(), "make tools") {
		t.Errorf("a program that is only on PATH gave %v, want advice to run make tools", err)
	}
}
