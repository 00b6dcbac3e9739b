package events

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// The type of unmoor's own CloudEvents is typePrefix + kind + typeVersion.
const (
	typePrefix  = "unmoor."
	typeVersion = ".v1"
	specVersion = "1.0"
	outcomeKind = "outcome"
)

var signalKinds = []Kind{Sweep, MachineDown, MachineWarning, NodeDeleted, NodeSilent, NodeResumed, AttachmentFailed, PodWaiting}

// ownEvent is a CloudEvent in the JSON format's structured mode.
type ownEvent[Data any] struct {
	SpecVersion string    `json:"specversion"`
	ID          string    `json:"id"`
	Source      string    `json:"source"`
	Type        string    `json:"type"`
	Time        time.Time `json:"time,omitzero"`
	Subject     string    `json:"subject,omitempty"`
	ContentType string    `json:"datacontenttype,omitempty"`
	Data        Data      `json:"data"`
}

type signalData struct {
	Node       string            `json:"node,omitempty"`
	ProviderID string            `json:"providerID,omitempty"`
	CSINodeIDs map[string]string `json:"csiNodeIDs,omitempty"`
	Attachment string            `json:"attachment,omitempty"`
}

// EncodeSignal gives the signal as one of unmoor's own CloudEvents.
func EncodeSignal(source string, signal Signal) ([]byte, error) {
	return encodeOwn(source, signal, signalData{signal.Node, signal.ProviderID, signal.CSINodeIDs, signal.Attachment})
}

// EncodeOutcome gives the CloudEvent that tells what came of some signals.
func EncodeOutcome(source, id string, at time.Time, outcome any) ([]byte, error) {
	return encodeOwn(source, Signal{Kind: outcomeKind, ID: id, Time: at}, outcome)
}

func encodeOwn(source string, head Signal, data any) ([]byte, error) {
	return json.Marshal(ownEvent[any]{
		SpecVersion: specVersion,
		ID:          head.ID,
		Source:      source,
		Type:        ownType(head.Kind),
		Time:        head.Time.UTC(),
		Subject:     head.Node,
		ContentType: "application/json",
		Data:        data,
	})
}

func ownType(kind Kind) string { return typePrefix + string(kind) + typeVersion }

// DecodeSignal reads one of unmoor's own CloudEvents. It ignores fields that it
// does not know. Every error wraps ErrMalformed.
func DecodeSignal(payload []byte) (Signal, error) {
	var event ownEvent[signalData]
	if err := unmarshal(payload, "a CloudEvent", &event); err != nil {
		return Signal{}, err
	}
	signal, err := signalOf(event)
	if err != nil {
		return Signal{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	return signal, nil
}

func signalOf(event ownEvent[signalData]) (Signal, error) {
	known := slices.IndexFunc(signalKinds, func(kind Kind) bool { return ownType(kind) == event.Type })
	switch {
	case event.SpecVersion != specVersion:
		return Signal{}, fmt.Errorf("specversion is %.20q, not %q", event.SpecVersion, specVersion)
	case event.ID == "" || event.Source == "":
		return Signal{}, fmt.Errorf("a CloudEvent needs an %q and a %q", "id", "source")
	case known < 0:
		return Signal{}, fmt.Errorf("type %.80q is none of %s", event.Type, knownTypes())
	}
	signal := Signal{
		Kind:       signalKinds[known],
		ID:         event.ID,
		Time:       event.Time,
		Node:       event.Data.Node,
		ProviderID: event.Data.ProviderID,
		CSINodeIDs: event.Data.CSINodeIDs,
		Attachment: event.Data.Attachment,
	}
	return signal, checkScope(signal)
}

// checkScope refuses a signal that does not say where to look, and names that
// no Kubernetes object can have.
func checkScope(signal Signal) error {
	aboutMachine := signal.Kind == MachineDown || signal.Kind == MachineWarning
	switch {
	case aboutMachine && cmp.Or(signal.ProviderID, signal.Node) == "":
		return fmt.Errorf("%s needs data.providerID or data.node", ownType(signal.Kind))
	case !aboutMachine && signal.Kind != Sweep && signal.Node == "":
		return fmt.Errorf("%s needs data.node", ownType(signal.Kind))
	}
	for _, name := range []string{signal.Node, signal.Attachment} {
		if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
			return fmt.Errorf("%.80q is not the name of a Kubernetes object", name)
		}
	}
	return nil
}

func knownTypes() string {
	var types []string
	for _, kind := range signalKinds {
		types = append(types, ownType(kind))
	}
	return strings.Join(types, ", ")
}
