package cli

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/unmoor/unmoor/internal/command/render"
	"github.com/unmoor/unmoor/shared"
)

// source is where a verb that only reads gets its snapshot.
type source struct {
	*app
	namespace     string
	allNamespaces bool
	files         []string
}

func (a *app) sourceFlags(cmd *cobra.Command) *source {
	s := &source{app: a}
	flags := cmd.Flags()
	flags.StringVarP(&s.namespace, "namespace", "n", "", "show only what bears on this namespace")
	flags.BoolVarP(&s.allNamespaces, "all-namespaces", "A", false, "cover all namespaces, as without -n")
	flags.StringArrayVarP(&s.files, "filename", "f", nil, "read this file, folder or - (stdin) and not the cluster; may be repeated")
	a.settings.AddRuleFlags(flags)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("namespace", a.completeNamespace))
	cmd.PreRun = func(*cobra.Command, []string) {
		if s.allNamespaces {
			s.namespace = ""
		}
	}
	return s
}

func (s *source) read(ctx context.Context) (*shared.Snapshot, error) {
	progress, done := s.showProgress()
	defer done()
	if len(s.files) > 0 {
		progress("reading the files")
		return interruptible(ctx, func() (*shared.Snapshot, error) {
			return shared.New(s.settings.Rules(s.providers)).Load(s.files, s.in)
		})
	}
	engine, err := s.engine()
	if err != nil {
		return nil, err
	}
	return engine.Observe(ctx, s.namespace, progress)
}

// showProgress stays quiet for a quick read. On a terminal it rewrites one line
// each second, and erases it when done; elsewhere it logs now and then.
func (a *app) showProgress() (progress func(step string), done func()) {
	var step atomic.Value
	step.Store("connecting")
	terminal, every := render.Terminal(a.errOut), 5*time.Second
	if terminal {
		every = time.Second
	}
	const eraseLine = "\r\x1b[K"
	stop, began := make(chan struct{}), time.Now()
	var showing sync.WaitGroup
	showing.Go(func() {
		for ticks, shown := time.Tick(every), false; ; shown = true {
			select {
			case <-stop:
				if shown && terminal {
					fmt.Fprint(a.errOut, eraseLine)
				}
				return
			case <-ticks:
			}
			if elapsed := time.Since(began).Round(time.Second); terminal {
				fmt.Fprintf(a.errOut, "%s%s... %s", eraseLine, step.Load(), elapsed)
			} else {
				a.log.Info("still at work", "step", step.Load(), "elapsed", elapsed)
			}
		}
	})
	return func(now string) { step.Store(now) }, func() {
		close(stop)
		showing.Wait()
	}
}
