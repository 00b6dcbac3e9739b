package openstack_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/internal/contract"
	"github.com/unmoor/unmoor/providers/openstack"
	"github.com/unmoor/unmoor/test/lab/cloud"
	"github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
)

func (p *project) reconnect(change func(*openstack.Config)) {
	config := p.front.Config()
	change(&config)
	p.client = contract.Connect(p.T, openstack.New(config))
}

func TestATokenIsKeptUntilItIsRevokedOrOld(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Running)
	p.read()
	p.read()
	p.front.SetTokenLife(time.Millisecond)
	p.front.RevokeTokens()
	p.read()
	time.Sleep(2 * time.Millisecond)
	if p.read(); p.front.Logins() != 3 {
		t.Errorf("%d logins, want one for each token", p.front.Logins())
	}
}

func TestAWriteIsNotSentAgainAfterANewLogin(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Stopped)
	proof := p.read()
	p.front.BeforeWrite(p.front.RevokeTokens)
	if err := p.client.Detach(t.Context(), proof); !errors.Is(err, providers.ErrNotDone) || p.front.Logins() != 1 {
		t.Errorf("%v, after %d logins", err, p.front.Logins())
	}
}

func TestAWrongSecretDoesNotLockTheDriversUser(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Running)
	p.reconnect(func(config *openstack.Config) { config.Auth.ApplicationCredentialSecret = "hunter2" })
	for range 10 {
		if _, err := p.client.Read(t.Context(), p.query()); !errors.Is(err, providers.ErrCredentials) || strings.Contains(err.Error(), "hunter2") {
			t.Fatal(err)
		}
	}
	if p.front.Logins() != 2 {
		t.Errorf("%d logins", p.front.Logins())
	}
}

func TestOneOfSeveralRegionsHasToBeNamed(t *testing.T) {
	t.Parallel()
	p := newProject(t, cloud.Running)
	p.front.AddRegion("Elsewhere")
	if _, err := p.client.Read(t.Context(), p.query()); !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), "OS_REGION_NAME") {
		t.Errorf("without a region: %v", err)
	}
	p.reconnect(func(config *openstack.Config) { config.Region = openstackfront.Region })
	if got := p.read().Machine; got.State != providers.Running {
		t.Errorf("with its region it reads as %+v", got)
	}
}
