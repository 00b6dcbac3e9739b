package operator

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/unmoor/unmoor/internal/app/history"
	"github.com/unmoor/unmoor/internal/app/news"
	"github.com/unmoor/unmoor/shared/report"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/fronts/hetznerfront"
	"github.com/unmoor/unmoor/test/lab/tools"
	"github.com/unmoor/unmoor/test/scenarios"
)

// night is a cluster, and the chat of the person who is on call for it.
type night struct {
	*lab.Cluster
	t *testing.T

	mu   sync.Mutex
	chat string
}

func (n *night) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	var message struct{ Text string }
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
		n.t.Error(err)
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.chat += message.Text + "\n"
}

func (n *night) heard() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.chat
}

func (n *night) hears(words string) {
	n.t.Helper()
	n.WaitFor("a message with "+words, func() bool { return strings.Contains(n.heard(), words) })
}

// shows waits until the command prints all of the phrases, however it wraps them.
func (n *night) shows(command string, phrases ...string) {
	n.t.Helper()
	var out string
	defer func() { n.t.Logf("$ %s\n%s", command, out) }()
	n.WaitFor(fmt.Sprintf("%s to show %q", command, phrases), func() bool {
		if args := strings.Fields(command); args[0] == "unmoor" {
			out = n.Run(args[1:]...).Stdout()
		} else {
			program, err := tools.Path(args[0])
			n.Must(err)
			cmd := exec.CommandContext(n.Context(), program, args[1:]...)
			cmd.Env = append(n.Env(), "HOME="+n.t.TempDir())
			printed, _ := cmd.CombinedOutput()
			out = string(printed)
		}
		for _, phrase := range phrases {
			if !strings.Contains(strings.Join(strings.Fields(out), " "), phrase) {
				return false
			}
		}
		return true
	})
}

func TestANightOnCall(t *testing.T) {
	t.Parallel()
	n := &night{Cluster: lab.Start(t), t: t}
	hook := httptest.NewServer(n)
	defer hook.Close()
	defer func() { t.Log(n.heard()) }()
	hetzner := n.AddCloud(lab.Serve(hetznerfront.Start))
	scenarios.AddBystanders(hetzner)
	hung, deleted, returns := scenarios.NewWorld(t, hetzner), scenarios.NewWorld(t, hetzner), scenarios.NewWorld(t, hetzner)
	for _, w := range []*scenarios.World{hung, deleted, returns} {
		w.RunDB()
		w.A.CutOff()
		w.A.Backdate(2 * time.Minute)
	}
	n.shows("unmoor status", "NOT PROTECTED")

	// No sweep follows the first, so all that is told comes from passes over single nodes.
	daemon := n.Launch(n.Command("run", "--listen=", "--sweep-interval=1h", "--webhook-url", hook.URL))
	n.hears("CRITICAL MachineStillRunning: Node " + returns.A.Name + " is silent")
	n.hears("CRITICAL MachineStillRunning: Node " + deleted.A.Name + " is silent")
	n.shows("unmoor status", "Protected.", "Open incidents 3", "more stopped nodes", "Fencing off")
	n.shows("kubectl describe pvc -A", "Warning MachineStillRunning")

	deleted.A.Delete()
	returns.A.Reconnect()
	n.shows("unmoor pause --for 1h --by ada --reason drill", "paused by ada until")
	n.shows("unmoor diagnose", "paused by ada", "(drill)")
	hung.A.Stop()
	n.hears("Node " + deleted.A.Name + " is deleted")
	n.hears("Over: MachineStillRunning is no longer found. It was: Node " + returns.A.Name)

	n.hears("Not repaired: repairs are paused by ada")

	// This pause replaces the first, and ends by itself.
	n.shows("unmoor pause --for 1s", "Until now they were paused by ada")
	n.hears("Repaired DeadMachineHoldsVolume: Node " + hung.A.Name + ": its pod is back.")
	n.shows("kubectl describe pod -A", "Normal Repaired", "runs on ")
	n.shows("unmoor history node/"+hung.A.Name, "last heartbeat", "MachineStillRunning", "proof", "TaintNode", "DeletePod", "runs on ", "DOWN FOR")
	daemon.Kill()
	n.shows("unmoor history", "its pod is back after", "no longer found", "open: needs a person")
	if count := strings.Count(n.heard(), "Over:"); count != 1 {
		t.Errorf("%d all-clears, for one node that returned", count)
	}

	n.manyWriters(20)
	n.Run("cleanup")
	n.shows("unmoor history", "No incident")
}

// manyWriters has functions record at one moment, which only a real API server can refuse.
func (n *night) manyWriters(count int) {
	before, err := history.Read(n.Context(), n.Client)
	n.Must(err)
	var writers sync.WaitGroup
	for each := range count {
		writers.Go(func() {
			f := report.Finding{Code: report.MachineStillRunning, Severity: report.Critical, Objects: []report.Object{{Kind: "Node", Name: fmt.Sprint(each)}}}
			if err := history.Record(n.Context(), n.Client, news.News{Findings: []report.Finding{f}}, time.Now()); err != nil {
				n.t.Error(err)
			}
		})
	}
	writers.Wait()
	if after, err := history.Read(n.Context(), n.Client); err != nil || len(after) != len(before)+count {
		n.t.Errorf("%d writers added %d incidents: %v", count, len(after)-len(before), err)
	}
}
