// Command gcfsource writes the Cloud Run function's source zip: this module, cut
// down to what the function imports, with the function as its root package.
// Run it at the root of the checkout.
package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	command      = "cmd/unmoor-gcf"
	registration = command + "/function.go"

	// ownFiles prints the files of this module's libraries by their import paths.
	ownFiles = `{{if and .DepOnly .Module .Module.Main}}{{$dir := slice .ImportPath (len .Module.Path)}}
		{{range .GoFiles}} .{{$dir}}/{{.}}{{end}}{{range .EmbedFiles}} .{{$dir}}/{{.}}{{end}}{{end}}`
)

// With a fixed time, unchanged sources give the same zip and no new deployment.
var modified = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./scripts/gcfsource FILE.zip")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(target string) error {
	list := exec.Command("go", "list", "-deps", "-f", ownFiles, "./"+command)
	list.Env, list.Stderr = append(os.Environ(), "GOOS=linux"), os.Stderr
	imported, err := list.Output()
	if err != nil {
		return fmt.Errorf("list the imports of %s: %w", command, err)
	}
	licences, _ := filepath.Glob("LICENSE*") // Only a bad pattern is an error.
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for _, file := range slices.Concat(licences, []string{"go.mod", "go.sum", registration}, strings.Fields(string(imported))) {
		if err := add(archive, path.Clean(file)); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
		return err
	}
	return os.WriteFile(target, zipped.Bytes(), 0o644)
}

func add(archive *zip.Writer, file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if file == registration {
		file, content = path.Base(file), bytes.Replace(content, []byte("package main"), []byte("package unmoor"), 1)
	}
	header := &zip.FileHeader{Name: file, Method: zip.Deflate, Modified: modified}
	header.SetMode(0o644) // The builder refuses a go.mod that it cannot write.
	entry, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = entry.Write(content)
	return err
}
