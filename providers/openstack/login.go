package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	sdk "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/rest"
)

const (
	// Keystone can lock a user after a few failed logins, and the user is often the
	// CSI driver's too. So credentials that keep being rejected are tried only now and then.
	quickLogins = 2
	loginPause  = 2 * time.Minute

	// A token is renewed in the second half of its life. While it still works, a slow
	// Keystone may hold up one call for renewalTime, once in each renewalPause.
	renewalTime  = 2 * time.Second
	renewalPause = time.Minute
)

// session is one token, and the endpoints that came with it.
type session struct {
	compute, volume service
	// expires is by our own clock, which need not agree with Keystone's.
	expires time.Time
	// rejected is set once Nova or Cinder has refused the token.
	rejected atomic.Bool
}

func (s *session) usable() bool {
	return s != nil && !s.rejected.Load() && time.Now().Before(s.expires)
}

// logins keeps a client logged in.
type logins struct {
	config func() (Config, error)
	onCall func()

	// turn guards the rest. It is a channel so that a wait for it can end with its context.
	turn    chan struct{}
	current *session
	renewAt time.Time

	rejectedAuth gophercloud.AuthOptions
	rejections   int
	rejectedAt   time.Time
}

func newLogins(config func() (Config, error), onCall func()) *logins {
	return &logins{config: config, onCall: onCall, turn: make(chan struct{}, 1)}
}

func (l *logins) session(ctx context.Context) (*session, error) {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
	case <-ctx.Done():
		return nil, fmt.Errorf("log in to Keystone: %w", ctx.Err())
	}
	if l.current.usable() {
		if time.Now().Before(l.renewAt) {
			return l.current, nil
		}
		l.renewAt = time.Now().Add(renewalPause)
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, renewalTime)
		defer cancel()
	}
	fresh, err := l.renew(ctx)
	switch {
	case err == nil:
		l.current, l.renewAt = fresh, time.Now().Add(time.Until(fresh.expires)/2)
	case !l.current.usable():
		return nil, err
	}
	return l.current, nil
}

var errRejected = fmt.Errorf("%w: Keystone rejects the login: check the user, its secret, the domains and the project", providers.ErrCredentials)

func (l *logins) renew(ctx context.Context) (*session, error) {
	config, err := checked(l.config)
	if err != nil {
		return nil, err
	}
	if !reflect.DeepEqual(config.Auth, l.rejectedAuth) {
		l.rejections = 0
	}
	if l.rejections >= quickLogins && time.Since(l.rejectedAt) < loginPause {
		return nil, fmt.Errorf("%w (tried again only every %s, so as not to lock the account)", errRejected, loginPause)
	}
	fresh, err := login(ctx, config, l.onCall)
	if errors.Is(err, errRejected) {
		l.rejectedAuth, l.rejections, l.rejectedAt = config.Auth, l.rejections+1, time.Now()
	} else if err == nil {
		l.rejections = 0
	}
	return fresh, err
}

// checked loads a Config, and refuses one that cannot work before anything is sent.
func checked(load func() (Config, error)) (Config, error) {
	config, err := load()
	switch {
	case errors.Is(err, providers.ErrCredentials):
		return config, err
	case err != nil:
		return config, fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	case config.Auth.IdentityEndpoint == "":
		return config, fmt.Errorf("%w: set %s", providers.ErrNoCredentials, credentialsHint)
	}
	config.Interface = cmp.Or(strings.TrimSuffix(strings.ToLower(config.Interface), "url"), "public")
	if !slices.Contains([]string{"public", "internal", "admin"}, config.Interface) {
		return config, fmt.Errorf("%w: the interface (OS_INTERFACE, os-endpoint-type) must be public, internal or admin", providers.ErrCredentials)
	}
	auth := config.Auth // The SDK fills in its scope.
	scope, err := auth.ToTokenV3ScopeMap()
	if err == nil {
		_, err = auth.ToTokenV3CreateMap(scope)
	}
	if err != nil {
		return config, fmt.Errorf("%w: %w", providers.ErrCredentials, err)
	}
	_, err = rest.ParseEndpoint(config.Auth.IdentityEndpoint, "the auth URL (OS_AUTH_URL, auth_url, auth-url)")
	return config, err
}

func login(ctx context.Context, config Config, onCall func()) (*session, error) {
	// The SDK's own renewal stays off: it would send a write again after a 401.
	signer, err := sdk.NewClient(config.Auth.IdentityEndpoint)
	if err != nil {
		return nil, err
	}
	base := http.DefaultTransport.(*http.Transport).Clone()
	base.TLSClientConfig, base.MaxIdleConnsPerHost = config.TLS.Clone(), atOnce
	signer.HTTPClient.Transport = &rest.Transport{Base: base, OnCall: onCall, BareAccepted: true, IsAPIError: func(body []byte) bool { return parseError(body) != nil }}
	signer.UserAgent.Prepend("unmoor")
	keystone, err := sdk.NewIdentityV3(signer, gophercloud.EndpointOpts{})
	if err != nil {
		return nil, err
	}

	began := time.Now()
	result := tokens.Create(ctx, keystone, &config.Auth)
	if reply, answered := errors.AsType[*apiError](translate(result.Err)); answered {
		// Keystone's words are left out, since they may quote what was sent.
		switch reply.status {
		case http.StatusUnauthorized:
			return nil, errRejected
		case http.StatusBadRequest, http.StatusForbidden, http.StatusNotFound:
			return nil, fmt.Errorf("%w: Keystone answers the login with status %d: check the auth URL and the kind of credentials", providers.ErrCredentials, reply.status)
		}
		return nil, fmt.Errorf("log in to Keystone: status %d", reply.status)
	}
	var token struct {
		IssuedAt  time.Time `json:"issued_at"`
		ExpiresAt time.Time `json:"expires_at"`
		Project   tokens.Project
		Catalog   []tokens.CatalogEntry
	}
	if err := result.ExtractInto(&token); err != nil {
		return nil, fmt.Errorf("log in to Keystone: %w", err)
	}
	id, _ := result.ExtractTokenID()
	switch {
	case id == "" || token.IssuedAt.IsZero() || token.ExpiresAt.IsZero():
		return nil, fmt.Errorf("log in to Keystone: %w", errForeign)
	case token.Project.ID == "":
		return nil, fmt.Errorf("%w: the login names no project: set OS_PROJECT_ID, project_id or tenant-id", providers.ErrCredentials)
	}
	signer.SetToken(id)

	s := &session{expires: began.Add(token.ExpiresAt.Sub(token.IssuedAt))}
	s.compute = service{session: s, signer: signer, kind: "compute", version: computeVersion}
	s.volume = service{session: s, signer: signer, kind: "volume", version: volumeVersion}
	s.compute.url, s.compute.missing = endpoint(token.Catalog, config, "", "compute")
	// A cloud without Cinder still has servers, whose death frees other drivers' volumes.
	s.volume.url, s.volume.missing = endpoint(token.Catalog, config, "/v3", "volumev3", "block-storage", "block-store", "volume")
	return s, s.compute.missing
}

// endpoint finds a service under the first of its types that the catalogue has.
// Unlike the SDK, it does not settle for the first of several regions.
func endpoint(catalog []tokens.CatalogEntry, config Config, version string, types ...string) (string, error) {
	regions := map[string]string{}
	for _, kind := range types {
		for _, entry := range catalog {
			for _, each := range entry.Endpoints {
				if entry.Type != kind || each.Interface != config.Interface || !strings.Contains(each.URL, version) {
					continue
				}
				if config.Region != "" && (each.Region == config.Region || each.RegionID == config.Region) {
					return gophercloud.NormalizeURL(each.URL), nil
				}
				region := cmp.Or(each.RegionID, each.Region)
				regions[region] = cmp.Or(regions[region], each.URL)
			}
		}
	}
	names := slices.Sorted(maps.Keys(regions))
	switch {
	case len(names) == 0:
		return "", fmt.Errorf("%w: Keystone's catalogue has no %s endpoint of the type %s", providers.ErrCredentials, config.Interface, types[0])
	case len(names) > 1 || config.Region != "":
		return "", fmt.Errorf("%w: set the region (OS_REGION_NAME, region_name, region) to one that has the service %s: %q", providers.ErrCredentials, types[0], names)
	}
	return gophercloud.NormalizeURL(regions[names[0]]), nil
}
