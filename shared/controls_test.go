package shared_test

import (
	"context"
	"errors"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	kubetesting "k8s.io/client-go/testing"

	"github.com/unmoor/unmoor/shared"
)

// datedServer is an API server whose clock is not ours.
type datedServer struct {
	*fake.Clientset
	now time.Time
}

func (s *datedServer) ServerTime(context.Context) (time.Time, error) { return s.now, nil }

func (s *datedServer) paused(t *testing.T) bool {
	t.Helper()
	controls, err := shared.New(shared.Config{Kube: s}).Controls(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return controls.Pause != nil
}

func TestAPauseEndsByTheAPIServersClock(t *testing.T) {
	for _, skew := range []time.Duration{-48 * time.Hour, 48 * time.Hour} {
		server := &datedServer{fake.NewSimpleClientset(), time.Now().Add(skew).Truncate(time.Second)}
		if _, err := shared.New(shared.Config{Kube: server}).PauseFor(t.Context(), time.Hour, "ada", "upgrade"); err != nil {
			t.Fatal(err)
		}
		if server.now = server.now.Add(59 * time.Minute); !server.paused(t) {
			t.Errorf("with a skew of %s it ends early", skew)
		}
		if server.now = server.now.Add(2 * time.Minute); server.paused(t) {
			t.Errorf("with a skew of %s it does not end", skew)
		}
	}
}

func TestAPauseWithNoReadableEndHolds(t *testing.T) {
	for value, want := range map[string]bool{"true": true, " yes\n": true, "until tomorrow": true, "2001-01-01T00:00:00Z": true, "false": false} {
		stored := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "unmoor"}, Data: map[string]string{"paused": value}}
		if got := (&datedServer{fake.NewSimpleClientset(stored), time.Now()}).paused(t); got != want {
			t.Errorf("paused: %q gives %v", value, got)
		}
	}
}

func TestARefusedPauseIsAnError(t *testing.T) {
	kube := fake.NewSimpleClientset()
	kube.PrependReactor("create", "configmaps", func(kubetesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("refused") })
	if err := shared.New(shared.Config{Kube: kube}).Pause(t.Context(), ""); err == nil {
		t.Error("no error")
	}
}
