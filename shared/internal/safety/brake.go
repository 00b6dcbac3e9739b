package safety

// alwaysAllowed nodes may be down without a stated termination, in a cluster of any size.
const alwaysAllowed = 3

// Census counts a cluster's registered nodes for the brake.
type Census struct {
	// Registered leaves out the nodes that were switched off long ago and hold nothing.
	Registered int
	// Down are those of them whose machines are stopped or merely not found.
	Down  int
	Ready int
}

// Room is how many more machines may stop before the brake holds their repairs.
func (c Census) Room() int { return max(alwaysAllowed, c.Registered/3) - c.Down }

// TooManyDown reports whether it looks like a planned shutdown or blind credentials.
func (c Census) TooManyDown() bool { return c.Room() < 0 }

// Holds reports whether the brake holds a write that rests on that death, or on none.
// With no Ready node it holds all, since there is nowhere to move to.
func (c Census) Holds(death *Death) bool {
	return c.Ready == 0 || c.TooManyDown() && (death == nil || !death.Stated())
}
