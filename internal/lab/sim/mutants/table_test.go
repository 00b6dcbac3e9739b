package main

import (
	"os/exec"
	"path"
	"slices"
	"testing"
)

func TestEachMutantStillCompiles(t *testing.T) {
	t.Chdir("../../../..")
	for _, m := range mutants {
		var output []byte
		overlay, err := m.overlay(t.TempDir())
		if err == nil {
			output, err = exec.CommandContext(t.Context(), "go", "build", overlay, "./"+path.Dir(m.file)).CombinedOutput()
		}
		if err != nil {
			t.Errorf("%s: %v; bring it up to date, and run make mutants\n%s", m.name, err, output)
		}
	}
}

func TestEachRuleHasAMutant(t *testing.T) {
	for _, rule := range []byte("1234567") {
		if !slices.ContainsFunc(mutants, func(m mutant) bool { return m.name[0] == rule }) {
			t.Errorf("nothing breaks rule %c", rule)
		}
	}
}
