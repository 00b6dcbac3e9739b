package natsbus_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/internal/app/natsbus/bustest"
	"github.com/unmoor/unmoor/test/lab/process"
)

func TestBadSettingsNameTheFixAndNoSecret(t *testing.T) {
	guarded := bustest.Start(t, func(o *server.Options) { o.Username, o.Password = "unmoor", "right" }).Addr().String()
	plain := bustest.Start(t, func(o *server.Options) { o.JetStream = false }).ClientURL()
	ports, err := process.FreePorts(1)
	must(t, err)
	closed := fmt.Sprint("127.0.0.1:", ports[0])
	missing := filepath.Join(t.TempDir(), "missing")
	for _, test := range []struct {
		config natsbus.Config
		advice string
	}{
		{natsbus.Config{Cluster: "c", URL: "nats://unmoor:s3cret@" + guarded}, "NATS_PASSWORD"},
		{natsbus.Config{Cluster: "c", URL: "nats://unmoor:s3cret@" + closed}, "check NATS_URL"},
		{natsbus.Config{Cluster: "c", URL: "nats://unmoor:s3cret%zz@" + closed}, "percent-encode"},
		{natsbus.Config{Cluster: "c", URL: "nats://" + closed + "/s3cret@" + closed}, "percent-encode"},
		{natsbus.Config{Cluster: "c", URL: plain}, "enable JetStream"},
		{natsbus.Config{Cluster: "c", URL: plain, CredsFile: missing}, "NATS_CREDS"},
		{natsbus.Config{Cluster: "c", URL: plain, CertFile: missing}, "NATS_KEY"},
		{natsbus.Config{Cluster: "eu.prod", URL: plain}, "--cluster-name"},
	} {
		_, err := natsbus.Check(t.Context(), test.config)
		if err == nil || !strings.Contains(err.Error(), test.advice) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%+v gave %v, want a word of %s", test.config, err, test.advice)
		}
	}
}

func TestCheckWritesNothing(t *testing.T) {
	s := bustest.Start(t)
	summary, err := natsbus.Check(t.Context(), natsbus.Config{URL: s.ClientURL(), Cluster: "default"})
	must(t, err)
	state, err := s.Jsz(nil)
	must(t, err)
	if state.Streams != 0 || !strings.Contains(summary, "when it starts") {
		t.Errorf("%q, and %d streams", summary, state.Streams)
	}
}
