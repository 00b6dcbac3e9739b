// Command mutants shows that the simulation has teeth. It breaks one safety rule
// at a time, through go test -overlay, and demands that a test fails. Run it in
// the module's root. Arguments choose mutants by the start of their names.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mutants:", err)
		os.Exit(1)
	}
}

func run(prefixes []string) error {
	chosen := slices.DeleteFunc(slices.Clone(mutants), func(m mutant) bool {
		return len(prefixes) > 0 && !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(m.name, prefix) })
	})
	if len(chosen) == 0 {
		return fmt.Errorf("no mutant's name starts with any of %q", prefixes)
	}
	if output, err := test().CombinedOutput(); err != nil {
		return fmt.Errorf("the tests fail without a mutant: %w\n%s", err, output)
	}
	var failures []error
	for _, m := range chosen {
		killer, err := m.killer()
		if err != nil {
			failures, killer = append(failures, fmt.Errorf("%s: %w", m.name, err)), "NOT CAUGHT"
		}
		fmt.Printf("%-32s %s\n", m.name, killer)
	}
	return errors.Join(failures...)
}

func test(flags ...string) *exec.Cmd {
	return exec.Command("go", slices.Concat([]string{"test", "-count=1", "-failfast", "-vet=off"}, flags, []string{"./internal/lab/sim"})...)
}

// overlay writes the file with the rule broken into dir, and returns the flag that builds with it.
func (m mutant) overlay(dir string) (string, error) {
	original, err := os.ReadFile(m.file)
	if err != nil {
		return "", err
	}
	if count := strings.Count(string(original), m.old); count != 1 {
		return "", fmt.Errorf("%s has %q %d times, and not once", m.file, m.old, count)
	}
	source := strings.Replace(string(original), m.old, m.new, 1)
	mutated, overlay := filepath.Join(dir, "mutated.go"), filepath.Join(dir, "overlay.json")
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{m.file: mutated}})
	return "-overlay=" + overlay, errors.Join(err, os.WriteFile(mutated, []byte(source), 0o600), os.WriteFile(overlay, replace, 0o600))
}

var firstFailure = regexp.MustCompile(`(?s)--- FAIL: (\w+).*?_test\.go:\d+: ([^\n]*)`)

// killer returns the first test that fails, with its message. A mutant that does
// not compile is an error, and so is one that passes.
func (m mutant) killer() (string, error) {
	dir, err := os.MkdirTemp("", "unmoor-mutant-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	overlay, err := m.overlay(dir)
	if err != nil {
		return "", err
	}
	output, err := test(overlay).CombinedOutput()
	if err == nil {
		return "", errors.New("every test passes")
	}
	failure := firstFailure.FindSubmatch(output)
	if failure == nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return fmt.Sprintf("%s: %s", failure[1], failure[2]), nil
}
