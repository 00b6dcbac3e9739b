package main_test

import (
	"archive/zip"
	"bytes"
	"crypto/rand"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const module = "github.com/unmoor/unmoor"

// TestGoInstall serves the checkout as a module proxy would serve a tag of it.
// It shares the module cache, since in any other every SDK would be compiled again.
func TestGoInstall(t *testing.T) {
	t.Parallel()
	tag, proxy, bin := "v0.0.1-test-"+strings.ToLower(rand.Text()[:8]), t.TempDir(), t.TempDir()
	goMod, err := os.ReadFile(filepath.Join(checkout, "go.mod"))
	must(t, err)
	versions := filepath.Join(proxy, module, "@v")
	must(t, os.MkdirAll(versions, 0o755))
	for name, content := range map[string][]byte{
		"list": []byte(tag), tag + ".info": []byte(`{"Version":"` + tag + `"}`), tag + ".mod": goMod, tag + ".zip": moduleZip(t, tag),
	} {
		must(t, os.WriteFile(filepath.Join(versions, name), content, 0o600))
	}
	cache := strings.TrimSpace(output(t, exec.Command("go", "env", "GOMODCACHE")))
	t.Cleanup(func() { forget(t, cache, tag) })

	install := exec.CommandContext(t.Context(), "go", "install", "-modcacherw", module+"/cmd/unmoor@latest")
	install.Dir = bin
	install.Env = append(os.Environ(), "GOBIN="+bin, "GOPROXY=file://"+proxy, "GONOPROXY=none", "GOSUMDB=off")
	output(t, install)
	wantVersion(t, exec.Command(filepath.Join(bin, "unmoor"), "version"), tag)
}

// moduleZip leaves out what git ignores. The go command checks the rest as it unpacks.
func moduleZip(t *testing.T, tag string) []byte {
	var zipped bytes.Buffer
	archive, source := zip.NewWriter(&zipped), os.DirFS(checkout)
	must(t, fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." {
			return err
		}
		ignored := path == "bin" || path == "dist" || strings.HasPrefix(entry.Name(), ".") || filepath.Ext(path) == ".test"
		if ignored && entry.IsDir() {
			return fs.SkipDir
		}
		if ignored || !entry.Type().IsRegular() {
			return nil
		}
		content, err := fs.ReadFile(source, path)
		must(t, err)
		member, err := archive.Create(module + "@" + tag + "/" + path)
		must(t, err)
		_, err = member.Write(content)
		return err
	}))
	must(t, archive.Close())
	return zipped.Bytes()
}

// forget takes the tag out of the module cache. Go writes the list of versions anew.
func forget(t *testing.T, cache, tag string) {
	downloads := filepath.Join(cache, "cache", "download", module, "@v")
	files, err := filepath.Glob(filepath.Join(downloads, tag+".*"))
	must(t, err)
	for _, file := range append(files, filepath.Join(downloads, "list"), filepath.Join(cache, module+"@"+tag)) {
		must(t, os.RemoveAll(file))
	}
}
