package kube

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// Clock tells the API server's time. Timestamps on the cluster are compared with it
// and never with our own clock, which may be wrong by any amount.
type Clock struct {
	api kubernetes.Interface

	mu sync.Mutex
	// At the local time anchor, the server's clock stood between earliest and latest.
	anchor, earliest, latest time.Time
}

// Sync asks the API server for the time. Its answer is cut to whole seconds, so
// each one narrows the bounds that the earlier ones gave.
func (c *Clock) Sync(ctx context.Context) error {
	asked := time.Now()
	date, err := serverTime(ctx, c.api)
	if err != nil {
		return explain("get", "the API server's time", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	earliest, latest := date, date.Add(time.Second+now.Sub(asked))
	if elapsed := now.Sub(c.anchor); !c.anchor.IsZero() {
		// Two clocks drift apart by less than a thousandth.
		from, to := c.earliest.Add(elapsed-elapsed/1000), c.latest.Add(elapsed+elapsed/1000)
		// Bounds that do not overlap mean that one of the clocks was set.
		if from.Before(latest) && to.After(earliest) {
			earliest = earliest.Add(max(0, from.Sub(earliest)))
			latest = latest.Add(min(0, to.Sub(latest)))
		}
	}
	c.anchor, c.earliest, c.latest = now, earliest, latest
	return nil
}

// At returns the earliest that the server's clock can have shown at a local time,
// so that no age is overstated, and how much later it may have been. Before the
// first Sync it returns the local time.
func (c *Clock) At(local time.Time) (server time.Time, uncertainty time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.anchor.IsZero() {
		return local, 0
	}
	return c.earliest.Add(local.Sub(c.anchor)), c.latest.Sub(c.earliest)
}

// Now is At for the present.
func (c *Clock) Now() time.Time {
	now, _ := c.At(time.Now())
	return now
}

// Latest is the latest that the server's clock can show now, for dating a record
// that must not look older than it is.
func (c *Clock) Latest() time.Time {
	now, uncertainty := c.At(time.Now())
	return now.Add(uncertainty)
}

// serverTime reads the Date header, which client-go does not pass on. Any reply
// carries one, even a refusal. A client that speaks no HTTP has to tell the time itself.
func serverTime(ctx context.Context, api kubernetes.Interface) (time.Time, error) {
	if teller, tells := api.(interface {
		ServerTime(context.Context) (time.Time, error)
	}); tells {
		return teller.ServerTime(ctx)
	}
	client, _ := api.CoreV1().RESTClient().(*rest.RESTClient)
	if client == nil {
		return time.Now(), nil // a fake in this process shares our clock
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, client.Get().AbsPath("/version").URL().String(), nil)
	if err != nil {
		return time.Time{}, err
	}
	reply, err := cmp.Or(client.Client, http.DefaultClient).Do(request)
	if err != nil {
		return time.Time{}, err
	}
	defer reply.Body.Close()
	date, err := http.ParseTime(reply.Header.Get("Date"))
	if err != nil {
		return time.Time{}, fmt.Errorf("its reply (%s) has no Date header: %w", reply.Status, err)
	}
	return date, nil
}
