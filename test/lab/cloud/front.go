package cloud

import "github.com/unmoor/unmoor/providers"

// Front serves a Model over one vendor's API on loopback. Each lives in
// test/lab/fronts/<name>front, and is started by its func Start(*Model) (*Front, error).
type Front interface {
	// ProviderID, NodeID and VolumeHandle spell ids as the vendor's cloud
	// controller and CSI driver do.
	ProviderID(Machine) string
	NodeID(Machine) string
	VolumeHandle(Disk) string

	// Provider is the product's provider, set up for this front without
	// reading the environment. Its first driver is the one to simulate.
	Provider() providers.Provider
	// Env points a child process at this front, and at nothing else.
	Env() []string

	// Close also ends calls that hang.
	Close()
}
