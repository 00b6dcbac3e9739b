package main

import (
	"go/parser"
	"go/token"
	"slices"
	"testing"
)

func TestEachMutantStillApplies(t *testing.T) {
	for _, m := range mutants {
		source, err := m.source("../../../..")
		if err == nil {
			_, err = parser.ParseFile(token.NewFileSet(), m.file, source, 0)
		}
		if err != nil {
			t.Errorf("%s: %v; bring it up to date, and run make mutants", m.name, err)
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
