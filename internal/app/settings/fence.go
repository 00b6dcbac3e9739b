package settings

import (
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/unmoor/unmoor/shared"
)

// AddFenceAfterFlag adds --fence-after.
func (e *Engine) AddFenceAfterFlag(flags *pflag.FlagSet) {
	flags.Var((*fenceAfter)(&e.FenceAfter), "fence-after", "power off, unasked, the machine of a node that has been silent for this long; at least 30s, and off by default")
}

// fenceAfter refuses a duration that is too short as it is parsed, so that no trigger can forget to.
type fenceAfter time.Duration

func (f *fenceAfter) Set(value string) error {
	after, err := time.ParseDuration(value)
	if err != nil || after != 0 && after < shared.MinFenceAfter {
		return fmt.Errorf("give a duration of at least %s, such as 45s or 2m, or 0 for never", shared.MinFenceAfter)
	}
	*f = fenceAfter(after)
	return nil
}

func (f *fenceAfter) String() string {
	if *f == 0 {
		return ""
	}
	return time.Duration(*f).String()
}

func (*fenceAfter) Type() string { return "duration" }
