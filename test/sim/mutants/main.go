// Command mutants shows that the simulation has teeth. It breaks one safety rule
// at a time, and demands that a test fails. Run it in the module's root. Arguments
// choose mutants by the start of their names.
//
// One build holds every mutant, through go test -overlay, and a variable switches
// each on. The source is never edited.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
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
	chosen = slices.CompactFunc(chosen, func(a, b mutant) bool { return a.name == b.name })
	if len(chosen) == 0 {
		return fmt.Errorf("no mutant's name starts with any of %q", prefixes)
	}
	dir, err := os.MkdirTemp("", "unmoor-mutants-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	flag, err := overlay(dir)
	if err != nil {
		return err
	}
	binary := filepath.Join(dir, "sim.test")
	if output, err := exec.Command("go", "test", "-c", "-o", binary, flag, "./test/sim").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	var failures []error
	passes := map[string]bool{}
	for _, m := range chosen {
		message, err := m.kill(binary)
		if err == nil && !passes[m.killer] {
			passes[m.killer] = true
			if output, failed := test(binary, m.killer, ""); failed != nil {
				return fmt.Errorf("%s fails without a mutant: %w\n%s", m.killer, failed, output)
			}
		}
		if err != nil {
			failures, message = append(failures, fmt.Errorf("%s: %w", m.name, err)), "NOT CAUGHT"
		}
		fmt.Printf("%-36s %s\n", m.name, message)
	}
	return errors.Join(failures...)
}

func test(binary, pattern, mutant string) ([]byte, error) {
	command := exec.Command(binary, "-test.failfast", "-test.run", pattern, "-shrink=false")
	command.Dir, command.Env = "test/sim", append(os.Environ(), "UNMOOR_MUTANT="+mutant)
	return command.CombinedOutput()
}

// chooser is added to each mutated package.
const chooser = `package %s

import "os"

var chosenMutant = os.Getenv("UNMOOR_MUTANT")

func mutated[T any](name string, broken, sound T) T {
	if name == chosenMutant {
		return broken
	}
	return sound
}
`

// overlay writes the mutated files into dir, and returns the flag that builds with them.
func overlay(dir string) (string, error) {
	sources := map[string]string{}
	for _, m := range mutants {
		file := engine + m.file
		if sources[file] == "" {
			original, err := os.ReadFile(file)
			if err != nil {
				return "", err
			}
			sources[file] = string(original)
			sources[path.Dir(file)+"/mutated.go"] = fmt.Sprintf(chooser, path.Base(path.Dir(file)))
		}
		if count := strings.Count(sources[file], m.sound); count != 1 {
			return "", fmt.Errorf("mutant %s: %s has %q %d times, and not once", m.name, file, m.sound, count)
		}
		sources[file] = strings.Replace(sources[file], m.sound, fmt.Sprintf("mutated(%q, %s, %s)", m.name, m.broken, m.sound), 1)
	}
	replace := map[string]string{}
	for file, source := range sources {
		replace[file] = filepath.Join(dir, strings.ReplaceAll(file, "/", "_"))
		if err := os.WriteFile(replace[file], []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	index := filepath.Join(dir, "overlay.json")
	text, err := json.Marshal(map[string]any{"Replace": replace})
	return "-overlay=" + index, errors.Join(err, os.WriteFile(index, text, 0o600))
}

var firstFailure = regexp.MustCompile(`(?s)--- FAIL: (\w+).*?_test\.go:\d+: ([^\n]{1,120})`)

// kill returns the first failure of the mutant's test. A mutant that passes is an error.
func (m mutant) kill(binary string) (string, error) {
	output, err := test(binary, m.killer, m.name)
	if err == nil {
		return "", fmt.Errorf("%s passes", m.killer)
	}
	failure := firstFailure.FindSubmatch(output)
	if failure == nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return fmt.Sprintf("%s: %s", failure[1], failure[2]), nil
}
