package state

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/shared/report"
)

// Keys of the settings ConfigMap.
const (
	// PausedKey holds "true", "false", or PausedUntil and a time. The end is part
	// of this value so that whoever sets "true" by hand cannot inherit an old one.
	PausedKey      = "paused"
	PausedByKey    = "pausedBy"
	PausedAtKey    = "pausedAt"
	ReasonKey      = "reason"
	BrakeLiftedKey = "brakeLiftedUntil"

	PausedUntil = "until "
)

// Settings is what a person has told every function, through one ConfigMap.
type Settings struct {
	// UID is empty when there is no ConfigMap.
	UID      types.UID `json:"uid,omitempty"`
	Paused   bool      `json:"paused,omitempty"`
	Reason   string    `json:"reason,omitempty"`
	PausedBy string    `json:"pausedBy,omitempty"`
	PausedAt time.Time `json:"pausedAt,omitzero"`
	// PausedUntil is zero for a pause that only a person ends. Whoever reads the
	// ConfigMap compares it with the API server's time, and clears Paused.
	PausedUntil      time.Time `json:"pausedUntil,omitzero"`
	BrakeLiftedUntil time.Time `json:"brakeLiftedUntil,omitzero"`
	// Error says why the ConfigMap could not be read.
	Error string `json:"error,omitempty"`
}

// SettingsFrom reads the ConfigMap. A value that makes no sense stops repairs.
func SettingsFrom(configMap *corev1.ConfigMap) Settings {
	data := configMap.Data
	settings := Settings{
		UID: configMap.UID, Reason: data[ReasonKey], PausedBy: data[PausedByKey],
		PausedAt: timeOrZero(data[PausedAtKey]), BrakeLiftedUntil: timeOrZero(data[BrakeLiftedKey]),
	}
	if value, set := data[PausedKey]; set {
		value = strings.TrimSpace(value)
		paused, err := strconv.ParseBool(value)
		settings.Paused = paused || err != nil
		if end, timed := strings.CutPrefix(value, PausedUntil); timed {
			settings.PausedUntil = timeOrZero(end)
		}
	}
	return settings
}

func timeOrZero(value string) time.Time {
	at, _ := time.Parse(time.RFC3339, strings.TrimSpace(value))
	return at
}

// Pause is nil unless repairs are paused.
func (s Settings) Pause() *report.Pause {
	if !s.Paused {
		return nil
	}
	return &report.Pause{Reason: s.Reason, By: s.PausedBy, Since: s.PausedAt, Until: s.PausedUntil}
}

// Hold says why no repair may be made, or is empty.
func (s Settings) Hold() string {
	switch {
	case s.Error != "":
		return "cannot tell whether repairs are paused: " + s.Error
	case s.Paused:
		return "repairs are " + s.Pause().String() + "; run `unmoor resume`"
	}
	return ""
}
