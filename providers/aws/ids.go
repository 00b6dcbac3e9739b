package aws

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/unmoor/unmoor/providers"
)

// Every pattern is anchored: a HyperPod id ends in an instance id that EC2 does
// not know, and * or ? in a filter would match other people's resources.
const (
	idDigits = `(?:[0-9a-f]{8}|[0-9a-f]{17})`
	// urlPrefix admits aws:///ZONE/, aws://ZONE/, aws:/// and aws:////.
	urlPrefix = `(?:aws://[a-z0-9-]*/(?:[a-z0-9-]*/)?)?`
)

var (
	instanceID   = regexp.MustCompile(`^i-` + idDigits + `$`)
	volumeID     = regexp.MustCompile(`^vol-` + idDigits + `$`)
	providerID   = regexp.MustCompile(`^` + urlPrefix + `(i-` + idDigits + `)$`)
	volumeHandle = regexp.MustCompile(`^` + urlPrefix + `(vol-` + idDigits + `)$`)
	// notEC2 matches the ids of Fargate, SageMaker HyperPod and Snow machines.
	notEC2 = regexp.MustCompile(`(?:^|/)(?:fargate-|hyperpod-|s\.i-)[^/]+$`)
)

func (provider) ParseProviderID(id string) (providers.MachineID, error) {
	if match := providerID.FindStringSubmatch(id); match != nil {
		return providers.MachineID(match[1]), nil
	}
	if notEC2.MatchString(id) || !strings.HasPrefix(id, "aws:") && !strings.HasPrefix(id, "i-") {
		return "", fmt.Errorf("providerID %q is no EC2 instance: %w", id, providers.ErrNotMine)
	}
	return "", fmt.Errorf("providerID %q is not of the form aws:///ZONE/i-0123456789abcdef0", id)
}

func (provider) ParseNodeID(id string) (providers.MachineID, error) {
	if instanceID.MatchString(id) {
		return providers.MachineID(id), nil
	}
	if notEC2.MatchString(id) {
		return "", fmt.Errorf("CSI node id %q is no EC2 instance: %w", id, providers.ErrNotMine)
	}
	return "", fmt.Errorf("CSI node id %q is not of the form i-0123456789abcdef0", id)
}

func (provider) ParseVolumeHandle(handle string) (providers.DiskID, error) {
	if match := volumeHandle.FindStringSubmatch(handle); match != nil {
		return providers.DiskID(match[1]), nil
	}
	if strings.HasPrefix(handle, "local-ebs://") {
		return "", fmt.Errorf("volume %q is local to each node: %w", handle, providers.ErrNotMine)
	}
	return "", fmt.Errorf("volume handle %q is not of the form vol-0123456789abcdef0", handle)
}
