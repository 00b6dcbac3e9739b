package safety

import (
	"errors"
	"fmt"
)

// Next says how a repair goes on after one of its writes was not made.
type Next int

const (
	// Skip goes on with the next step, since this one's work is done or not required.
	Skip Next = iota + 1
	// Wait asks again shortly, since what is in the way usually passes in seconds.
	Wait
	// RetryLater leaves the step to a later pass.
	RetryLater
	// Replan drops the plan, since the world is no longer as it assumed.
	Replan
)

// Refusal is the reason why a write is not made. It is no failure.
type Refusal struct {
	Next   Next
	Reason string
}

func (r Refusal) Error() string { return r.Reason }

// Because returns the Refusal with that reason.
func (n Next) Because(format string, args ...any) error {
	return Refusal{n, fmt.Sprintf(format, args...)}
}

// Is reports whether err is a Refusal that goes on in this way.
func (n Next) Is(err error) bool {
	refusal, refused := errors.AsType[Refusal](err)
	return refused && refusal.Next == n
}
