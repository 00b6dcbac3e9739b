package bus_test

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/bus"
	"github.com/unmoor/unmoor/internal/bus/bustest"
	"github.com/unmoor/unmoor/internal/lab/process"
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

func startThreeServers(t *testing.T) (urls string, servers map[string]*process.Process) {
	group, err := process.NewGroup()
	must(t, err)
	t.Cleanup(group.Close)
	ports, err := process.FreePorts(6)
	must(t, err)
	self, err := os.Executable()
	must(t, err)

	servers = map[string]*process.Process{}
	var list []string
	for i, name := range []string{"n0", "n1", "n2"} {
		path := filepath.Join(group.Dir, name+".conf")
		must(t, os.WriteFile(path, fmt.Appendf(nil, `
			server_name: %s
			listen: "127.0.0.1:%d"
			jetstream { store_dir: %q }
			cluster { name: test, listen: "127.0.0.1:%d", routes: ["nats://127.0.0.1:%d", "nats://127.0.0.1:%d"] }
		`, name, ports[i], path+".data", ports[3+i], ports[3+(i+1)%3], ports[3+(i+2)%3]), 0o600))
		cmd := exec.Command(self)
		cmd.Env = []string{serverConfigVariable + "=" + path}
		servers[name], err = group.Start(cmd)
		must(t, err)
		list = append(list, fmt.Sprint("nats://127.0.0.1:", ports[i]))
	}
	return strings.Join(list, ","), servers
}

func TestNoSignalIsLostWhenTheLeaderOfThreeServersIsKilled(t *testing.T) {
	t.Parallel()
	urls, servers := startThreeServers(t)
	var js jetstream.JetStream
	bustest.WaitFor(t, "all three servers to take a stream", func() bool {
		if _, err := bus.Check(t.Context(), bus.Config{URL: urls, Cluster: "default"}); err != nil {
			return false
		}
		js, _ = jetstream.New(bustest.Connect(t, urls))
		_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "probe", Replicas: 3})
		return err == nil
	})
	b := open(t, urls, "default")
	r := consume(t, b)
	must(t, b.Publish(t.Context(), silent("in-repair")))
	r.expect("in-repair")

	stream, err := js.Stream(t.Context(), "unmoor-default-signals")
	must(t, err)
	if replicas := stream.CachedInfo().Config.Replicas; replicas != 3 {
		t.Fatalf("the stream has %d copies", replicas)
	}
	servers[stream.CachedInfo().Cluster.Leader].Kill()

	bustest.WaitFor(t, "a publish", func() bool { return b.Publish(t.Context(), silent("after")) == nil })
	r.expect("after").Ack()
	r.stop()
	for other := consume(t, b); ; {
		// An acknowledgement can be lost in an election, so "after" may come too.
		if signal, _ := events.DecodeSignal(other.next().Data()); signal.Node == "in-repair" {
			return
		}
	}
}
