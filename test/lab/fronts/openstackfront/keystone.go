package openstackfront

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

type keystone struct {
	tokens    map[string]bool
	tokenLife time.Duration
	regions   []string
	logins    int
	readOnly  bool
}

func newKeystone() keystone {
	return keystone{tokens: map[string]bool{}, tokenLife: time.Hour, regions: []string{Region}}
}

// Logins counts those that were tried, with right or wrong credentials.
func (f *Front) Logins() int {
	defer f.lock()()
	return f.logins
}

// RevokeTokens ends every token before its time.
func (f *Front) RevokeTokens() {
	defer f.lock()()
	clear(f.tokens)
}

// SetTokenLife sets what new tokens say of their life.
func (f *Front) SetTokenLife(life time.Duration) {
	defer f.lock()()
	f.tokenLife = life
}

// SetReadOnly gives the user the role reader in place of member.
func (f *Front) SetReadOnly(readOnly bool) {
	defer f.lock()()
	f.readOnly = readOnly
}

// AddRegion puts another region first in the catalogue. Its endpoints do not answer as an API.
func (f *Front) AddRegion(name string) {
	defer f.lock()()
	f.regions = append([]string{name}, f.regions...)
}

// named is a user or a project, by id or else by name and domain.
type named struct {
	ID, Name, Password string
	Domain             struct{ Name string }
}

func (n named) is(id, name, domain string) bool {
	return n.ID == id || n.ID == "" && n.Name == name && n.Domain.Name == domain
}

func (f *Front) login(c call) (int, any) {
	var request struct {
		Auth struct {
			Identity struct {
				Password   struct{ User named }
				Credential struct{ ID, Secret string } `json:"application_credential"`
			}
			Scope *struct {
				Project named
				Trust   named `json:"OS-TRUST:trust"`
			}
		}
	}
	f.logins++
	if json.Unmarshal(c.body, &request) != nil {
		return fail(http.StatusBadRequest, "Invalid input.")
	}
	user, credential, scope := request.Auth.Identity.Password.User, request.Auth.Identity.Credential, request.Auth.Scope
	// An application credential brings its own project, and may not ask for one.
	byCredential := credential.ID == CredentialID && credential.Secret == CredentialSecret && scope == nil
	byPassword := user.is(UserID, Username, UserDomain) && user.Password == Password
	if !byCredential && !byPassword || scope != nil && !scope.Project.is(ProjectID, Project, ProjectDomain) && scope.Trust.ID != TrustID {
		return unauthorized()
	}

	// Keystone's clock is a day behind.
	const layout = "2006-01-02T15:04:05.000000Z"
	issued := time.Now().UTC().Add(-24 * time.Hour)
	token := object{"issued_at": issued.Format(layout), "expires_at": issued.Add(f.tokenLife).Format(layout), "user": object{"id": UserID, "name": Username}}
	if byCredential || scope != nil {
		token["project"] = object{"id": ProjectID, "name": Project}
		token["catalog"] = []object{f.service("volumev2", "/volume/v2/"+ProjectID), f.service("volumev3", volumePath), f.service("compute", computePath)}
	}
	id := fmt.Sprint(TokenPrefix, f.logins)
	f.tokens[id] = true
	c.replyHeader.Set("X-Subject-Token", id)
	return http.StatusCreated, object{"token": token}
}

// service answers only at its public endpoint in Region.
func (f *Front) service(kind, path string) object {
	var endpoints []object
	for _, region := range f.regions {
		for _, side := range []string{"internal", "public"} {
			address := f.server.URL + path
			if region != Region || side != "public" {
				address = f.server.URL + "/elsewhere" + path
			}
			endpoints = append(endpoints, object{"interface": side, "region": region, "region_id": region, "url": address})
		}
	}
	return object{"type": kind, "endpoints": endpoints}
}
