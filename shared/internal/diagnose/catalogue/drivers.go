package catalogue

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"
)

//go:embed drivers.yaml
var driversFile []byte

// driverFacts are explained in drivers.yaml.
type driverFacts struct {
	OneWriter   []string          `json:"oneWriter"`
	Nicknames   map[string]string `json:"nicknames"`
	CommonWords []string          `json:"commonWords"`
	FalseZones  []FalseZone       `json:"falseZones"`
}

// FalseZone is a zone of a storage system's own, which no node is in.
type FalseZone struct {
	// Label is a part of the topology label that names the zone.
	Label string `json:"label"`
	Zone  string `json:"zone"`
	// Is completes "which is most likely".
	Is     string `json:"is"`
	Remedy string `json:"remedy"`
}

var drivers = sync.OnceValue(func() (facts driverFacts) {
	if err := yaml.UnmarshalStrict(driversFile, &facts); err != nil {
		panic(err) // the file is built in, and a test loads it
	}
	return facts
})

// OneWriter reports whether only one node at a time can mount the driver's file systems.
func OneWriter(driver string) bool {
	return slices.ContainsFunc(drivers().OneWriter, func(part string) bool { return strings.Contains(driver, part) })
}

// PodWords returns the words that a driver's pods may bear in their names and images.
func PodWords(driver string) (words []string) {
	for _, word := range strings.FieldsFunc(strings.ToLower(driver), func(r rune) bool { return strings.ContainsRune("./-_", r) }) {
		if len(word) > 2 && !slices.Contains(drivers().CommonWords, word) && !slices.Contains(words, word) {
			words = append(words, word)
		}
		if nickname := drivers().Nicknames[word]; nickname != "" {
			words = append(words, nickname)
		}
	}
	return words
}

// FalseZoneAmong looks at the zones that a volume's affinity allows under a label. It returns nil if all may be real.
func FalseZoneAmong(label string, zones []string) *FalseZone {
	for _, each := range drivers().FalseZones {
		if strings.Contains(label, each.Label) && slices.Contains(zones, each.Zone) {
			return &each
		}
	}
	return nil
}
