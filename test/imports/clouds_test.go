package imports

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	// A short name counts only as a word of its own, since "breaks" has one.
	cloudName = regexp.MustCompile(`(?i)amazon|azure|cinder|digitalocean|hcloud|hetzner|linode|openstack|vcenter|vmware|vsphere`)
	shortName = regexp.MustCompile(`(?i)\b(aks|aws|ebs|ec2|eks|gce|gcp|gke|nova)\b`)
	// A word of an identifier starts at a capital that a small letter follows, or that follows one.
	wordStart = regexp.MustCompile(`([A-Z][a-z])|([a-z])([A-Z]{2})`)
)

// cloudsNamedIn looks at identifiers and literals. A comment may give a cloud as an example.
func cloudsNamedIn(source string) (found []string) {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(source)), []byte(source), nil, 0)
	for _, kind, text := tokens.Scan(); kind != token.EOF; _, kind, text = tokens.Scan() {
		words := strings.ReplaceAll(wordStart.ReplaceAllString(text, "$2 $1$3"), "_", " ")
		// Without its words, "ReachCloud" would have "hcloud" in it.
		if shortName.MatchString(words) || cloudName.MatchString(words) || strings.Contains(text, "OpenStack") || strings.Contains(text, "Sphere") {
			found = append(found, text)
		}
	}
	return found
}

// What the engine knows of a cloud comes from its provider's traits, the catalogue's
// YAML files, or Kubernetes' own translation of in-tree volumes.
func TestTheEngineNamesNoCloud(t *testing.T) {
	root, checked := os.DirFS("../.."), 0
	err := fs.WalkDir(root, "shared", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(root, name)
		checked++
		for _, text := range cloudsNamedIn(string(source)) {
			t.Errorf("%s names a cloud in %s: move that to a provider's traits, or to the catalogue", name, text)
		}
		return err
	})
	if err != nil || checked == 0 {
		t.Fatalf("%d files are checked: %v", checked, err)
	}
}

func TestEveryCloudsNameWouldBeNoticed(t *testing.T) {
	guilty := []string{"pv.AWSElasticBlockStore", "pv.GCEPersistentDisk", "pv.AzureDisk", "pv.VsphereVolume", "isEC2", "onOpenStack", "vSphere", `"ebs.csi."`}
	entries, err := os.ReadDir("../../providers")
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		if entry.IsDir() && entry.Name() != "internal" {
			guilty = append(guilty, entry.Name())
		}
	}
	for _, source := range guilty {
		if len(cloudsNamedIn(source)) != 1 {
			t.Errorf("%s passes: add it to cloudName", source)
		}
	}
	if found := cloudsNamedIn(`DriverCannotReachCloud("it breaks laws") // as on Azure`); len(found) > 0 {
		t.Errorf("%q names no cloud", found)
	}
}

func TestAFunctionLinksOnlyItsOwnCloud(t *testing.T) {
	sdks := map[string][]string{
		"aws":       {"github.com/aws"},
		"azure":     {"github.com/Azure/azure-sdk-for-go", "github.com/AzureAD"},
		"gcp":       {"google.golang.org/api", "cloud.google.com"},
		"hetzner":   {"github.com/hetznercloud"},
		"linode":    {"github.com/linode"},
		"openstack": {"github.com/gophercloud"},
		"vsphere":   {"github.com/vmware"},
	}
	for command, own := range map[string]string{"unmoor-lambda": "aws", "unmoor-gcf": "gcp"} {
		list, err := exec.CommandContext(t.Context(), "go", "list", "-buildvcs=false", "-deps", module+"cmd/"+command).Output()
		if err != nil {
			t.Fatal(err)
		}
		packages := strings.Fields(string(list))
		for cloud, folders := range sdks {
			for _, folder := range append(folders, module+"providers/"+cloud) {
				if linked := slices.ContainsFunc(packages, func(name string) bool { return within(name, folder) }); linked != (cloud == own) {
					t.Errorf("whether %s links %s is %t", command, folder, linked)
				}
			}
		}
	}
}
