package cloud

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/unmoor/unmoor/internal/base/sleep"
)

// Failure is a way in which an API call goes wrong. A front renders it as its
// vendor, or a proxy before that vendor, would.
type Failure string

// The failures.
const (
	NoFailure    Failure = ""
	Unauthorized Failure = "401"
	Forbidden    Failure = "403"
	// RateLimited comes with a Retry-After of one second.
	RateLimited Failure = "429"
	ServerError Failure = "5xx"
	// Hang never answers. Admit returns it once the caller has given up.
	Hang Failure = "hang"
	// EmptyBody is status 200 with no body.
	EmptyBody Failure = "empty"
	// HTMLPage is a proxy's page with status 404.
	HTMLPage Failure = "html"
	// LostReply carries out the call, and answers with a gateway's 504.
	LostReply Failure = "lost-reply"
)

// Fault makes API calls fail. The zero value is a healthy API.
type Fault struct {
	Failure Failure
	// Times is how many calls fail; zero is all of them.
	Times      int
	WritesOnly bool
}

// Call is one request to a front.
type Call struct {
	Name    string
	Write   bool
	At      time.Time
	Failure Failure
}

type apiState struct {
	fault        Fault
	latency      time.Duration
	delays       map[string]time.Duration
	limiter      *rate.Limiter
	wrongAccount bool
	calls        []Call
}

// SetFault replaces the API's fault.
func (m *Model) SetFault(fault Fault) {
	defer m.lock()()
	m.api.fault = fault
}

// SetLatency delays every call.
func (m *Model) SetLatency(latency time.Duration) {
	defer m.lock()()
	m.api.latency = latency
}

// SetDelays makes the calls of these names later still, so that calls which were
// sent together see the cloud at different times.
func (m *Model) SetDelays(delays map[string]time.Duration) {
	defer m.lock()()
	m.api.delays = maps.Clone(delays)
}

// Allowance is how many calls the rate limit holds now, and at most. Without a
// limit both are zero.
func (m *Model) Allowance() (left, limit int) {
	defer m.lock()()
	if m.api.limiter == nil {
		return 0, 0
	}
	return int(m.api.limiter.Tokens()), m.api.limiter.Burst()
}

// SetRateLimit gives the API a token bucket.
func (m *Model) SetRateLimit(perSecond float64, burst int) {
	defer m.lock()()
	m.api.limiter = rate.NewLimiter(rate.Limit(perSecond), burst)
}

// SetWrongAccount makes the callers' credentials those of an empty account.
func (m *Model) SetWrongAccount(wrong bool) {
	defer m.lock()()
	m.api.wrongAccount = wrong
}

// WrongAccount tells a front to answer as if the account held nothing.
func (m *Model) WrongAccount() bool {
	defer m.lock()()
	return m.api.wrongAccount
}

// Calls returns every call so far.
func (m *Model) Calls() []Call {
	defer m.lock()()
	return slices.Clone(m.api.calls)
}

// Admit is the first thing that a front does with a request: it counts the
// call, lets the latency pass, and says how the call must fail.
func (m *Model) Admit(ctx context.Context, name string, write bool) Failure {
	failure, latency := m.record(name, write)
	if failure == Hang {
		<-ctx.Done()
		return Hang
	}
	if latency > 0 {
		_ = sleep.For(ctx, latency)
	}
	return failure
}

func (m *Model) record(name string, write bool) (Failure, time.Duration) {
	defer m.lock()()
	failure := NoFailure
	switch fault := &m.api.fault; {
	case fault.Failure != NoFailure && (write || !fault.WritesOnly):
		failure = fault.Failure
		if fault.Times--; fault.Times == 0 {
			*fault = Fault{}
		}
	case m.api.limiter != nil && !m.api.limiter.Allow():
		failure = RateLimited
	}
	m.api.calls = append(m.api.calls, Call{Name: name, Write: write, At: time.Now(), Failure: failure})
	return failure, m.api.latency + m.api.delays[name]
}
