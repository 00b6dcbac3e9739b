package vsphere

import (
	"testing"
	"time"
)

func TestRejectedLoginsGoOnButStayUnderTheLockout(t *testing.T) {
	var (
		rejected rejections
		tries    []time.Duration
	)
	wrong, start := &endpoint{username: "user", password: "wrong"}, time.Now()
	for at := time.Duration(0); at < 10*time.Minute; at += time.Second {
		if !rejected.bar(wrong, start.Add(at)) {
			rejected.note(wrong, errRejected, start.Add(at))
			tries = append(tries, at)
		}
	}
	if len(tries) < 5 {
		t.Fatalf("only the logins at %v were tried", tries)
	}
	for i := range tries[4:] {
		if tries[i+4]-tries[i] <= 3*time.Minute {
			t.Errorf("five logins failed within three minutes: %v", tries)
		}
	}
}
