package bus

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// startEmbedded runs a server that only this process can reach.
func startEmbedded() (embedded *server.Server, stop func(), err error) {
	dir, err := storeDir()
	if err != nil {
		return nil, nil, err
	}
	embedded, err = server.NewServer(&server.Options{
		DontListen:         true,
		NoSigs:             true,
		NoLog:              true,
		JetStream:          true,
		JetStreamMaxMemory: 4 * maxStreamBytes,
		StoreDir:           dir,
	})
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("set up the embedded NATS server: %w", err), os.RemoveAll(dir))
	}
	stop = func() {
		embedded.Shutdown()
		embedded.WaitForShutdown()
		_ = os.RemoveAll(dir) // It holds no data.
	}
	embedded.Start()
	if !embedded.ReadyForConnections(30 * time.Second) {
		stop()
		return nil, nil, errors.New("the embedded NATS server did not start")
	}
	return embedded, stop, nil
}

// storeDir makes the folder that JetStream insists on even for streams in
// memory. A container with a read-only root can still write to /dev/shm.
func storeDir() (string, error) {
	dir, err := os.MkdirTemp("", "unmoor-nats-")
	if err == nil {
		return dir, nil
	}
	if dir, shmErr := os.MkdirTemp("/dev/shm", "unmoor-nats-"); shmErr == nil {
		return dir, nil
	}
	return "", fmt.Errorf("the embedded NATS server needs a writable folder; set TMPDIR: %w", err)
}
