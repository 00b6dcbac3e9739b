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

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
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
	if r.downloads != "" {
		if err := r.packSBOM(out); err != nil {
			return err
		}
		if err := r.packKrew(out); err != nil {
			return err
		}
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
	chart, err := os.MkdirTemp("", "unmoor-chart-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(chart)
	if err := os.CopyFS(chart, os.DirFS("infra/helm")); err != nil {
		return err
	}
	if err := noteImage(filepath.Join(chart, "Chart.yaml"), r.chartImage); err != nil {
		return err
	}
	version := strings.TrimPrefix(r.version, "v")
	helm := exec.Command(".tools/bin/helm", "package", chart, "--version", version, "--app-version", r.version, "--destination", out.dir)
	if output, err := helm.CombinedOutput(); err != nil {
		return fmt.Errorf("package the chart: %w\n%s", err, output)
	}
	out.add("unmoor-" + version + ".tgz")
	return nil
}

// noteImage uses an annotation and not a default value, since `helm upgrade
// --reuse-values` keeps an older chart's defaults, and so would keep its image.
func noteImage(path, image string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var chart map[string]any
	if err := yaml.Unmarshal(content, &chart); err != nil {
		return err
	}
	if err := unstructured.SetNestedField(chart, image, "annotations", "unmoor/image"); err != nil {
		return err
	}
	if content, err = yaml.Marshal(chart); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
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

func (f *folder) checksum(name string) (string, error) {
	content, err := os.ReadFile(filepath.Join(f.dir, name))
	return fmt.Sprintf("%x", sha256.Sum256(content)), err
}

func (f *folder) writeChecksums() error {
	return f.write("SHA256SUMS", func(w io.Writer) error {
		for _, name := range f.names {
			sum, err := f.checksum(name)
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "%s  %s\n", sum, name)
		}
		return nil
	})
}
