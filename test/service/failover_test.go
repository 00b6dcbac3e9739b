package service

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/test/lab"
	"github.com/unmoor/unmoor/test/lab/process"
)

const serverConfigVariable = "TEST_NATS_SERVER_CONFIG"

// The test binary doubles as nats-server, since only a process can be killed
// without handing over its leadership first.
func TestMain(m *testing.M) {
	path := os.Getenv(serverConfigVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	options, err := server.ProcessConfigFile(path)
	if err != nil {
		log.Fatal(err)
	}
	s, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	s.Start()
	s.WaitForShutdown()
}

func (w *world) startThreeServers() (urls string, servers map[string]*process.Process) {
	group := value(process.NewGroup())
	w.t.Cleanup(group.Close)
	ports, self := value(process.FreePorts(6)), value(os.Executable())

	servers = map[string]*process.Process{}
	var list []string
	for i, name := range []string{"n0", "n1", "n2"} {
		path := filepath.Join(group.Dir, name+".conf")
		w.Must(os.WriteFile(path, fmt.Appendf(nil, `
			server_name: %s
			listen: "127.0.0.1:%d"
			jetstream { store_dir: %q }
			cluster { name: test, listen: "127.0.0.1:%d", routes: ["nats://127.0.0.1:%d", "nats://127.0.0.1:%d"] }
		`, name, ports[i], path+".data", ports[3+i], ports[3+(i+1)%3], ports[3+(i+2)%3]), 0o600))
		cmd := exec.Command(self)
		cmd.Env = []string{serverConfigVariable + "=" + path}
		servers[name] = value(group.Start(cmd))
		list = append(list, fmt.Sprint("nats://127.0.0.1:", ports[i]))
	}
	return strings.Join(list, ","), servers
}

func TestRelayAndSubscriberOutliveTheLeaderOfThreeNATSServers(t *testing.T) {
	w := newWorld(t)
	urls, servers := w.startThreeServers()
	w.WaitFor("JetStream to elect a leader", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := natsbus.Check(ctx, natsbus.Config{URL: urls, Cluster: natsbus.DefaultCluster})
		return err == nil
	})
	nats := w.connect(urls)
	w.WaitFor("all three servers to take a stream", func() bool {
		_, err := nats.js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "probe", Replicas: 3})
		return err == nil
	})
	subscriber := w.start("subscribe", nats.env)
	w.start("relay", nats.env)
	subscriber.waitForMetric(lastGoodSweep)
	var stream *jetstream.StreamInfo
	w.WaitFor("the stream's leader", func() bool {
		stream = nats.signals()
		return stream != nil && stream.Cluster.Leader != ""
	})
	if stream.Config.Replicas != 3 {
		t.Fatalf("the stream has %d copies", stream.Config.Replicas)
	}

	// One signal is in mid-repair when the leader dies, and one is raised in the election.
	c := w.hetzner.AddNode("node-c")
	queue := w.hetzner.AddStatefulSet("queue", c)
	queue.WaitRunningOn(c)
	leader := servers[stream.Cluster.Leader]
	w.AfterWrite(func(write lab.Write) {
		if write.Resource == "pods" {
			leader.Kill()
		}
	})
	c.Destroy()
	c.Delete()
	w.WaitFor("the leader to be killed", leader.Exited)
	w.a.Destroy()
	w.a.Backdate(time.Minute)

	queue.WaitRunningOn(w.b)
	w.db.WaitRunningOn(w.b)
	nats.waitUntilAllIsAcknowledged()
}
