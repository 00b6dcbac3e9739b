package decide

import (
	"context"
	"errors"
	"strings"

	"github.com/unmoor/unmoor/providers"
)

// ebsDriver is a real name, so that in-tree volumes translate to it.
const ebsDriver = "ebs.csi.aws.com"

// plainProvider takes ids as they are written, unless they have a space.
type plainProvider struct{ traits providers.Traits }

func newPlainProvider() *plainProvider {
	return &plainProvider{providers.Traits{Name: "cloud", Drivers: []string{ebsDriver}, Credentials: "CLOUD_TOKEN"}}
}

func (p *plainProvider) Traits() providers.Traits { return p.traits }

func (p *plainProvider) ParseProviderID(id string) (providers.MachineID, error) {
	if id, ours := strings.CutPrefix(id, "cloud://"); ours {
		return p.ParseNodeID(id)
	}
	return "", providers.ErrNotMine
}

func (p *plainProvider) ParseNodeID(id string) (providers.MachineID, error) {
	if strings.Contains(id, " ") {
		return "", errors.New("not an id")
	}
	return providers.MachineID(id), nil
}

func (p *plainProvider) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	id, err := p.ParseNodeID(handle)
	return providers.DiskID(id), err
}

func (p *plainProvider) DetachCommand(disk providers.DiskID, machine providers.MachineID) []string {
	return []string{"cloud", "detach", string(disk), string(machine)}
}

func (p *plainProvider) Connect(context.Context, func()) (providers.Client, error) {
	return nil, errors.New("the rules never connect")
}
