package files

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/unmoor/unmoor/shared/internal/state"
)

const (
	snapshotKind    = "Snapshot"
	snapshotGroup   = "unmoor/"
	snapshotVersion = snapshotGroup + "v1"
)

// Write saves a snapshot. Its objects were trimmed as they were read, so it holds no secret.
func Write(out io.Writer, snapshot *state.Snapshot) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", " ")
	return encoder.Encode(struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		*state.Snapshot
	}{snapshotVersion, snapshotKind, snapshot})
}

func decodeSnapshot(data []byte, version string) (*state.Snapshot, error) {
	if version != snapshotVersion {
		return nil, fmt.Errorf("the snapshot is of version %s, and this unmoor reads %s; use a newer one", version, snapshotVersion)
	}
	s := &state.Snapshot{}
	if err := json.Unmarshal(data, s); err != nil {
		return nil, fmt.Errorf("the snapshot is damaged: %w", err)
	}
	switch {
	case s.Time.IsZero():
		return nil, errors.New("the snapshot is damaged: it has no time")
	case hasNull(s.Nodes), hasNull(s.Leases), hasNull(s.CSINodes), hasNull(s.Attachments), hasNull(s.Volumes), hasNull(s.Claims), hasNull(s.Pods),
		hasNull(s.OwnLeases), hasNull(s.Events), hasNull(s.Deployments), hasNull(s.DNS),
		hasNull(s.StatefulSets), hasNull(s.Classes), hasNull(s.Drivers), hasNull(s.Plugins), hasNull(slices.Collect(maps.Values(s.Clouds))):
		return nil, errors.New("the snapshot is damaged: it has null in place of an object")
	}
	return s, nil
}

func hasNull[T any](objects []*T) bool { return slices.Contains(objects, nil) }
