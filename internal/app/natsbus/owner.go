package natsbus

import (
	"context"
	"errors"
	"fmt"
	"maps"
)

// ownerKey, in the signal stream's metadata, identifies the Kubernetes cluster that the stream is for.
const ownerKey = "unmoor/cluster-uid"

// ErrOtherCluster means that another Kubernetes cluster has this one's name in NATS.
var ErrOtherCluster = errors.New("belongs to another Kubernetes cluster")

// CheckOwner returns ErrOtherCluster if the signal stream is marked as another
// cluster's. With claim, it marks an unmarked stream as this one's, now and
// whenever the stream is made anew.
func (b *Bus) CheckOwner(ctx context.Context, clusterUID string, claim bool) error {
	stream, err := b.js.Stream(ctx, b.signalStream())
	if err != nil {
		return fmt.Errorf("read the NATS stream %s: %w", b.signalStream(), withJetStreamAdvice(err))
	}
	config := stream.CachedInfo().Config
	owner := config.Metadata[ownerKey]
	if owner != "" && owner != clusterUID {
		return fmt.Errorf("the NATS stream %s %w; give this one its own --cluster-name or, if it replaces that cluster, delete the stream", config.Name, ErrOtherCluster)
	}
	if !claim {
		return nil
	}
	if b.metadata = map[string]string{ownerKey: clusterUID}; owner != "" {
		return nil
	}
	metadata := maps.Clone(b.metadata)
	maps.Copy(metadata, config.Metadata)
	config.Metadata = metadata
	if _, err := b.js.UpdateStream(ctx, config); err != nil {
		return fmt.Errorf("mark the NATS stream %s as this cluster's: %w", config.Name, err)
	}
	return nil
}
