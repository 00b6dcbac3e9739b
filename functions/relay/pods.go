package relay

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/unmoor/unmoor/events"
)

// usualMount is how long a pod may wait for its volumes before that is a signal.
const usualMount = 2 * time.Second

// waitingPods signals once for each wait. A disk that is lost while Kubernetes
// believes it attached shows in no other object.
type waitingPods struct {
	send   func(events.Signal)
	mu     sync.Mutex
	timers map[types.UID]*time.Timer
}

func (w *waitingPods) changed(old, now *corev1.Pod) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if old != nil && (now == nil || now.UID != old.UID) && w.timers[old.UID] != nil {
		w.timers[old.UID].Stop()
		delete(w.timers, old.UID)
	}
	if now != nil && w.timers[now.UID] == nil {
		w.timers[now.UID] = time.AfterFunc(usualMount, func() { w.send(events.Signal{Kind: events.PodWaiting, Node: now.Spec.NodeName}) })
	}
}

func (w *waitingPods) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, timer := range w.timers {
		timer.Stop()
	}
}
