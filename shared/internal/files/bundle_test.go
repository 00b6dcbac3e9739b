package files

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/unmoor/unmoor/shared/internal/state"
)

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func gzipped(t *testing.T, content []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	packer := gzip.NewWriter(&out)
	_, err := packer.Write(content)
	must(t, err, packer.Close())
	return out.Bytes()
}

// packed returns the paths of a folder and of each kind of archive, all with these files.
func packed(t *testing.T, files map[string]string) map[string]string {
	t.Helper()
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	var tarred, zipped bytes.Buffer
	tarrer, zipper := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	must(t, tarrer.AddFS(tree), tarrer.Close(), zipper.AddFS(tree), zipper.Close())
	paths := map[string]string{"folder": t.TempDir()}
	must(t, os.CopyFS(paths["folder"], tree))
	for name, content := range map[string][]byte{"b.tar": tarred.Bytes(), "b.tar.gz": gzipped(t, tarred.Bytes()), "b.zip": zipped.Bytes()} {
		paths[name] = filepath.Join(t.TempDir(), name)
		must(t, os.WriteFile(paths[name], content, 0o644))
	}
	return paths
}

func gapsOf(s *state.Snapshot) string {
	return strings.Join(slices.Sorted(maps.Values(s.Unread)), "\n")
}

func TestEveryBundleGivesItsObjectsAndCountsTheRest(t *testing.T) {
	clean, err := read(strings.Join(objects, "---\n"))
	want := saved(t, clean, err)
	stale := asJSON("kind: Node\napiVersion: v1\nmetadata: {name: stale}")
	for tool, files := range map[string]map[string]string{
		"Troubleshoot": {
			"cluster-resources/nodes.json": asJSON(list("", objects[0])), "cluster-resources/pods/db.json": asJSON(list("", objects[1])),
			"cluster-resources/volumeattachments.json": asJSON(list("", objects[2])), "cluster-resources/pvcs/db.json": `{"kind": "PersistentVolumeClaimList", "items": null}`,
			"cluster-resources/groups.json": `[{"name": "apps"}]`, "cluster-resources/pods/logs/db/pg/c.log": stale, "analysis.json": "not: [json",
		},
		"must-gather": {
			"cluster-scoped-resources/core/nodes/a.yaml": "---\n" + objects[0] + "  nodeInfo:\n    machineID: 00000000000000000000000000000000\n",
			"namespaces/db/core/pods.yaml":               list("", objects[1]), "namespaces/db/pods/pg/pg.yaml": objects[1], "cluster-scoped-resources/storage.k8s.io/va.yaml": objects[2],
			"timestamp": "2026-01-01", "event-filter.html": "<html>", "etcd_info/status.json": `{"items": 3}`, "__MACOSX/._a.yaml": "\x00",
		},
		"sosreport": {
			"sos_commands/kubernetes/kubectl_get_-o_json_nodes": asJSON(list("", objects[0])), "sos_commands/kubernetes/kubectl_--kubeconfig_.root.conf_get_pods": "Warning: old\n" + asJSON(list("", objects[1:]...)),
			"sos_commands/kubernetes/kubectl_describe_node_a": "Name: a\n", "var/log/wtmp": "\x00\x01", "README.md": "Try:\n```\n" + stale + "```\n",
		},
	} {
		for form, path := range packed(t, files) {
			t.Run(tool+"/"+form, func(t *testing.T) {
				snapshot, err := Read([]string{path}, nil)
				must(t, err)
				if got := gapsOf(snapshot); got != "3 files with no Kubernetes object, passed over" {
					t.Errorf("the gaps are %q", got)
				}
				if snapshot.Unread = nil; saved(t, snapshot, nil) != want {
					t.Errorf("got\n%s", saved(t, snapshot, nil))
				}
			})
		}
	}
}

func TestABrokenFileOfANeededKindIsNamedAndTheRestIsRead(t *testing.T) {
	pods := asJSON(list("", objects[1], objects[1]))
	for form, path := range packed(t, map[string]string{
		"nodes.yaml": objects[0], "pods.json": pods[:len(pods)-200], "inner.tar.gz": "x",
		"mixed.yaml":   "kind: PersistentVolume\nmetadata: {name: v}\nspec: {csi: {driver: [a]}}\n---\n" + objects[2],
		"service.yaml": "kind: Service\n\tbroken",
	}) {
		snapshot, err := Read([]string{path}, nil)
		must(t, err)
		for _, want := range []string{"pods.json: line ", "cut short", "mixed.yaml: line 1: PersistentVolume v: spec.csi.driver", "inner.tar.gz: an archive inside", "1 file with no"} {
			if !strings.Contains(gapsOf(snapshot), want) {
				t.Errorf("%s: want %q in\n%s", form, want, gapsOf(snapshot))
			}
		}
		if len(snapshot.Nodes)+len(snapshot.Pods)+len(snapshot.Attachments) != 3 || len(snapshot.Unread) != 4 {
			t.Errorf("%s gave\n%s", form, saved(t, snapshot, nil))
		}
	}
}

func TestWhatAPasteLosesIsNamed(t *testing.T) {
	for input, want := range map[string]string{
		"Hi\n```\n" + objects[0] + "```\nand\n```\nkind: Pod\n\tspec: x\n```\n": "stdin: line 19: broken YAML",
		"```\n" + objects[0] + "...\nspec: {unschedulable: true}\n```\n":        "line 15: this object has no kind",
		objects[0] + "spec:\n  taints: {key: a}\n":                              "Node a: spec.taints holds a value of type object, where Kubernetes has slice, so it was left out",
	} {
		snapshot, err := read(input)
		if must(t, err); len(snapshot.Nodes) != 1 || !strings.Contains(gapsOf(snapshot), want) {
			t.Errorf("%q: want the node and %q, got\n%s", input, want, saved(t, snapshot, nil))
		}
	}
}

func TestADownloadThatBrokeOffIsNeverTakenForWhole(t *testing.T) {
	archive, err := os.ReadFile(packed(t, map[string]string{"a.yaml": objects[0], "b.yaml": objects[1], "c.yaml": objects[2]})["b.tar.gz"])
	must(t, err)
	for _, whole := range [][]byte{archive, gzipped(t, []byte(strings.Join(objects, "---\n"))), gzipped(t, []byte(asJSON(list("", objects...))))} {
		if snapshot, err := read(string(whole)); err != nil || len(snapshot.Attachments) != 1 || snapshot.Unread != nil {
			t.Fatalf("whole, it gives %v, %v", snapshot, err)
		}
		for length := range len(whole) {
			if snapshot, err := read(string(whole[:length])); err == nil && !strings.Contains(gapsOf(snapshot), "damaged or cut short") {
				t.Fatalf("%d of %d bytes gave no error, and the gaps %q", length, len(whole), gapsOf(snapshot))
			}
		}
	}
}

func TestAnArchiveThatClaimsTooMuchIsNotUnpacked(t *testing.T) {
	var header bytes.Buffer
	must(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "core", Size: maxInput + 1, Format: tar.FormatGNU}))
	rest := &endless{pattern: "\x00"}
	if _, err := Read([]string{"-"}, io.MultiReader(&header, rest)); !errors.Is(err, errInputTooLarge) || rest.read > 1<<20 {
		t.Errorf("got %v after %d bytes", err, rest.read)
	}
}

func TestAFoldersLinksAreFollowedOnlyToManifests(t *testing.T) {
	elsewhere, folder := filepath.Join(t.TempDir(), "node"), t.TempDir()
	must(t, os.WriteFile(elsewhere, []byte(objects[0]), fs.ModePerm), os.Symlink(elsewhere, filepath.Join(folder, "link")), os.Symlink("gone", filepath.Join(folder, "gone.yaml")))
	if _, err := Read([]string{folder}, nil); !errors.Is(err, errNothingFound) {
		t.Errorf("got %v", err)
	}
	must(t, os.Symlink(elsewhere, filepath.Join(folder, "link.yaml")))
	if snapshot, err := Read([]string{folder}, nil); err != nil || len(snapshot.Nodes) != 1 {
		t.Errorf("got %v, %v", snapshot, err)
	}
}
