package main

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// gcfSource is written by `make dist-gcf`, before this program runs.
const gcfSource = "unmoor-gcf-source.zip"

func (r *release) pack(dir string) error {
	licence, err := os.ReadFile("LICENSE")
	if err != nil {
		return err
	}
	out := &folder{dir: dir, names: []string{gcfSource}, licence: licence}
	for _, p := range r.commands {
		if err := r.packCommand(out, p); err != nil {
			return err
		}
	}
	for _, p := range r.images {
		if err := r.packImage(out, p); err != nil {
			return err
		}
	}
	if err := r.packLambda(out); err != nil {
		return err
	}
	if err := r.packChart(out); err != nil {
		return err
	}
	return out.writeChecksums()
}

func (r *release) packCommand(out *folder, p platform) error {
	binary, err := r.build("unmoor", p)
	if err != nil {
		return err
	}
	return out.write(fmt.Sprintf("unmoor-%s-%s.tar.gz", p.os, p.arch), func(w io.Writer) error {
		return writeTarGz(w, program("unmoor", binary), document("LICENSE", out.licence),
			link("kubectl-unmoor", "unmoor"), link("kubectl_complete-unmoor", "unmoor"))
	})
}

func (r *release) packLambda(out *folder) error {
	binary, err := r.build("unmoor-lambda", r.lambda)
	if err != nil {
		return err
	}
	return out.write("unmoor-lambda-"+r.lambda.arch+".zip", func(w io.Writer) error {
		return writeZip(w, program("bootstrap", binary), document("LICENSE", out.licence))
	})
}

func (r *release) packChart(out *folder) error {
	version := strings.TrimPrefix(r.version, "v")
	helm := exec.Command(".tools/bin/helm", "package", "infra/helm", "--version", version, "--app-version", r.version, "--destination", out.dir)
	if output, err := helm.CombinedOutput(); err != nil {
		return fmt.Errorf("package the chart: %w\n%s", err, output)
	}
	out.add("unmoor-" + version + ".tgz")
	return nil
}

// folder remembers this run's packages, so that no checksum vouches for an older one.
type folder struct {
	dir     string
	names   []string
	licence []byte
}

func (f *folder) add(name string) {
	f.names = append(f.names, name)
	log.Print("wrote ", filepath.Join(f.dir, name))
}

func (f *folder) write(name string, content func(io.Writer) error) error {
	var whole bytes.Buffer
	if err := content(&whole); err != nil {
		return fmt.Errorf("pack %s: %w", name, err)
	}
	if err := os.WriteFile(filepath.Join(f.dir, name), whole.Bytes(), 0o644); err != nil {
		return err
	}
	f.add(name)
	return nil
}

func (f *folder) writeChecksums() error {
	return f.write("SHA256SUMS", func(w io.Writer) error {
		for _, name := range f.names {
			content, err := os.ReadFile(filepath.Join(f.dir, name))
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "%x  %s\n", sha256.Sum256(content), name)
		}
		return nil
	})
}
