package cost

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/unmoor/unmoor/internal/app/metrics"
	"github.com/unmoor/unmoor/internal/command/service"
	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/shared"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
)

const (
	nodeCount, volumesPerNode, silentCount = 100, 5, 5
	// budget is a quarter of what Hetzner allows a project in an hour.
	budget = 900
)

func TestRunTakesAQuarterOfHetznersRateLimit(t *testing.T) {
	model := cloud.New(1000)
	front, err := hetznerfront.Start(model)
	must(t, err)
	defer front.Close()
	// The fake clock stands still while any connection is open.
	http.DefaultTransport.(*http.Transport).DisableKeepAlives = true

	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t, model, front)
		log := slog.New(slog.DiscardHandler)
		looks := &looks{last: map[string]time.Time{}}
		engine := shared.Config{Kube: c, Providers: []providers.Provider{front.Provider()}}

		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		defer running.Wait()
		defer stop()
		running.Go(func() {
			if err := service.Run(ctx, service.Config{
				Relay:   &service.Relay{Kube: c, Election: c, SweepInterval: service.DefaultSweepInterval},
				Engine:  &service.Engine{Config: engine, OnUpdate: looks.note},
				Metrics: metrics.New(), Log: log,
			}); err != nil {
				t.Error(err)
			}
		})
		pass := func(duration time.Duration, silent int) (calls int) {
			before := len(model.Calls())
			c.beat(duration, silent)
			return len(model.Calls()) - before
		}

		sweep := pass(time.Minute, 0)
		if idle := pass(2*service.DefaultSweepInterval, 0); sweep == 0 || idle != 2*sweep {
			t.Errorf("a sweep costs %d calls, and two idle intervals %d", sweep, idle)
		}
		// Nodes that fall silent apart cost the most, each with its first quick looks.
		calls := 0
		for silent := 1; silent <= silentCount; silent++ {
			calls += pass(130*time.Second, silent)
		}
		calls += pass(time.Hour-silentCount*130*time.Second, silentCount)
		if t.Logf("%d calls in the hour; a sweep takes %d", calls, sweep); calls > budget {
			t.Errorf("want at most %d", budget)
		}

		looks.mu.Lock()
		defer looks.mu.Unlock()
		for i := range silentCount {
			if since := time.Since(looks.last[nodeName(i)]); since > 64*time.Second {
				t.Errorf("%s was last found to be still running %s ago", nodeName(i), since)
			}
		}
	})
}

// looks notes when each node was last found to be running, so that the budget is not met by looking away.
type looks struct {
	mu   sync.Mutex
	last map[string]time.Time
}

func (l *looks) note(update shared.Update) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, finding := range update.Report.Findings {
		if finding.Code == report.MachineStillRunning {
			l.last[finding.Objects[0].Name] = time.Now()
		}
	}
}

// nodeName puts the first nodes, which fall silent, on different pages of the cloud's list.
func nodeName(i int) string { return fmt.Sprint("node-", i*21%nodeCount) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
