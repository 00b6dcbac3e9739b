// Package tools finds the programs that `make tools` puts in the checkout.
package tools

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Path returns the absolute path of a program in the checkout's .tools/bin.
func Path(name string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, ".tools", "bin", name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is missing, run `make tools`: %w", name, err)
	}
	return path, nil
}

// Root returns the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", errors.New("no go.mod above the working directory: run this from a checkout of unmoor")
		}
		dir = parent
	}
}
