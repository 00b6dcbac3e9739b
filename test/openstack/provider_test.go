//go:build openstack

package openstack_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gophercloud/gophercloud/v2"

	"github.com/unmoor/unmoor/providers"
	"github.com/unmoor/unmoor/providers/openstack"
)

// client is the provider's, with all that it can do.
type client interface {
	providers.Client
	providers.PowerController
	providers.DetachChecker
}

var calls atomic.Int64

func connect(t *testing.T, auth gophercloud.AuthOptions) client {
	connected, err := openstack.New(openstack.Config{Auth: auth}).Connect(t.Context(), func() { calls.Add(1) })
	must(t, err)
	return connected.(client)
}

func read(t *testing.T, c client, server, volume string) providers.Detach {
	t.Helper()
	machine, disk := providers.MachineID(server), providers.DiskID(volume)
	got, err := c.Read(t.Context(), providers.Query{Machines: []providers.MachineID{machine}, Disks: []providers.DiskID{disk}, Operations: true, MachineDisks: true, Power: true})
	must(t, err)
	return providers.Detach{Machine: got.Machines[machine], Disk: got.Disks[disk]}
}

func (r *realPair) client() client { return connect(r.T, r.auth) }

func (r *realPair) read() providers.Detach { return read(r.T, r.client(), r.server, r.volume) }

func (r *realPair) awaitRead(done func(providers.Detach) bool) (got providers.Detach) {
	r.Helper()
	c := r.client()
	eventually(r.T, func() (string, bool) {
		got = read(r.T, c, r.server, r.volume)
		return fmt.Sprintf("a change of %+v", got), done(got)
	})
	return got
}

func (r *realPair) awaitState(want providers.State) providers.Detach {
	r.Helper()
	return r.awaitRead(func(got providers.Detach) bool { return got.Machine.State == want })
}

// free detaches through the provider, and wants the volume to be there afterwards.
func (r *realPair) free() {
	r.Helper()
	must(r.T, r.client().Detach(r.Context(), r.read()))
	r.awaitRead(func(got providers.Detach) bool {
		return len(got.Disk.Holders) == 0 && !got.Disk.Busy && !got.Disk.NotFound
	})
}

func wantRefusal(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, providers.ErrNotDone) {
		t.Errorf("%s: want a refusal, got %v", what, err)
	}
}

func TestFenceDetachAndStartAgain(t *testing.T) {
	r := newProject(t).newPair()
	r.attach(false)
	c, running := r.client(), r.read()
	if !slices.Equal(running.Machine.Disks, []providers.DiskID{running.Disk.ID}) || running.Machine.StartedAt.IsZero() || !running.Disk.MadeByDriver {
		t.Errorf("it reads as %+v", running)
	}
	must(t, c.CheckDetach(t.Context(), running))
	wantRefusal(t, "a detach from a running server", c.Detach(t.Context(), running))

	must(t, c.PowerOff(t.Context(), providers.Power{Machine: running.Machine}))
	stopped := r.awaitState(providers.Stopped)
	wantRefusal(t, "a second stop", c.PowerOff(t.Context(), providers.Power{Machine: running.Machine}))
	r.free()
	wantRefusal(t, "a second detach", c.Detach(t.Context(), stopped))

	must(t, c.PowerOn(t.Context(), providers.Power{Machine: stopped.Machine}))
	if again := r.awaitState(providers.Running); !again.Machine.StartedAt.After(running.Machine.StartedAt) {
		t.Errorf("its start is still dated %s", again.Machine.StartedAt)
	}
}

func TestAShelvedServersVolumes(t *testing.T) {
	p := newProject(t)
	kept, marked := p.newPair(), p.newPair()
	kept.attach(false)
	kept.shelve()
	kept.free()

	marked.attach(true)
	marked.stop()
	proof := marked.read()
	marked.shelve()
	if got := marked.read().Machine; got.State != providers.Unknown {
		t.Errorf("it reads as %+v", got)
	}
	wantRefusal(t, "a detach", marked.client().Detach(t.Context(), proof))
	if got := detach(marked.ids()); got.status != http.StatusConflict {
		t.Errorf("the command that unmoor suggests gets %v", got)
	}
	// This is the loss that those two refusals prevent.
	detachAt("2.20")(marked.ids())
	marked.awaitRead(func(got providers.Detach) bool { return got.Disk.NotFound })
}

func TestAVolumeThatADeletedServerLeftBehind(t *testing.T) {
	r := newProject(t).newPair()
	r.reserve()
	r.delete()
	if got := r.read(); got.Machine.State != providers.Gone || len(got.Disk.Holders) != 1 || got.Disk.Busy {
		t.Fatalf("it reads as %+v", got)
	}
	r.free()
}

func TestABootVolume(t *testing.T) {
	p := newProject(t)
	r := &realPair{project: p, volume: p.addVolume()}
	p.cinder.do(http.MethodPost, "volumes/"+r.volume+"/action", object{"os-set_bootable": object{"bootable": true}})
	r.server = p.addServers(object{"imageRef": "", "block_device_mapping_v2": []object{{"boot_index": 0, "uuid": r.volume, "source_type": "volume", "destination_type": "volume"}}})
	r.stop()
	got := r.read()
	if len(got.Machine.Disks) > 0 || len(got.Disk.Holders) != 1 || !got.Disk.Holders[0].Boot {
		t.Fatalf("it reads as %+v", got)
	}
	got.Disk.Holders[0].Boot = false
	wantRefusal(t, "a detach that does not know it for the boot volume", r.client().Detach(t.Context(), got))
}

// The services' pages hold five.
func TestPaging(t *testing.T) {
	const servers, volumes = 22, 11
	p, query := newProject(t), providers.Query{DriverDisks: true}
	p.addServers(object{"min_count": servers})
	for range volumes {
		p.addVolume()
	}
	for marker := ""; len(query.Machines) < servers; marker = "?marker=" + string(query.Machines[len(query.Machines)-1]) {
		for id := range strings.FieldsSeq(strings.Trim(p.nova.get("servers"+marker).at("servers/*/id"), "[]")) {
			query.Machines = append(query.Machines, providers.MachineID(id))
		}
	}
	before := calls.Load()
	got, err := connect(t, p.auth).Read(t.Context(), query)
	if made := calls.Load() - before; err != nil || len(got.Machines) != servers || len(got.Disks) != volumes || made != 1+5+3 {
		t.Errorf("%d servers and %d volumes in %d calls, want a login and one for each page: %v", len(got.Machines), len(got.Disks), made, err)
	}
}

func TestOtherCredentials(t *testing.T) {
	p := newProject(t)
	r, deleted := p.newPair(), p.newPair()
	r.attach(false)
	r.stop()
	deleted.delete()
	proof := r.read()

	stranger := connect(t, newProject(t).auth)
	for _, each := range []*realPair{r, deleted} {
		if got := read(t, stranger, each.server, each.volume); got.Machine.State != providers.Unknown || !got.Disk.NotFound {
			t.Errorf("to another project it reads as %+v", got)
		}
	}
	wantRefusal(t, "another project's detach", stranger.Detach(t.Context(), proof))
	wantRefusal(t, "another project's start", stranger.PowerOn(t.Context(), providers.Power{Machine: proof.Machine}))

	reader := connect(t, p.addUser("reader").auth)
	if got := read(t, reader, deleted.server, r.volume); got.Machine.State != providers.Gone || len(got.Disk.Holders) != 1 {
		t.Errorf("to a reader it reads as %+v", got)
	}
	if err := reader.CheckDetach(t.Context(), proof); !errors.Is(err, providers.ErrCredentials) {
		t.Errorf("a reader's check of a detach: %v", err)
	}

	owner := p.admin.keystone.get("users?name=" + p.auth.Username).at("users/0/id")
	made := p.keystone.do(http.MethodPost, "users/"+owner+"/application_credentials", object{"application_credential": object{"name": "unmoor"}})
	auth := gophercloud.AuthOptions{
		IdentityEndpoint: keystoneURL, ApplicationCredentialID: made.at("application_credential/id"), ApplicationCredentialSecret: made.at("application_credential/secret"),
	}
	must(t, connect(t, auth).CheckDetach(t.Context(), proof))
	auth.ApplicationCredentialSecret = "wrong"
	if _, err := connect(t, auth).Read(t.Context(), providers.Query{DriverDisks: true}); !errors.Is(err, providers.ErrCredentials) {
		t.Errorf("with a wrong secret: %v", err)
	}
}
