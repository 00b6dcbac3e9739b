package operator

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/scenarios"
)

func TestWebhook(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var chat string
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			t.Error(err)
		}
		mu.Lock()
		defer mu.Unlock()
		chat += message.Text + "\n"
	}))
	defer hook.Close()
	said := func(words string) int {
		mu.Lock()
		defer mu.Unlock()
		return strings.Count(chat, words)
	}

	c := lab.Start(t)
	hetzner := c.AddCloud(lab.Serve(hetznerfront.Start))
	scenarios.AddBystanders(hetzner)
	silent, first, second, third := scenarios.NewWorld(t, hetzner), scenarios.NewWorld(t, hetzner), scenarios.NewWorld(t, hetzner), scenarios.NewWorld(t, hetzner)
	for _, w := range []*scenarios.World{silent, first, second, third} {
		w.RunDB()
	}
	silent.A.CutOff()
	silent.A.Backdate(time.Minute)
	scenarios.NodeStays.Break(first)
	for range 2 {
		c.Run("sweep", "--webhook-url", hook.URL)
		first.WaitRecovered()
	}

	daemon := c.Launch(c.Command("run", "--listen=", "--leader-elect=false", "--sweep-interval=1s", "--webhook-url", hook.URL))
	scenarios.NodeStays.Break(second)
	second.WaitRecovered()
	c.WaitFor("the second repair to be told", func() bool { return said("Node "+second.A.Name+" is dead") > 0 })
	daemon.Kill()
	if said("Repaired DeadMachineHoldsVolume: Node "+first.A.Name) != 1 || said("MachineStillRunning: Node "+silent.A.Name) != 1 {
		t.Errorf("the first repair and the silent node must be told once each:\n%s", chat)
	}

	// This one takes the request and never answers.
	dead := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if !third.A.OutOfService() {
			t.Error("the webhook was called before the repair")
		}
		<-r.Context().Done()
	}))
	defer dead.Close()
	scenarios.NodeStays.Break(third)
	sweep := c.Run("sweep", "--webhook-url", dead.URL+"/s3cret")
	third.WaitRecovered()
	if log := sweep.Stderr(); sweep.ExitCode() != 0 || !strings.Contains(log, "a notification failed") || strings.Contains(log, "s3cret") {
		t.Errorf("exit code %d:\n%s", sweep.ExitCode(), log)
	}
}
