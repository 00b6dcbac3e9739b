// Package notify tells a webhook when a finding needs a person, when it gets
// worse and when it is over, and of each repair.
package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/unmoor/unmoor/internal/app/news"
)

const (
	// patience is all the time that one message may take, retries included.
	patience = 5 * time.Second
	tries    = 3
)

// Config says where to send.
type Config struct {
	// URL is a secret: it is the credential of most chat tools.
	URL string
	// Authorization, if set, is the value of that header, and a secret too.
	Authorization string
	Prefix        string
	// DryRun remembers in this process only, since nothing may be written.
	DryRun bool
	Kube   kubernetes.Interface
	Log    *slog.Logger
}

// Notifier must be given one piece of news at a time.
type Notifier struct {
	config Config
	client *http.Client
	memory *memory
}

// New returns nil if there is no URL.
func New(config Config) (*Notifier, error) {
	if config.URL = strings.TrimSpace(config.URL); config.URL == "" {
		return nil, nil
	}
	if parsed, err := url.Parse(config.URL); err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
		return nil, errors.New("the webhook's URL (--webhook-url, UNMOOR_WEBHOOK_URL) must be https://HOST/PATH or http://HOST/PATH")
	}
	config.Authorization = strings.TrimSpace(config.Authorization)
	if strings.ContainsFunc(config.Authorization, unicode.IsControl) || strings.HasPrefix(strings.ToLower(config.Authorization), "authorization:") {
		return nil, errors.New("the webhook's authorization (--webhook-authorization, UNMOOR_WEBHOOK_AUTHORIZATION) must be the header's value alone, on one line, such as `Bearer TOKEN`")
	}
	// A redirect would turn the POST into a GET, and look like success.
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &Notifier{config: config, client: client, memory: newMemory(config)}, nil
}

// Tell sends what a person has yet to hear of the news, within five seconds. An
// error means that the message did not arrive, and that the news can be told again.
func (n *Notifier) Tell(ctx context.Context, latest news.News) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	told, recallErr := n.memory.recall(ctx)
	fresh, over, changes := compare(told, latest)
	// Sending first risks a repeat, where remembering first would risk silence.
	if len(fresh)+len(over) > 0 {
		if err := n.send(ctx, newMessage(n.config, fresh, over)); err != nil {
			return err
		}
	}
	if err := errors.Join(recallErr, n.memory.keep(ctx, changes)); err != nil {
		n.config.Log.Warn("a notification may be sent again", "error", err)
	}
	return nil
}

// Test sends a message that says it is one, and remembers nothing.
func (n *Notifier) Test(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	m := newMessage(n.config, nil, nil)
	m.Text, m.Test = m.Text+"\nThis is a test from `unmoor doctor`. Nothing has happened.", true
	return n.send(ctx, m)
}

func (n *Notifier) send(ctx context.Context, m message) error {
	body, err := json.Marshal(m)
	if err != nil {
		return err
	}
	// The last try's error says more than that time ran out.
	ended := wait.ExponentialBackoffWithContext(ctx, wait.Backoff{Duration: 500 * time.Millisecond, Factor: 2, Steps: tries}, func(ctx context.Context) (bool, error) {
		var again bool
		again, err = n.post(ctx, body)
		return !again, nil
	})
	return cmp.Or(err, ended)
}

func (n *Notifier) post(ctx context.Context, body []byte) (again bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, n.config.URL, bytes.NewReader(body))
	if err != nil {
		return false, errors.New("the webhook's URL cannot be used")
	}
	request.Header.Set("Content-Type", "application/json")
	if n.config.Authorization != "" {
		request.Header.Set("Authorization", n.config.Authorization)
	}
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
