package main_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/unmoor/unmoor/test/lab/tools"
)

func TestTheWorkflowsPassActionlint(t *testing.T) {
	t.Parallel()
	actionlint, err := tools.Path("actionlint")
	must(t, err)
	workflows, err := filepath.Glob(checkout + "/.github/workflows/*.yml")
	if must(t, err); len(workflows) == 0 {
		t.Fatal("found no workflow")
	}
	output(t, exec.Command(actionlint, workflows...))
}

func (p packages) sbom(t *testing.T) {
	content, err := os.ReadFile(p.path(sbomFile))
	must(t, err)
	var sbom struct {
		Packages []struct{ Name, VersionInfo string }
	}
	must(t, json.Unmarshal(content, &sbom))
	versions := map[string]string{}
	for _, each := range sbom.Packages {
		versions[each.Name] = each.VersionInfo
	}
	for _, module := range []string{"stdlib", "k8s.io/client-go", "github.com/vmware/govmomi", "github.com/aws/aws-lambda-go"} {
		if versions[module] == "" {
			t.Errorf("the SBOM has no version of %s among its %d packages", module, len(versions))
		}
	}
}

// krew takes the manifest's steps as krew does.
func (p packages) krew(t *testing.T) {
	content, err := os.ReadFile(p.path(krewFile))
	must(t, err)
	var manifest struct {
		Spec struct {
			Version   string
			Platforms []struct {
				Selector         struct{ MatchLabels map[string]string }
				URI, SHA256, Bin string
			}
		}
	}
	if must(t, yaml.Unmarshal(content, &manifest)); manifest.Spec.Version != version || len(manifest.Spec.Platforms) != 1 {
		t.Fatalf("the manifest is:\n%s", content)
	}
	platform := manifest.Spec.Platforms[0]
	name, isOurs := strings.CutPrefix(platform.URI, downloads+"/")
	archive, err := os.ReadFile(p.path(name))
	must(t, err)
	labels := platform.Selector.MatchLabels
	if !isOurs || labels["os"] != runtime.GOOS || labels["arch"] != runtime.GOARCH || platform.SHA256 != fmt.Sprintf("%x", sha256.Sum256(archive)) {
		t.Errorf("the manifest does not describe %s:\n%s", name, content)
	}
	dir := untar(t, bytes.NewReader(archive), "-xzf")
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, entry := range entries {
		if !entry.Type().IsRegular() {
			t.Errorf("krew would refuse %s", entry)
		}
	}
	wantVersion(t, exec.Command(filepath.Join(dir, platform.Bin), "--version"), version)
}
