package service

import (
	"context"
	"errors"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/functions/subscriber"
	"github.com/unmoor/unmoor/internal/app/natsbus"
	"github.com/unmoor/unmoor/shared"
)

// connect leaves s.bus nil if the process is to work without NATS.
func (s *service) connect(ctx context.Context) error {
	whole := s.Relay != nil && s.Engine != nil
	if s.Bus.URL == "" && whole {
		return nil
	}
	bus, err := natsbus.Open(s.Bus, s.Log)
	if err != nil {
		return err
	}
	if err = bus.EnsureStreams(ctx); err == nil {
		err = s.checkOwner(ctx, bus)
	}
	if err == nil {
		s.bus = bus
		return nil
	}
	bus.Close()
	// To exit would leave this cluster unprotected, and it needs NATS for nothing of its own.
	if whole && errors.Is(err, natsbus.ErrOtherCluster) {
		s.Log.Error("working without NATS", "error", err)
		return nil
	}
	return err
}

// checkOwner tells clusters apart by the UID of kube-system, which is as old as the cluster.
func (s *service) checkOwner(ctx context.Context, bus *natsbus.Bus) error {
	var client kubernetes.Interface
	if s.Engine != nil {
		client = s.Engine.Config.Kube
	} else {
		client = s.Relay.Kube
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	namespace, err := client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err == nil {
		err = bus.CheckOwner(ctx, string(namespace.UID), s.Engine == nil || !s.Engine.Config.DryRun)
	}
	if err != nil && !errors.Is(err, natsbus.ErrOtherCluster) {
		s.Log.Warn("cannot check that no other cluster has this --cluster-name in NATS", "error", err)
		return nil
	}
	return err
}

// subscribe feeds the scheduler from NATS until ctx ends. Once the scheduler has
// stopped, finish hands the open messages to another replica.
func (s *service) subscribe(ctx context.Context, scheduler *shared.Scheduler) (finish func()) {
	// A message that a dry run took would be lost to the subscribers that repair.
	if s.Engine.Config.DryRun {
		if err := s.bus.Observe(ctx, func(data []byte) {
			if signal, err := events.DecodeSignal(data); err == nil {
				scheduler.Submit(signal, nil)
			}
		}); err != nil {
			s.Log.Error("cannot receive from NATS", "error", err)
		}
		return func() {}
	}
	delivery := &subscriber.Subscriber{Submit: scheduler.Submit, OnDeadLetter: s.Metrics.DeadLetter, Log: s.Log}
	consumer := s.bus.NewConsumer()
	var receiving sync.WaitGroup
	receiving.Go(func() { consumer.Run(ctx, func(message *natsbus.Message) { delivery.Receive(ctx, message) }) })
	return func() {
		receiving.Wait()
		delivery.Wait()
		consumer.Close()
	}
}
