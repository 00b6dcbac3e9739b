package gate

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/unmoor/unmoor/shared/internal/batch"
	"github.com/unmoor/unmoor/shared/internal/kube"
	"github.com/unmoor/unmoor/shared/internal/safety"
)

type kubelet struct {
	node  *corev1.Node
	lease *coordinationv1.Lease
}

func readKubelet(ctx context.Context, client kube.Client, name string) (seen kubelet, err error) {
	var reads errgroup.Group
	reads.Go(func() (err error) {
		seen.node, err = client.Nodes().Get(ctx, name)
		return err
	})
	reads.Go(func() (err error) {
		seen.lease, err = client.NodeLeases().Get(ctx, name)
		return err
	})
	err = reads.Wait()
	return seen, err
}

// kubeletReader is a session's reads of one node. The session's lock guards the rest.
type kubeletReader struct {
	reads batch.Group[struct{}, kubelet]
	// lastRead is when the latest read that found the kubelet silent began.
	lastRead time.Time
	// gap means that two such reads were more than safety.NodePollGap apart.
	gap bool
	// tainted means that the repair has set the out-of-service taint, or found it set.
	tainted bool
}

// StillSilent reads the Node and its Lease, and refuses at any sign of life. Other
// steps may hold the Node that it returns, so that must not be changed.
func (s *Session) StillSilent(ctx context.Context, silence safety.Silence) (*corev1.Node, error) {
	if silence.Node == "" {
		return nil, nil
	}
	reader, asked := s.readerOf(silence), time.Now()
	seen, err := reader.reads.Do(ctx, struct{}{})
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	silence.OutOfService = silence.OutOfService || reader.tainted
	if err := silence.CheckKubelet(seen.node, seen.lease); err != nil {
		return nil, err
	}
	reader.gap = reader.gap || time.Since(reader.lastRead) > safety.NodePollGap
	if asked.After(reader.lastRead) {
		reader.lastRead = asked
	}
	return seen.node, nil
}

// NeedTaint makes the session's later steps need the node's out-of-service taint to be still there.
func (s *Session) NeedTaint(silence safety.Silence) {
	reader := s.readerOf(silence)
	s.mu.Lock()
	defer s.mu.Unlock()
	reader.tainted = true
}

// nameWatched refuses if a deleted Node's name has gone unread for so long that a new
// machine may have had it. A Node that stays would show that machine in its Lease.
func (s *Session) nameWatched(silence safety.Silence) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if silence.Node != "" && silence.NodeUID == "" && s.kubelets[silence.Node].gap {
		return safety.Replan.Because("another machine may have been node %s since it was last read", silence.Node)
	}
	return nil
}

func (s *Session) readerOf(silence safety.Silence) *kubeletReader {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := silence.Node
	if s.kubelets[name] == nil {
		s.kubelets[name] = &kubeletReader{lastRead: silence.ReadAt}
		s.kubelets[name].reads.Read = func(ctx context.Context, _ struct{}) (kubelet, error) { return readKubelet(ctx, s.kube, name) }
	}
	return s.kubelets[name]
}
