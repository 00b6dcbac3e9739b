package main

import (
	"os/exec"
	"slices"
	"testing"
)

func TestEachMutantStillCompiles(t *testing.T) {
	t.Chdir("../../..")
	var output []byte
	flag, err := overlay(t.TempDir())
	if err == nil {
		output, err = exec.CommandContext(t.Context(), "go", "build", flag, "./shared").CombinedOutput()
	}
	if err != nil {
		t.Errorf("%v; bring the table up to date, and run make mutants\n%s", err, output)
	}
}

func TestEachRuleHasAMutant(t *testing.T) {
	for _, rule := range []byte("12345678") {
		if !slices.ContainsFunc(mutants, func(m mutant) bool { return m.name[0] == rule }) {
			t.Errorf("nothing breaks rule %c", rule)
		}
	}
}
