//go:build linux

package main

import (
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"

	"github.com/unmoor/unmoor/test/lab"
)

// audit is what must hold at the end of every scenario, beside the lab's own audit.
func (s *stage) audit() {
	replaced := 0
	if s.db != nil {
		replaced = s.db.replaced
		s.awaitCommit(s.dbHome(), time.Now())
		s.auditPods(s.db.Name, 1, replaced)
		s.auditCommits()
	}
	if s.untouched {
		s.auditNoWrites()
	}
	if s.node != nil && s.node.crowded {
		s.auditPods(s.node.others(), otherPods, replaced)
	}
}

func (s *stage) dbHome() *node {
	if s.db.replaced > 0 {
		return s.shared.spare
	}
	return s.node
}

func (s *stage) auditCommits() {
	lost, all, err := s.db.lost(s.Context())
	s.Must(err)
	if lost > 0 {
		s.Errorf("%d of %d acknowledged commits are lost", lost, all)
		return
	}
	moves := len(slices.CompactFunc(slices.Clone(s.db.acknowledged()), func(a, b commit) bool { return a.on == b.on })) - 1
	if moves != s.db.replaced {
		s.Errorf("commits changed from one node to the other %d times, want %d", moves, s.db.replaced)
		return
	}
	s.say("all %d acknowledged commits are there", all)
}

// auditPods checks that each of a workload's pods was replaced just that often.
func (s *stage) auditPods(app string, replicas, replaced int) {
	created, deleted := s.shared.pods.count(app)
	if created != replicas*(1+replaced) || deleted != replicas*replaced {
		s.Errorf("%s: %d pods were created and %d deleted, want %d and %d", app, created, deleted, replicas*(1+replaced), replicas*replaced)
	}
}

func (s *stage) auditNoWrites() {
	attachment := s.db.volume.AttachmentName(s.node.Node)
	for _, write := range s.Writes() {
		if write.Resource != "events" && (strings.Contains(write.Name, s.name+"-") || write.Name == attachment) {
			s.Errorf("unmoor must leave this node alone, but sent %s", write)
		}
	}
}

// podHistory remembers every pod that has existed, by its "app" label, and
// whether it was told to go.
type podHistory struct {
	mu      sync.Mutex
	deleted map[string]map[types.UID]bool
}

func recordPods(l *lab.Cluster) *podHistory {
	h := &podHistory{deleted: map[string]map[types.UID]bool{}}
	_, err := l.Informers.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(pod any) { h.note(pod, false) },
		UpdateFunc: func(_, pod any) { h.note(pod, false) },
		DeleteFunc: func(pod any) { h.note(pod, true) },
	})
	l.Must(err)
	return h
}

func (h *podHistory) note(object any, gone bool) {
	if missed, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	pod := object.(*corev1.Pod)
	app := pod.Labels["app"]
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.deleted[app] == nil {
		h.deleted[app] = map[types.UID]bool{}
	}
	h.deleted[app][pod.UID] = gone || pod.DeletionTimestamp != nil
}

func (h *podHistory) count(app string) (created, deleted int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, gone := range h.deleted[app] {
		if gone {
			deleted++
		}
	}
	return len(h.deleted[app]), deleted
}
