//go:build linux

// Command e2e kills machines that run real kubelets and a real PostgreSQL, and
// checks what `unmoor run` makes of it. Run it as root with `make e2e`;
// docs/e2e.md describes it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"

	"github.com/unmoor/unmoor/test/e2e/host"
	"github.com/unmoor/unmoor/test/e2e/machine"
	"github.com/unmoor/unmoor/test/lab/tools"
)

var (
	pattern = flag.String("run", "", "play only the scenarios whose name matches this regular expression")
	count   = flag.Int("count", 1, "play them this many times, each time in a new cluster")
	verbose = flag.Bool("v", false, "print unmoor's whole log, and each diagnosis")
)

// The sandbox cannot compile, so it is told where the built programs are.
const unmoorVariable, pluginVariable = "E2E_UNMOOR", "E2E_NODE_PLUGIN"

func main() {
	flag.Parse()
	chosen, err := choose()
	if err == nil {
		err = host.Sandboxed(build, func() error { return playRounds(chosen) })
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func choose() ([]scenario, error) {
	if flag.NArg() > 0 || *count < 1 {
		return nil, errors.New("usage: e2e [-run PATTERN] [-count 1 or more] [-v]")
	}
	wanted, err := regexp.Compile(*pattern)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	var names []string
	chosen := slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool {
		names = append(names, s.name)
		return !wanted.MatchString(s.name)
	})
	if len(chosen) == 0 {
		return nil, fmt.Errorf("-run %q matches none of %v", *pattern, names)
	}
	return chosen, nil
}

func build() (env []string, err error) {
	env = machine.Env()
	for variable, program := range map[string]string{unmoorVariable: "cmd/unmoor", pluginVariable: "test/e2e/nodeplugin"} {
		binary, err := tools.Build(program)
		if err != nil {
			return nil, err
		}
		env = append(env, variable+"="+binary)
	}
	return env, nil
}
