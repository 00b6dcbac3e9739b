package openstack_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/openstack"
	"github.com/unmoor/unmoor/test/lab/cloud"
	front "github.com/unmoor/unmoor/test/lab/fronts/openstackfront"
)

// setup is a user's variables, and the files in their folder. In both, URL stands for Keystone's.
type setup struct {
	env   []string
	files map[string]string
}

// readWith reads the project's server with nothing but the setup.
func readWith(t *testing.T, s setup) error {
	p, home := newProject(t, cloud.Running), t.TempDir()
	t.Chdir(home)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OS_") || name == "OPENSTACK_CLOUD_CONFIG" {
			t.Setenv(name, "")
		}
	}
	// A secure.yaml of the test's own keeps the search from reaching the host's.
	files := map[string]string{"secure.yaml": ""}
	for name, text := range s.files {
		files[name] = strings.ReplaceAll(text, "=URL", "="+p.front.AuthURL())
		files[name] = strings.ReplaceAll(files[name], " URL", " "+p.front.AuthURL())
	}
	for name, text := range files {
		if name == "utf16.conf" {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		}
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, variable := range s.env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, strings.ReplaceAll(value, "URL", p.front.AuthURL()))
	}
	client, err := openstack.FromEnv().Connect(t.Context(), func() {})
	if err != nil {
		return err
	}
	got, err := client.Read(t.Context(), p.query())
	if err == nil && got.Machines[p.serverID()].State != providers.Running {
		t.Errorf("it reads as %+v", got)
	}
	return err
}

var (
	openrc = []string{
		"OS_AUTH_URL=URL", "OS_USERNAME=" + front.Username, "OS_PASSWORD=" + front.Password, "OS_USER_DOMAIN_NAME=" + front.UserDomain,
		"OS_PROJECT_NAME=" + front.Project, "OS_PROJECT_DOMAIN_NAME=" + front.ProjectDomain, "OS_INTERFACE=public", "OS_IDENTITY_API_VERSION=3",
	}
	// Horizon's file has both the project's id and its name, and no password.
	horizon = fmt.Sprintf("clouds:\n  openstack:\n    auth:\n      auth_url: URL\n      username: %q\n      project_id: %s\n      project_name: %q\n      user_domain_name: %q\n"+
		"    region_name: %q\n    interface: \"public\"\n    identity_api_version: 3\n", front.Username, front.ProjectID, front.Project, front.UserDomain, front.Region)
	credential = fmt.Sprintf("clouds:\n  prod:\n    auth_type: v3applicationcredential\n    auth:\n      auth_url: URL\n      application_credential_id: %s\n      application_credential_secret: %s\n",
		front.CredentialID, front.CredentialSecret)
	cloudConf = fmt.Sprintf("[Global]\nauth-url=URL\nusername=%s\npassword=%q\ndomain-name=%s\ntenant-id=%s\n\n[LoadBalancer]\nuse-octavia=true\n",
		front.Username, front.Password, front.UserDomain, front.ProjectID)
)

func driver(text string) setup {
	return setup{[]string{"OPENSTACK_CLOUD_CONFIG=cloud.conf"}, map[string]string{"cloud.conf": text, "clouds.yaml": credential}}
}

func clouds(name, text string, env ...string) setup {
	return setup{append(env, "OS_CLOUD="+name), map[string]string{"clouds.yaml": text}}
}

func fromWindows(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }

func TestEachWayToLogIn(t *testing.T) {
	for name, s := range map[string]setup{
		"openrc":              {env: openrc},
		"openrc from Windows": {env: strings.Split(strings.Join(openrc, "\r\n")+"\r", "\n")},
		"an application credential beside an old openrc": {env: append([]string{
			"OS_AUTH_TYPE=v3applicationcredential", "OS_APPLICATION_CREDENTIAL_ID=" + front.CredentialID, "OS_APPLICATION_CREDENTIAL_SECRET=" + front.CredentialSecret,
		}, openrc...)},
		"Horizon's clouds.yaml":              clouds("openstack", horizon, "OS_PASSWORD="+front.Password),
		"clouds.yaml from Windows":           clouds("prod", fromWindows(credential)),
		"clouds.yaml beside other variables": clouds("prod", credential, "OS_USERNAME=other", "OS_PASSWORD=other", "OS_PROJECT_NAME=other"),
		"secure.yaml": {[]string{"OS_CLOUD=openstack"}, map[string]string{
			"clouds.yaml": horizon, "secure.yaml": fmt.Sprintf("clouds: {openstack: {auth: {password: %q}}}", front.Password),
		}},
		"cloud.conf":                driver(cloudConf),
		"cloud.conf from Windows":   driver(fromWindows(cloudConf)),
		"cloud.conf in UTF-16":      {[]string{"OPENSTACK_CLOUD_CONFIG=utf16.conf"}, map[string]string{"utf16.conf": cloudConf}},
		"cloud.conf with one name":  driver(strings.Replace(cloudConf, "[Global]", `[Global "one"]`, 1)),
		"cloud.conf with use-cloud": driver("[Global]\nuse-clouds=true\ncloud=prod\n"),
		"Magnum's trust":            driver(fmt.Sprintf("[Global]\nauth-url=URL\nuser-id=%s\npassword=%q\ntrust-id=%s\n", front.UserID, front.Password, front.TrustID)),
	} {
		t.Run(name, func(t *testing.T) {
			if err := readWith(t, s); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestABadSetupNamesItsCauseAndNoSecret(t *testing.T) {
	for cause, s := range map[string]setup{
		"set OS_CLOUD":                  {},
		"names none of the clouds":      clouds("hunter2", credential),
		"clouds.yaml, at line 3":        clouds("prod", "clouds:\n  prod:\n    auth: hunter2\n"),
		"has no password":               clouds("openstack", horizon),
		"single sign-on":                {env: append([]string{"OS_AUTH_TYPE=v3oidcpassword"}, openrc...)},
		"Keystone rejects the login":    {env: append(openrc[:len(openrc):len(openrc)], "OS_PASSWORD=hunter2")},
		"names no project":              {env: openrc[:4]},
		"OS_INSECURE":                   {env: append([]string{"OS_INSECURE=hunter2"}, openrc...)},
		"cloud.conf, at line 2":         driver("[Global]\npassword=\"hunter2\n"),
		"has no section [Global]":       driver("[BlockStorage]\n"),
		"spans regions or projects":     driver(cloudConf + "[Global \"two\"]\nregion=two\n"),
		"OS_CACERT (cacert, ca-file)":   driver(strings.Replace(cloudConf, "\n\n", "\nca-file=hunter2\n", 1)),
		"must be public, internal or a": driver(strings.Replace(cloudConf, "\n\n", "\nos-endpoint-type=hunter2\n", 1)),
	} {
		t.Run(cause, func(t *testing.T) {
			err := readWith(t, s)
			if !errors.Is(err, providers.ErrCredentials) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %v", err)
			}
		})
	}
}
