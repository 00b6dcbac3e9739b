//go:build openstack

package openstack_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
)

const (
	keystoneURL = "http://127.0.0.1:5000/v3"
	password    = "password"
	anyImage    = "1a9e0000-0000-4000-8000-000000000001"
)

// sandbox is where scripts/openstack.sh keeps the services' files.
var sandbox = os.Getenv("UNMOOR_OPENSTACK")

func TestMain(m *testing.M) {
	// Anywhere else, these ports could be somebody's own cloud.
	if sandbox == "" {
		fmt.Fprintln(os.Stderr, "these tests need services of their own: run make openstack")
		os.Exit(1)
	}
	m.Run()
}

// project is a new one in the real cloud, and a plain member of it.
type project struct {
	*testing.T
	user
	admin      user
	id, flavor string
}

func credentials(name, project string) gophercloud.AuthOptions {
	return gophercloud.AuthOptions{
		IdentityEndpoint: keystoneURL, Username: name, Password: password, DomainName: "Default",
		Scope: &gophercloud.AuthScope{ProjectName: project, DomainName: "Default"},
	}
}

func newProject(t *testing.T) *project {
	p := &project{T: t, admin: logIn(t, credentials("admin", "admin"))}
	p.id = p.admin.keystone.do(http.MethodPost, "projects", object{"project": object{"name": rand.Text()}}).at("project/id")
	p.flavor = p.admin.nova.do(http.MethodPost, "flavors", object{"flavor": object{"name": p.id, "vcpus": 1, "ram": 1, "disk": 1}}).at("flavor/id")
	p.user = p.addUser("member")
	return p
}

func (p *project) addUser(role string) user {
	keystone, name := p.admin.keystone, rand.Text()
	id := keystone.do(http.MethodPost, "users", object{"user": object{"name": name, "password": password}}).at("user/id")
	keystone.do(http.MethodPut, fmt.Sprintf("projects/%s/users/%s/roles/%s", p.id, id, keystone.get("roles?name="+role).at("roles/0/id")), nil)
	return logIn(p.T, credentials(name, keystone.get("projects/"+p.id).at("project/name")))
}

// addServers returns the first, once all run.
func (p *project) addServers(fields object) (id string) {
	server := object{"name": "node", "flavorRef": p.flavor, "imageRef": anyImage, "networks": "none"}
	for key, value := range fields {
		server[key] = value
	}
	id = p.nova.do(http.MethodPost, "servers", object{"server": server}).at("server/id")
	p.nova.await("servers/"+id, "server/status", "ACTIVE")
	p.nova.await("servers?status=BUILD", "servers", "[]")
	return id
}

func (p *project) addVolume() string {
	volume := object{"size": 1, "metadata": object{"cinder.csi.openstack.org/cluster": "kubernetes"}}
	id := p.cinder.do(http.MethodPost, "volumes", object{"volume": volume}).at("volume/id")
	p.cinder.await("volumes/"+id, "volume/status", "available")
	return id
}

// signalHost freezes or thaws the one compute service, and waits until Nova has noticed.
func (p *project) signalHost(signal syscall.Signal, state string) {
	text, err := os.ReadFile(filepath.Join(sandbox, "compute.pid"))
	must(p.T, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	must(p.T, err)
	must(p.T, syscall.Kill(pid, signal))
	p.Cleanup(func() { _ = syscall.Kill(pid, syscall.SIGCONT) })
	p.admin.nova.await("os-services?binary=nova-compute", "services/0/state", state)
}

// realPair is a server and a volume of the real cloud.
type realPair struct {
	*project
	server, volume string
}

func (p *project) newPair() *realPair {
	return &realPair{p, p.addServers(nil), p.addVolume()}
}

func (r *realPair) ids() (u user, server, volume string) { return r.user, r.server, r.volume }

func (r *realPair) act(action, status string) {
	r.nova.do(http.MethodPost, "servers/"+r.server+"/action", object{action: nil})
	r.nova.await("servers/"+r.server, "server/status", status)
	r.settle()
}

// settle waits for the host's report, which comes just after the change of state.
func (r *realPair) settle() {
	actions := "servers/" + r.server + "/os-instance-actions"
	eventually(r.T, func() (string, bool) {
		results := r.nova.get(actions + "/" + r.nova.get(actions).at("instanceActions/0/request_id")).at("instanceAction/events/*/result")
		return "the events " + results, results != "[]" && !strings.Contains(results, "<nil>")
	})
}

func (r *realPair) attach(deleteOnTermination bool) {
	attachment := object{"volumeId": r.volume, "delete_on_termination": deleteOnTermination}
	r.nova.at("2.79").do(http.MethodPost, "servers/"+r.server+"/os-volume_attachments", object{"volumeAttachment": attachment})
	r.cinder.await("volumes/"+r.volume, "volume/status", "in-use")
	r.settle()
}

// reserve is the first step of an attach.
func (r *realPair) reserve() {
	r.cinder.do(http.MethodPost, "attachments", object{"attachment": object{"volume_uuid": r.volume, "instance_uuid": r.server}})
}

func (r *realPair) stop() { r.act("os-stop", "SHUTOFF") }

func (r *realPair) suspend() { r.act("suspend", "SUSPENDED") }

func (r *realPair) lock() {
	r.nova.do(http.MethodPost, "servers/"+r.server+"/action", object{"lock": nil})
}

func (r *realPair) shelve() {
	r.act("shelve", "SHELVED")
	r.admin.nova.do(http.MethodPost, "servers/"+r.server+"/action", object{"shelveOffload": nil})
	r.nova.await("servers/"+r.server, "server/status", "SHELVED_OFFLOADED")
	r.settle()
}

func (r *realPair) drop() {
	r.nova.do(http.MethodDelete, "servers/"+r.server, nil)
	r.nova.await("servers/"+r.server, "itemNotFound/code", "404")
}

func (r *realPair) delete() {
	r.drop()
	r.settle()
}
