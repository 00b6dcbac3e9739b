package lab

import (
	"fmt"
	"os"
	"slices"
	"sync"
)

// Play gives a program the T that the lab expects, so the audit runs there too.
// It cleans up when scene returns. A failure ends the process, with status 1.
func Play(scene func(T)) {
	var p program
	defer p.finish()
	scene(&p)
}

type program struct {
	mu       sync.Mutex
	cleanups []func()
	failed   bool
}

func (*program) Helper() {}

func (p *program) Cleanup(cleanup func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, cleanup)
}

func (p *program) Errorf(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.failed = true
	fmt.Fprintf(os.Stderr, "lab: "+format+"\n", args...)
}

// Fatalf skips the cleanups: child processes and their folders end with this one.
func (p *program) Fatalf(format string, args ...any) {
	p.Errorf(format, args...)
	os.Exit(1)
}

func (p *program) finish() {
	for _, cleanup := range slices.Backward(p.cleanups) {
		cleanup()
	}
	if p.failed {
		os.Exit(1)
	}
}
