//go:build linux

package machine

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing/fstest"
)

// The images that every machine has. Each has a shell.
const (
	// BusyboxImage sleeps, and is also each pod's sandbox.
	BusyboxImage = "e2e.test/busybox:local"
	// PostgresImage has initdb and postgres on its PATH.
	PostgresImage = "e2e.test/postgres:local"
	// PluginImage has nodeplugin on its PATH.
	PluginImage = "e2e.test/nodeplugin:local"
)

// PostgresUser owns each new file system.
const PostgresUser = 999

// image is one layer of files. It keeps the first error, for save to return.
type image struct {
	files fstest.MapFS
	path  string
	err   error
}

func buildImages(nodePlugin string) error {
	plugin := newImage()
	plugin.copy("/bin/nodeplugin", nodePlugin)
	for _, name := range []string{"mount", "umount", "blkid", "fsck", "fsck.ext4"} {
		program, err := exec.LookPath(name)
		if err != nil {
			return err
		}
		plugin.addProgram("/bin/"+name, program)
	}

	servers, _ := filepath.Glob(packagesDir + "/usr/lib/postgresql/*")
	if len(servers) != 1 {
		return fmt.Errorf("found %d versions of PostgreSQL in .tools/e2e, want one", len(servers))
	}
	home := strings.TrimPrefix(servers[0], packagesDir)
	postgres := newImage()
	postgres.path += ":" + home + "/bin"
	for _, name := range []string{"/bin/postgres", "/bin/initdb", "/lib/plpgsql.so", "/lib/dict_snowball.so"} {
		postgres.addProgram(home+name, packagesDir+home+name)
	}
	postgres.addTree("/usr/share/postgresql/" + path.Base(home))
	postgres.add("/etc/passwd", fmt.Appendf(nil, "postgres:x:%[1]d:%[1]d::/:/bin/sh\n", PostgresUser))
	postgres.add("/etc/pg_hba.conf", []byte("host all all "+clientNetwork+"1/32 trust\n"))

	return errors.Join(newImage().save(BusyboxImage), plugin.save(PluginImage), postgres.save(PostgresImage))
}

func newImage() *image {
	i := &image{files: fstest.MapFS{}, path: "/bin"}
	i.copy("/bin/busybox", packagesDir+"/bin/busybox")
	for _, name := range []string{"sh", "sleep"} {
		i.files["bin/"+name] = &fstest.MapFile{Data: []byte("busybox"), Mode: fs.ModeSymlink | 0o777}
	}
	return i
}

func (i *image) add(name string, content []byte) {
	i.files[strings.TrimPrefix(name, "/")] = &fstest.MapFile{Data: content, Mode: 0o755}
}

func (i *image) copy(name, source string) {
	content, err := os.ReadFile(source)
	i.err = errors.Join(i.err, err)
	i.add(name, content)
}

var libraryInLdd = regexp.MustCompile(`(/\S+) \(0x`)

// addProgram brings the program's shared libraries along.
func (i *image) addProgram(name, source string) {
	i.copy(name, source)
	libraries, err := run("ldd", source)
	i.err = errors.Join(i.err, err)
	for _, match := range libraryInLdd.FindAllStringSubmatch(libraries, -1) {
		i.copy(strings.TrimPrefix(match[1], packagesDir), match[1])
	}
}

func (i *image) addTree(dir string) {
	err := filepath.WalkDir(packagesDir+dir, func(source string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			i.copy(strings.TrimPrefix(source, packagesDir), source)
		}
		return err
	})
	i.err = errors.Join(i.err, err)
}

// save writes the image as `docker save` would, where a first boot imports it.
func (i *image) save(name string) error {
	layer, err := archive(i.files)
	if err := errors.Join(i.err, err); err != nil {
		return err
	}
	whole, err := archive(fstest.MapFS{
		"layer.tar":     {Data: layer},
		"manifest.json": {Data: fmt.Appendf(nil, `[{"Config":"config.json","RepoTags":[%q],"Layers":["layer.tar"]}]`, name)},
		"config.json": {Data: fmt.Appendf(nil, `{"os":"linux","architecture":%q,
			"config":{"Env":["PATH=%s"],"Cmd":["sleep","1000000"]},
			"rootfs":{"type":"layers","diff_ids":["sha256:%x"]}}`, runtime.GOARCH, i.path, sha256.Sum256(layer))},
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(sharedDir, path.Base(name)+".tar"), whole, 0o644)
}

func archive(files fs.FS) ([]byte, error) {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	err := errors.Join(writer.AddFS(files), writer.Close())
	return out.Bytes(), err
}
