package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"sigs.k8s.io/yaml"
)

// These are packed only for a release that will be published.

// packSBOM lists the modules that Go recorded in each binary built so far.
func (r *release) packSBOM(out *folder) error {
	binaries, err := os.MkdirTemp("", "unmoor-sbom-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(binaries)
	for what, binary := range r.built {
		file := filepath.Join(binaries, what)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, binary, 0o755); err != nil {
			return err
		}
	}
	return out.write("unmoor.spdx.json", func(w io.Writer) error {
		syft := exec.Command(".tools/bin/syft", "scan", "dir:"+binaries, "--quiet", "--output=spdx-json", "--source-name=unmoor", "--source-version="+r.version)
		syft.Env, syft.Stdout, syft.Stderr = append(os.Environ(), "SYFT_CHECK_FOR_APP_UPDATE=false"), w, os.Stderr
		return syft.Run()
	})
}

// packKrew makes archives of its own, since krew refuses one that holds a link.
func (r *release) packKrew(out *folder) error {
	type object = map[string]any
	var platforms []object
	for _, p := range r.commands {
		binary, err := r.build("unmoor", p)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("kubectl-unmoor-%s-%s.tar.gz", p.os, p.arch)
		err = out.write(name, func(w io.Writer) error {
			return writeTarGz(w, program("unmoor", binary), document("LICENSE", out.licence))
		})
		if err != nil {
			return err
		}
		sum, err := out.checksum(name)
		if err != nil {
			return err
		}
		platforms = append(platforms, object{
			"selector": object{"matchLabels": object{"os": p.os, "arch": p.arch}},
			"uri":      r.downloads + "/" + name, "sha256": sum, "bin": "unmoor",
		})
	}
	manifest, err := yaml.Marshal(object{
		"apiVersion": "krew.googlecontainertools.github.com/v1alpha2", "kind": "Plugin", "metadata": object{"name": "unmoor"},
		"spec": object{
			"version": r.version, "homepage": "https://github.com/unmoor/unmoor", "platforms": platforms,
			"shortDescription": "Explain stuck volumes, and free a dead node's",
			"description":      "Names the cause of a stuck volume, live or from saved files. Frees a node's\nvolumes in seconds once the cloud proves its machine dead.\n",
		},
	})
	if err != nil {
		return err
	}
	return out.write("unmoor.yaml", func(w io.Writer) error {
		_, err := w.Write(manifest)
		return err
	})
}
