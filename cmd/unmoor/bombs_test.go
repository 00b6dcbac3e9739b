package main_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// underCaps runs the command with 1 GiB of memory and 20 s of CPU time, which a busy machine does not use up.
// macOS sets that limit on memory and does not enforce it.
func underCaps(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	plain := command(t, args...)
	cmd := exec.CommandContext(t.Context(), "/bin/sh", append([]string{"-c", `ulimit -d 1048576; ulimit -t 20 && exec "$@"`, "sh"}, plain.Args...)...)
	cmd.Env = plain.Env
	return cmd
}

// packedBombs each hold 256 MiB of valid objects, in about a thousandth of that.
func packedBombs(t *testing.T) (gz, tarGz, zipped string) {
	const copies = 256
	object := []byte(`{"kind": "ConfigMap", "data": {"a": "` + strings.Repeat("x", 1<<20) + `"}}`)
	var outputs [3]bytes.Buffer
	plain, outer, zipper := gzip.NewWriter(&outputs[0]), gzip.NewWriter(&outputs[1]), zip.NewWriter(&outputs[2])
	tarrer := tar.NewWriter(outer)
	must(t, tarrer.WriteHeader(&tar.Header{Name: "a.json", Size: int64(copies * len(object))}))
	entry, err := zipper.Create("a.json")
	must(t, err)
	for range copies {
		_, err := io.MultiWriter(plain, tarrer, entry).Write(object)
		must(t, err)
	}
	for _, packer := range []io.Closer{plain, tarrer, outer, zipper} {
		must(t, packer.Close())
	}
	return outputs[0].String(), outputs[1].String(), outputs[2].String()
}

func TestSmallFilesThatExpandAreRefusedWithinCaps(t *testing.T) {
	const pod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers": [`
	empties, anchor := strings.Repeat("{},", 5_000_000)+"{}", "&a "+strings.Repeat("x", 500_000)
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x]\n"
	for i := range 7 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 8))
	}
	var keys strings.Builder
	for i := range 200_000 {
		fmt.Fprintf(&keys, "k%d: 1\n", i)
	}
	gz, tarGz, zipped := packedBombs(t)
	for name, test := range map[string]struct{ verbs, content, want string }{
		"aliases of a long string":  {"diagnose handle", "a: " + anchor + "\nb: [" + strings.Repeat("*a,", 150_000) + "]", "aliasing"},
		"aliases of aliases":        {"diagnose handle", laughs, "aliasing"},
		"aliases as items":          {"diagnose", "items:\n- &a {kind: X, x: " + strings.Repeat("x", 200_000) + "}\n" + strings.Repeat("- *a\n", 10_000), "aliasing"},
		"aliases in many documents": {"diagnose", strings.Repeat("---\nkind: X\na: &a "+strings.Repeat("x", 5000)+"\nb: ["+strings.Repeat("*a,", 900)+"]\n", 2000), "aliasing"},
		"empty containers in JSON":  {"diagnose", pod + empties + "]}}", "limit of 100000 items"},
		"empty containers in YAML":  {"diagnose", "kind: Pod\nmetadata: {name: p}\nspec: {containers: [" + empties + "]}", "limit of 1000000 values"},
		"numbers as containers":     {"diagnose", pod + strings.Repeat("0,", 7_000_000) + "0]}}", "limit of 100000 items"},
		"empty pods in a snapshot":  {"diagnose", `{"apiVersion": "unmoor/v1", "kind": "Snapshot", "pods": [` + empties + "]}", "items"},
		"empty items":               {"diagnose", `{"kind": "PodList", "items": [` + empties + "]}", "name is missing"},
		"empty items of no kind":    {"diagnose", `{"items": [` + empties + "]}", "no kind"},
		"dense YAML":                {"diagnose handle", "a: {" + strings.Repeat("a,", 990_000) + "}", "limit of 5000 keys"},
		"many keys":                 {"diagnose handle", keys.String(), "limit of 5000 keys"},
		"one key many times":        {"diagnose handle", "a: {" + strings.Repeat("k: 1, ", 4900) + "}", "comes twice"},
		"deep JSON":                 {"diagnose handle", strings.Repeat(`{"a":`, 500_000), "depth"},
		"deep YAML":                 {"diagnose handle", strings.Repeat("- ", 500_000), "depth"},
		"gzip":                      {"diagnose", gz, "200 times"},
		"tar.gz":                    {"diagnose", tarGz, "200 times"},
		"zip":                       {"diagnose", zipped, "200 times"},
	} {
		path := filepath.Join(t.TempDir(), "input")
		must(t, os.WriteFile(path, []byte(test.content), 0o600))
		for verb := range strings.FieldsSeq(test.verbs) {
			cmd := underCaps(t, verb, "-f", path)
			output, _ := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(string(output), test.want) {
				t.Errorf("%s, %s: want exit code 1 and %q, got %s:\n%.400s", verb, name, test.want, cmd.ProcessState, output)
			}
			t.Logf("%s, %s: %s of CPU time", verb, name, cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime())
		}
	}
}
