package process

import (
	"runtime"
	"testing"
)

func TestAPortIsGivenOutOnce(t *testing.T) {
	ports, err := FreePorts(3)
	if err != nil || len(ports) != 3 {
		t.Fatal(ports, err)
	}
	runtime.GC()
	for _, port := range ports {
		if reserve(port) {
			t.Errorf("port %d is given out again", port)
		}
	}
}
