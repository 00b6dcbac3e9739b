package process

import (
	"errors"
	"math/rand/v2"
	"net"
	"sync"
)

// These lie below the ports that Linux and macOS hand out by themselves. Any connection
// could take one of those while its server is starting, or is stopped for a test.
const (
	firstPort = 20000
	portCount = 10000
)

// reservations stay open until the process ends. Each is the UDP port of the same
// number, which keeps other tests, in any process, from choosing that TCP port.
var reservations struct {
	sync.Mutex
	held []*net.UDPConn
}

// FreePorts returns n loopback ports on which nothing listens, and that no other caller gets.
func FreePorts(n int) ([]int, error) {
	var ports []int
	for _, offset := range rand.Perm(portCount) {
		if len(ports) == n {
			return ports, nil
		}
		if port := firstPort + offset; reserve(port) {
			ports = append(ports, port)
		}
	}
	return nil, errors.New("too few loopback ports are free")
}

func reserve(port int) bool {
	loopback := net.IPv4(127, 0, 0, 1)
	reservation, err := net.ListenUDP("udp", &net.UDPAddr{IP: loopback, Port: port})
	if err != nil {
		return false
	}
	reservations.Lock()
	defer reservations.Unlock()
	reservations.held = append(reservations.held, reservation)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: loopback, Port: port})
	return err == nil && listener.Close() == nil
}
