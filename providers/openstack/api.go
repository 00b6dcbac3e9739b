package openstack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

const (
	// computeVersion (Queens) shows a member the events of a deleted server's actions, and
	// when each action ended. From 2.69, a server in a cell that is down may give 404.
	computeVersion = "2.58"
	// volumeVersion (Ocata) lists the attachments that are not finished.
	volumeVersion = "3.27"

	// pageSize keeps a page within a request's time: Nova needs seconds for its default of 1000.
	pageSize = 200
)

var errForeign = errors.New("the reply is not what was asked for: check the endpoint and any proxy")

// apiError is an error document of Keystone, Nova or Cinder.
type apiError struct {
	status        int
	kind, message string
}

func (e *apiError) Error() string { return fmt.Sprintf("%s (status %d)", e.message, e.status) }

func (e *apiError) Is(target error) bool {
	return target == providers.ErrCredentials && rest.Denied(e.status)
}

// parseError returns nil unless the body is like {"itemNotFound": {"code": 404, "message": "..."}}.
func parseError(body []byte) *apiError {
	var document map[string]struct {
		Code    int
		Message string
	}
	if json.Unmarshal(body, &document) == nil && len(document) == 1 {
		for kind, fault := range document {
			if fault.Code >= 400 {
				return &apiError{status: fault.Code, kind: kind, message: fault.Message}
			}
		}
	}
	return nil
}

// translate drops the SDK's error for a status, which quotes the whole body.
func translate(err error) error {
	unexpected, ok := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !ok {
		return err
	}
	if reply := parseError(unexpected.Body); reply != nil && reply.status == unexpected.Actual {
		return reply
	}
	return fmt.Errorf("status %d: %w", unexpected.Actual, errForeign)
}

// statusOf is zero unless the API itself gave the error.
func statusOf(err error) int {
	if reply, ok := errors.AsType[*apiError](err); ok {
		return reply.status
	}
	return 0
}

func notFound(err error) bool {
	reply, ok := errors.AsType[*apiError](err)
	return ok && reply.status == http.StatusNotFound && reply.kind == "itemNotFound"
}

// service is Nova or Cinder at one microversion.
type service struct {
	session            *session
	signer             *gophercloud.ProviderClient
	kind, version, url string
	// missing says why there is no url.
	missing error
}

func (s service) at(version string) service {
	s.version = version
	return s
}

func (s service) request(ctx context.Context, method, path string, options gophercloud.RequestOpts) error {
	if s.missing != nil {
		return s.missing
	}
	client := gophercloud.ServiceClient{ProviderClient: s.signer, Endpoint: s.url, Type: s.kind, Microversion: s.version}
	_, err := client.Request(ctx, method, s.url+path, &options)
	if err = translate(err); statusOf(err) == http.StatusUnauthorized {
		s.session.rejected.Store(true)
	}
	return err
}

func (s service) get(ctx context.Context, path string, reply any) error {
	return s.request(ctx, http.MethodGet, path, gophercloud.RequestOpts{JSONResponse: reply})
}

// write sends a request once, unless its proof has expired.
func (s service) write(ctx context.Context, notAfter time.Time, method, path string, options gophercloud.RequestOpts) error {
	if err := providers.BeforeExpiry(notAfter); err != nil {
		return err
	}
	err := s.request(ctx, method, path, options)
	if rest.Refused(statusOf(err)) {
		return notDone("%w", err)
	}
	return err
}

func notDone(format string, args ...any) error {
	return fmt.Errorf("%w: %w", providers.ErrNotDone, fmt.Errorf(format, args...))
}

// listed is a server or a volume.
type listed interface{ id() string }

// list reads the pages of "servers" or "volumes" for as long as visit wants more. It
// makes each next link itself, since a service behind a proxy may not know its own address.
func list[T listed](ctx context.Context, s service, collection string, visit func(T) (more bool)) error {
	query, seen := url.Values{"limit": {strconv.Itoa(pageSize)}}, map[string]bool{}
	for {
		var page map[string]json.RawMessage
		if err := s.get(ctx, collection+"/detail?"+query.Encode(), &page); err != nil {
			return fmt.Errorf("list the %s: %w", collection, err)
		}
		var items []T
		if json.Unmarshal(page[collection], &items) != nil {
			return fmt.Errorf("list the %s: %w", collection, errForeign)
		}
		for _, item := range items {
			if !visit(item) {
				return nil
			}
		}
		// The only link is to the next page, and the last page has none.
		if len(items) == 0 || page[collection+"_links"] == nil {
			return nil
		}
		marker := items[len(items)-1].id()
		if seen[marker] {
			return fmt.Errorf("list the %s: %w", collection, errForeign)
		}
		seen[marker] = true
		query.Set("marker", marker)
	}
}
