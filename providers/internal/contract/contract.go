// Package contract is the one test suite that every provider passes. It drives
// the provider, through its real SDK, against the lab's front for its cloud.
package contract

import (
	"testing"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/test/lab/cloud"
)

// Cloud is what the suite cannot learn from the provider's Traits.
type Cloud struct {
	// States has every machine state in the vendor's list, as the front takes it
	// in Machine.VendorState, and the verdict on it.
	States map[string]providers.State
	// Terminated is the verdict on a machine that was just destroyed: Gone or NotFound.
	Terminated providers.State
	// MissingMayRun is true where a machine that the API does not know may still
	// run. It then reads as Unknown, and each missing id costs calls of its own.
	MissingMayRun bool

	ProviderIDs, NodeIDs, VolumeHandles IDForms

	// PageSize is the most machines or disks that one call answers for.
	PageSize int
	// Secrets are the front's tokens and passwords, which no error may show.
	Secrets []string

	// WaitsForDetach is true where the cloud gives an operation to wait for.
	WaitsForDetach bool
	// FailedDetachLingers is true where a detach that has failed may yet be carried out.
	FailedDetachLingers bool
	// SharedDisks is true where a disk can have several holders.
	SharedDisks bool
	// OperationsNameMachine is true where a pending operation names its machine
	// and not its disk. A machine's other disks are then busy too, and an attach
	// shows only when its machine is asked about.
	OperationsNameMachine bool
	// HiddenBootDisks is true where a boot disk cannot be read as a volume.
	HiddenBootDisks bool
	// OneRoundTrip is true where a proof sends all its requests at once.
	OneRoundTrip bool
	// NoPower is true of a client that is no PowerController, and ChecksPower of
	// one that is a PowerChecker.
	NoPower, ChecksPower bool
}

// forgotten is the verdict on a machine of which the cloud has no record.
func (c Cloud) forgotten() providers.State {
	if c.MissingMayRun {
		return providers.Unknown
	}
	return providers.NotFound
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
	s.proofs(t)
	s.permits(t)
	s.power(t)
}

type suite struct {
	Cloud
	start func(*cloud.Model) (cloud.Front, error)
}
