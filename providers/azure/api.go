package azure

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	armpolicy "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm/policy"
	armruntime "github.com/Azure/azure-sdk-for-go/sdk/azcore/arm/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/cloud"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"golang.org/x/time/rate"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

const (
	vmAPIVersion   = "2025-04-01"
	diskAPIVersion = "2025-01-02"

	requestTimeout = 20 * time.Second
	maxReplyBytes  = 64 << 20
)

var (
	// once is the pipeline's default. To the SDK, zero retries means three, of a POST too.
	once       = policy.RetryOptions{MaxRetries: -1, TryTimeout: requestTimeout}
	threeTimes = policy.RetryOptions{MaxRetries: 2, TryTimeout: requestTimeout, RetryDelay: 250 * time.Millisecond, MaxRetryDelay: 10 * time.Second}
)

// api makes calls to Azure Resource Manager, and believes only replies that it wrote.
type api struct {
	endpoint *url.URL
	pipeline runtime.Pipeline
	// pages keeps lists to two fifths of the subscription's 300 a minute.
	pages *rate.Limiter
	// reads keeps within what an identity is allowed: 250 at once, and 25 a second.
	reads *rate.Limiter
	// ahead is how far Azure's clock was ahead of ours in its last reply.
	ahead atomic.Int64
}

// now is the time by Azure's clock.
func (a *api) now() time.Time { return time.Now().Add(time.Duration(a.ahead.Load())) }

func newAPI(config Config, onCall func()) (*api, error) {
	if config.Cloud.Services == nil {
		config.Cloud = cloud.AzurePublic
	}
	endpoint, err := url.Parse(config.Cloud.Services[cloud.ResourceManager].Endpoint)
	if err != nil || endpoint.Scheme != "https" || endpoint.Host == "" || endpoint.User != nil || endpoint.RawQuery != "" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("AZURE_RESOURCE_MANAGER_ENDPOINT (resourceManagerEndpoint) must be an https URL with no user, path or query")
	}
	pipeline, err := armruntime.NewPipeline("unmoor", "v1", explained{config.Credential}, runtime.PipelineOptions{}, &armpolicy.ClientOptions{
		ClientOptions: policy.ClientOptions{Cloud: config.Cloud, Retry: once, Transport: transport{cmp.Or(config.Transport, http.DefaultTransport), onCall}},
		// The SDK would otherwise answer one kind of refusal with a write of its own.
		DisableRPRegistration: true,
	})
	return &api{endpoint: endpoint, pipeline: pipeline, pages: rate.NewLimiter(2, 200), reads: rate.NewLimiter(20, 200)}, err
}

// transport is the pipeline's last stage. It follows no redirect, which could repeat a write.
type transport struct {
	base   http.RoundTripper
	onCall func()
}

// sending goes with a write's context. Getting a token takes time, so only the
// transport can tell whether the proof still lives, and whether the request went out.
type sending struct {
	notAfter time.Time
	sent     bool
}

type sendingKey struct{}

func (t transport) Do(request *http.Request) (*http.Response, error) {
	if err := request.Context().Err(); err != nil {
		return nil, err
	}
	if write, ok := request.Context().Value(sendingKey{}).(*sending); ok {
		if err := providers.BeforeExpiry(write.notAfter); err != nil {
			return nil, err
		}
		write.sent = true
	}
	t.onCall()
	response, err := t.base.RoundTrip(request)
	if err == nil {
		response.Body = http.MaxBytesReader(nil, response.Body, maxReplyBytes)
	}
	return response, err
}

// apiError is Azure's own error document.
type apiError struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	status  int
}

func (e *apiError) Error() string { return fmt.Sprintf("%.80s: %.600s", e.Code, e.Message) }

func (e *apiError) Is(target error) bool {
	return target == providers.ErrCredentials && rest.Denied(e.status)
}

func hasCode(err error, status int, codes ...string) bool {
	reply, ok := errors.AsType[*apiError](err)
	return ok && reply.status == status && slices.Contains(codes, reply.Code)
}

// missing is Azure's word that a resource, or the scale set that it was in, does not exist.
func missing(err error) bool {
	return hasCode(err, http.StatusNotFound, "ResourceNotFound", "NotFound", "ParentResourceNotFound")
}

// groupMissing is what the wrong cloud or tenant gives too, so it proves nothing.
func groupMissing(err error) bool {
	return hasCode(err, http.StatusNotFound, "ResourceGroupNotFound", "SubscriptionNotFound")
}

// foreignReply never quotes the body: a proxy's page may echo the request's headers.
func foreignReply(status int) error {
	return fmt.Errorf("status %d with a reply that is not Azure's: check the endpoint and any proxy", status)
}

// send returns only a reply of success. Whatever host a link names, the request
// and its token go to the endpoint.
func (a *api) send(ctx context.Context, method string, link url.URL, body []byte) (*http.Response, error) {
	link.Scheme, link.Host, link.User = a.endpoint.Scheme, a.endpoint.Host, nil
	request, err := runtime.NewRequest(ctx, method, link.String())
	if err != nil {
		return nil, err
	}
	request.Raw().Header.Set("Accept", "application/json")
	if body != nil {
		if err := request.SetBody(streaming.NopCloser(bytes.NewReader(body)), "application/json"); err != nil {
			return nil, err
		}
	}
	response, err := a.pipeline.Do(request)
	if err != nil || response.StatusCode/100 == 2 {
		return response, err
	}
	var document struct{ Error *apiError }
	if decode(response, &document) != nil || document.Error == nil || document.Error.Code == "" {
		return nil, foreignReply(response.StatusCode)
	}
	document.Error.status = response.StatusCode
	return nil, document.Error
}

func decode(response *http.Response, into any) error {
	body, err := runtime.Payload(response)
	if err == nil && json.Unmarshal(body, into) != nil {
		return foreignReply(response.StatusCode)
	}
	return err
}

func (a *api) get(ctx context.Context, link url.URL, tries policy.RetryOptions, into any) error {
	if err := a.reads.Wait(ctx); err != nil {
		return fmt.Errorf("wait for the limit on reads: %w", err)
	}
	response, err := a.send(policy.WithRetryOptions(ctx, tries), http.MethodGet, link, nil)
	if err != nil {
		return err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		a.ahead.Store(int64(time.Until(date)))
	}
	return decode(response, into)
}

func linkTo(path, version string, parameters url.Values) url.URL {
	query := url.Values{"api-version": {version}}
	maps.Copy(query, parameters)
	return url.URL{Path: path, RawQuery: query.Encode()}
}

// list reads every page. Azure pages by a token, so a deletion meanwhile hides nothing else.
func list[T any](ctx context.Context, a *api, link url.URL) ([]T, error) {
	all := []T{}
	for first := true; ; first = false {
		var page struct {
			Value    []T
			NextLink string
		}
		if err := a.pages.Wait(ctx); err != nil {
			return nil, fmt.Errorf("wait for the limit on lists: %w", err)
		}
		if err := a.get(ctx, link, threeTimes, &page); err != nil {
			if !first && missing(err) {
				// Only the first page's 404 means that there is nothing to list.
				return nil, errors.New("a later page of the list is not found")
			}
			return nil, err
		}
		next, err := url.Parse(page.NextLink)
		if page.Value == nil || err != nil {
			return nil, foreignReply(http.StatusOK)
		}
		if all = append(all, page.Value...); page.NextLink == "" {
			return all, nil
		}
		link = *next
	}
}
