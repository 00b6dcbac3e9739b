package relay

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/unmoor/unmoor/events"
	"github.com/unmoor/unmoor/internal/base/sleep"
	"github.com/unmoor/unmoor/internal/base/wellknown"
)

const (
	confirmTimeout = 20 * time.Second
	// confirmPause gathers the nodes of a mass failure into one read.
	confirmPause = 250 * time.Millisecond
	blindPause   = time.Second
)

// confirmSilences reads each overdue Lease from the API server before it calls
// the node silent. When the watch is broken every timer fires, and this keeps
// that from reaching the cloud.
func (h *heartbeats) confirmSilences(ctx context.Context) {
	var blindSince time.Time
	for {
		names := h.awaitOverdue(ctx)
		renewals, err := h.readRenewals(ctx, names)
		pause := confirmPause
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			if blindSince.IsZero() {
				blindSince = time.Now()
				h.Log.Warn("cannot read node Leases, so no node is called silent", "error", err)
			}
			pause = blindPause
		case !blindSince.IsZero():
			// The kubelets could not renew either. Give them time to.
			pause, blindSince = min(time.Since(blindSince), wellknown.MissedHeartbeat), time.Time{}
			h.Log.Info("node Leases can be read again")
		default:
			h.judge(names, renewals)
		}
		if sleep.For(ctx, pause) != nil {
			return
		}
	}
}

func (h *heartbeats) awaitOverdue(ctx context.Context) []string {
	for ctx.Err() == nil {
		h.mu.Lock()
		names := slices.Sorted(maps.Keys(h.overdue))
		h.mu.Unlock()
		if len(names) > 0 {
			return names
		}
		select {
		case <-h.hasOverdue:
		case <-ctx.Done():
		}
	}
	return nil
}

func (h *heartbeats) readRenewals(ctx context.Context, names []string) (map[string]time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	var options metav1.ListOptions
	if len(names) == 1 {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, names[0]).String()
	}
	leases, err := h.Kube.CoordinationV1().Leases(corev1.NamespaceNodeLease).List(ctx, options)
	if err != nil {
		return nil, err
	}
	renewals := make(map[string]time.Time, len(leases.Items))
	for i := range leases.Items {
		renewals[leases.Items[i].Name] = renewTime(&leases.Items[i])
	}
	return renewals, nil
}

func (h *heartbeats) judge(names []string, renewals map[string]time.Time) {
	for _, name := range names {
		h.edit(name, func(beat *heartbeat) {
			switch {
			case !h.overdue[name]: // It was renewed during the read.
			case !renewals[name].IsZero() && !renewals[name].Equal(beat.renewed):
				beat.renewed, beat.alive = renewals[name], true
				h.arm(beat)
			default:
				h.disarm(beat)
				beat.silent = true
				h.Send(events.Signal{Kind: events.NodeSilent, Node: name})
			}
		})
	}
}
