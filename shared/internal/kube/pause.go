package kube

import (
	"context"
	"encoding/json"
	"errors"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/internal/base/wellknown"
	"github.com/unmoor/unmoor/shared/internal/state"
)

// Settings reads the ConfigMap, and ends a pause whose time is up. With an error, the result holds repairs too.
func (c Client) Settings(ctx context.Context) (state.Settings, error) {
	configMap, err := c.ConfigMaps().Get(ctx, wellknown.SettingsName)
	switch {
	case err != nil:
		return state.Settings{Error: err.Error()}, err
	case configMap == nil:
		return state.Settings{}, nil
	}
	settings := state.SettingsFrom(configMap)
	if settings.PausedUntil.IsZero() {
		return settings, nil
	}
	// A clock that has been set before is good enough, and saves each write a request.
	if !c.Clock.synced() {
		if err := c.Clock.Sync(ctx); err != nil {
			return state.Settings{Error: err.Error()}, err
		}
	}
	settings.Paused = c.Clock.Now().Before(settings.PausedUntil)
	return settings, nil
}

func (c *Clock) synced() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.anchor.IsZero()
}

// SetSettings sets those keys of the ConfigMap, which it creates if need be.
func (c Client) SetSettings(ctx context.Context, data map[string]string) error {
	update := func() error {
		_, err := c.ConfigMaps().Update(ctx, wellknown.SettingsName, "", func(*corev1.ConfigMap) (Fields, error) {
			return Fields{"data": data}, nil
		})
		return err
	}
	if err := update(); !errors.Is(err, ErrGone) {
		return err
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: wellknown.SettingsName}, Data: data}
	_, err := c.ConfigMaps().Create(ctx, configMap)
	switch {
	case apierrors.IsAlreadyExists(err):
		return update()
	case apierrors.IsForbidden(err):
		// The chart's role may create only this name, and RBAC learns a new object's name only from an apply.
		configMap.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}
		body, _ := json.Marshal(configMap) // Strings always encode.
		options := metav1.PatchOptions{FieldManager: "unmoor", Force: new(true)}
		_, err = c.API.CoreV1().ConfigMaps(wellknown.Namespace).Patch(ctx, configMap.Name, types.ApplyPatchType, body, options)
		return explain("create and patch", "the ConfigMap "+wellknown.Namespace+"/"+configMap.Name, err)
	}
	return err
}
