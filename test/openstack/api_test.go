//go:build openstack

package openstack_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	sdk "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

type object = map[string]any

// reply is an answer of any status.
type reply struct {
	status int
	body   any
}

// at follows a path such as "server/volumes/0/id". A "*" takes every element of a list.
func (r reply) at(path string) string { return fmt.Sprint(follow(r.body, strings.Split(path, "/"))) }

func follow(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	list, _ := value.([]any)
	if i, err := strconv.Atoi(path[0]); err == nil && i < len(list) {
		return follow(list[i], path[1:])
	}
	if path[0] == "*" {
		all := []any{}
		for _, each := range list {
			all = append(all, follow(each, path[1:]))
		}
		return all
	}
	fields, _ := value.(object)
	return follow(fields[path[0]], path[1:])
}

// outcome is the status, and the kind of error if it is one.
func (r reply) outcome() string {
	fields, _ := r.body.(object)
	for kind := range fields {
		if r.status >= http.StatusBadRequest {
			return fmt.Sprint(r.status, " ", kind)
		}
	}
	return fmt.Sprint(r.status)
}

// service calls an API directly, past the provider.
type service struct {
	*testing.T
	client gophercloud.ServiceClient
}

func (s service) at(version string) service {
	s.client.Microversion = version
	return s
}

func (s service) try(method, path string, body object) (r reply) {
	s.Helper()
	options := gophercloud.RequestOpts{OkCodes: []int{200, 201, 202, 204}, KeepResponseBody: true}
	if body != nil {
		options.JSONBody = body
	}
	response, err := s.client.Request(s.Context(), method, s.client.ServiceURL(path), &options)
	var text []byte
	if refusal, refused := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err); refused {
		r.status, text = refusal.Actual, refusal.Body
	} else {
		must(s.T, err)
		text, err = io.ReadAll(response.Body)
		must(s.T, errors.Join(err, response.Body.Close()))
		r.status = response.StatusCode
	}
	if len(text) > 0 {
		must(s.T, json.Unmarshal(text, &r.body))
	}
	return r
}

func (s service) get(path string) reply { return s.try(http.MethodGet, path, nil) }

func (s service) do(method, path string, body object) reply {
	s.Helper()
	r := s.try(method, path, body)
	if r.status >= http.StatusBadRequest {
		s.Fatalf("%s %s: %v", method, path, r)
	}
	return r
}

// await waits until a field of what a GET returns has the value.
func (s service) await(path, field, want string) {
	s.Helper()
	eventually(s.T, func() (string, bool) {
		got := s.get(path)
		return fmt.Sprintf("%s to have %s %s: %v", path, field, want, got), got.at(field) == want
	})
}

func eventually(t *testing.T, done func() (string, bool)) {
	t.Helper()
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(200 * time.Millisecond) {
		if what, ok := done(); ok {
			return
		} else if time.Now().After(deadline) {
			t.Fatal("waited in vain for ", what)
		}
	}
}

// user is logged in to a project, at the microversions that the provider uses.
type user struct {
	auth                   gophercloud.AuthOptions
	keystone, nova, cinder service
}

func logIn(t *testing.T, auth gophercloud.AuthOptions) user {
	t.Helper()
	signer, err := sdk.NewClient(auth.IdentityEndpoint)
	must(t, err)
	keystone, err := sdk.NewIdentityV3(signer, gophercloud.EndpointOpts{})
	must(t, err)
	u := user{auth: auth, keystone: service{t, *keystone}}
	token := tokens.Create(t.Context(), keystone, &auth)
	catalog, err := token.ExtractServiceCatalog()
	must(t, errors.Join(err, signer.SetTokenAndAuthResult(token)))
	find := func(catalogued, kind, version string) service {
		for _, entry := range catalog.Entries {
			for _, endpoint := range entry.Endpoints {
				if entry.Type == catalogued && endpoint.Interface == "public" {
					return service{t, gophercloud.ServiceClient{ProviderClient: signer, Endpoint: endpoint.URL + "/", Type: kind, Microversion: version}}
				}
			}
		}
		t.Fatalf("the catalogue has no %s", catalogued)
		return service{}
	}
	u.nova, u.cinder = find("compute", "compute", "2.58"), find("volumev3", "volume", "3.27")
	return u
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
