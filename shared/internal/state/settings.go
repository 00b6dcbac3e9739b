package state

import (
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Keys of the settings ConfigMap.
const (
	PausedKey      = "paused"
	ReasonKey      = "reason"
	BrakeLiftedKey = "brakeLiftedUntil"
)

// Settings is what a person has told every function, through one ConfigMap.
type Settings struct {
	// UID is empty when there is no ConfigMap.
	UID              types.UID `json:"uid,omitempty"`
	Paused           bool      `json:"paused,omitempty"`
	Reason           string    `json:"reason,omitempty"`
	BrakeLiftedUntil time.Time `json:"brakeLiftedUntil,omitzero"`
	// Error says why the ConfigMap could not be read.
	Error string `json:"error,omitempty"`
}

// SettingsFrom reads the ConfigMap. A value that makes no sense stops repairs.
func SettingsFrom(configMap *corev1.ConfigMap) Settings {
	settings := Settings{UID: configMap.UID, Reason: configMap.Data[ReasonKey]}
	if value, set := configMap.Data[PausedKey]; set {
		paused, err := strconv.ParseBool(strings.TrimSpace(value))
		settings.Paused = paused || err != nil
	}
	if until, err := time.Parse(time.RFC3339, strings.TrimSpace(configMap.Data[BrakeLiftedKey])); err == nil {
		settings.BrakeLiftedUntil = until
	}
	return settings
}

// Hold says why no repair may be made, or is empty.
func (s Settings) Hold() string {
	switch {
	case s.Error != "":
		return "cannot tell whether repairs are paused: " + s.Error
	case s.Paused && s.Reason != "":
		return "repairs are paused (" + s.Reason + "); run `unmoor resume`"
	case s.Paused:
		return "repairs are paused; run `unmoor resume`"
	}
	return ""
}
