// Package notify tells a webhook of each repair, and once of each finding that
// needs a person.
package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/sleep"
	"github.com/unmoor/unmoor/shared/report"
)

const (
	// patience is all the time that one report may take, retries included.
	patience = 5 * time.Second
	tries    = 3
)

// Config says where to send.
type Config struct {
	// URL is a secret: it is the credential of most chat tools.
	URL    string
	Prefix string
	// DryRun remembers in this process only, since nothing may be written.
	DryRun bool
	Kube   kubernetes.Interface
	Log    *slog.Logger
}

// Notifier is safe for concurrent use. A nil one does nothing.
type Notifier struct {
	config  Config
	client  *http.Client
	turn    *semaphore.Weighted
	memory  *memory
	pending sync.WaitGroup
}

// New returns nil if there is no URL.
func New(config Config) (*Notifier, error) {
	if config.URL = strings.TrimSpace(config.URL); config.URL == "" {
		return nil, nil
	}
	if parsed, err := url.Parse(config.URL); err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("the webhook's URL (--webhook-url, UNMOOR_WEBHOOK_URL) must be https://HOST/PATH or http://HOST/PATH")
	}
	// A redirect would turn the POST into a GET, and look like success.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Notifier{config: config, client: client, turn: semaphore.NewWeighted(1), memory: newMemory(config)}, nil
}

// Tell sends what is news in a finished report, within five seconds. Only a
// report on the whole cluster shows that an earlier finding has gone.
func (n *Notifier) Tell(ctx context.Context, result report.Report, wholeCluster bool) {
	if n == nil || !wholeCluster && !slices.ContainsFunc(result.Findings, matters) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := n.turn.Acquire(ctx, 1)
	if err == nil {
		defer n.turn.Release(1)
		err = n.tell(ctx, result, wholeCluster)
	}
	if err != nil {
		n.config.Log.Warn("a notification failed", "error", err)
	}
}

// TellLater is Tell in the background.
func (n *Notifier) TellLater(result report.Report, wholeCluster bool) {
	if n != nil {
		n.pending.Go(func() { n.Tell(context.Background(), result, wholeCluster) })
	}
}

// Wait returns when every TellLater has ended.
func (n *Notifier) Wait() {
	if n != nil {
		n.pending.Wait()
	}
}

func matters(finding report.Finding) bool { return finding.Severity != report.Info }

// repaired does not count the note, which a repair that stalls makes each time.
func repaired(finding report.Finding) bool {
	return !finding.Has(report.Failed) &&
		slices.ContainsFunc(finding.Actions, func(a report.Action) bool { return a.Result == report.Done && a.Type != report.NoteHolder })
}

func (n *Notifier) tell(ctx context.Context, result report.Report, wholeCluster bool) error {
	told, recallErr := n.memory.recall(ctx)
	var news []report.Finding
	open := map[string]bool{}
	for _, finding := range result.Findings {
		// What a cloud hides has not gone away.
		wholeCluster = wholeCluster && finding.Code != report.CloudUnavailable
		if !matters(finding) {
			continue
		}
		if !repaired(finding) {
			open[key(finding)] = true
		}
		if repaired(finding) || !told[key(finding)] {
			news = append(news, finding)
		}
	}
	// Sending first risks a repeat, where remembering first would risk silence.
	if len(news) > 0 {
		if err := n.send(ctx, newMessage(n.config, news)); err != nil {
			return err
		}
	}
	return errors.Join(recallErr, n.memory.keep(ctx, open, wholeCluster))
}

func (n *Notifier) send(ctx context.Context, m message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		again, err := n.post(ctx, body)
		if !again || try == tries {
			return err
		}
		if sleep.For(ctx, time.Duration(try)*500*time.Millisecond) != nil {
			return err
		}
	}
}

func (n *Notifier) post(ctx context.Context, body []byte) (again bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.config.URL, bytes.NewReader(body))
	if err != nil {
		return false, errors.New("the webhook's URL cannot be used")
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := n.client.Do(request)
	if err != nil {
		// The outer error quotes the URL.
		return true, fmt.Errorf("the webhook cannot be reached: %w", errors.Unwrap(err))
	}
	defer response.Body.Close()
	if code := response.StatusCode; code >= http.StatusMultipleChoices {
		return code == http.StatusTooManyRequests || code >= http.StatusInternalServerError, fmt.Errorf("the webhook answers with status %d", code)
	}
	return false, nil
}
