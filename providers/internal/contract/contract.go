// Package contract is the one test suite that every provider passes. It drives
// the provider, through its real SDK, against the lab's front for its cloud.
package contract

import (
	"testing"

	"github.com/unmoor/unmoor/internal/lab/cloud"
	"github.com/unmoor/unmoor/providers"
)

// Cloud is what the suite cannot learn from the provider's Traits.
type Cloud struct {
	// States has every machine state in the vendor's list, as the front takes it
	// in Machine.VendorState, and the verdict on it.
	States map[string]providers.State
	// Terminated is the verdict on a machine that was just destroyed: Gone or NotFound.
	Terminated providers.State

	ProviderIDs, NodeIDs, VolumeHandles IDForms

	// PageSize is the most machines or disks that one call answers for.
	PageSize int
	// Secrets are the front's tokens and passwords, which no error may show.
	Secrets []string

	// WaitsForDetach is true where the cloud gives an operation to wait for.
	WaitsForDetach bool
	// SharedDisks is true where a disk can have several holders.
	SharedDisks bool
	// OperationsNameMachine is true where a pending operation names its machine
	// and not its disk. A machine's other disks are then busy too, and an attach
	// shows only when its machine is asked about.
	OperationsNameMachine bool
	// HiddenBootDisks is true where a boot disk cannot be read as a volume.
	HiddenBootDisks bool
}

// IDForms are the inputs of one id parser.
type IDForms struct {
	// Good maps each spelling to its id.
	Good map[string]string
	// Foreign ids give ErrNotMine, and Malformed ones any other error.
	Foreign, Malformed []string
}

// Run runs the suite. Each case gets a model and a front of its own.
func Run[F cloud.Front](t *testing.T, start func(*cloud.Model) (F, error), description Cloud) {
	s := suite{Cloud: description, start: func(model *cloud.Model) (cloud.Front, error) { return start(model) }}
	s.ids(t)
	s.machines(t)
	s.disks(t)
	s.cost(t)
	s.readFaults(t)
	s.detaches(t)
	s.refusedDetaches(t)
}

type suite struct {
	Cloud
	start func(*cloud.Model) (cloud.Front, error)
}
