//go:build openstack

package openstack_test

import (
	"fmt"
	"net/http"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/unmoor/unmoor/providers"
)

// pair is a server and a volume, real or in the front.
type pair interface {
	ids() (u user, server, volume string)
	attach(deleteOnTermination bool)
	reserve()
	stop()
	suspend()
	lock()
	shelve()
	delete()
	// drop deletes the server while its host is lost.
	drop()
}

// A request goes to the API past the provider.
type request func(u user, server, volume string) reply

func action(name string) request {
	return func(u user, server, _ string) reply {
		return u.nova.try(http.MethodPost, "servers/"+server+"/action", object{name: nil})
	}
}

func detachAt(version string) request {
	return func(u user, server, volume string) reply {
		return u.nova.at(version).try(http.MethodDelete, "servers/"+server+"/os-volume_attachments/"+volume, nil)
	}
}

var stop, start, detach = action("os-stop"), action("os-start"), detachAt("2.19")

// situation is made in both clouds, which must then answer alike.
type situation struct {
	name string
	// after runs once the compute host is lost.
	before, after func(pair)
	// requests are refused, or have no effect while the host is lost.
	requests []request
	// want is the provider's verdict on the server and the volume.
	want string
}

func attached(then ...func(pair)) func(pair) {
	return func(p pair) {
		p.attach(false)
		for _, step := range then {
			step(p)
		}
	}
}

// describe has what the provider reads of each reply.
func (s situation) describe(t *testing.T, p pair) (facts []string) {
	u, server, volume := p.ids()
	for _, send := range s.requests {
		facts = append(facts, "request: "+send(u, server, volume).outcome())
	}
	note := func(r reply, paths ...string) {
		facts = append(facts, paths[0]+": "+r.outcome())
		for _, path := range paths {
			facts = append(facts, path+"="+r.at(path))
		}
	}
	record := u.nova.get("servers/" + server)
	note(record, "server/status", "server/OS-EXT-STS:task_state", "server/locked", "server/host_status")
	// Nova's fake driver does not suspend its guests, and the front follows libvirt.
	if record.at("server/status") != "SUSPENDED" {
		note(record, "server/OS-EXT-STS:power_state")
	}
	note(u.cinder.get("volumes/"+volume), "volume/status", "volume/bootable", "volume/multiattach", "volume/attachments/*/host_name")
	note(u.cinder.get("attachments?volume_id="+volume), "attachments/*/status")
	actions := "servers/" + server + "/os-instance-actions"
	history, last := u.nova.get(actions), 0
	// Only the real attach that is left unfinished here goes past Nova.
	for history.at(fmt.Sprintf("instanceActions/%d/action", last)) == "attach_volume" {
		last++
	}
	note(u.nova.get(actions+"/"+history.at(fmt.Sprintf("instanceActions/%d/request_id", last))), "instanceAction/action", "instanceAction/events/*/event", "instanceAction/events/*/result")

	got := read(t, connect(t, u.auth), server, volume)
	verdict := fmt.Sprintf("%s, %d holders", got.Machine.State, len(got.Disk.Holders))
	if got.Disk.Busy {
		verdict += ", busy"
	}
	if verdict != s.want {
		t.Errorf("in %T it reads as %s, want %s: %+v", p, verdict, s.want, got)
	}
	return append(facts, got.Machine.Status, got.Machine.CannotStop, fmt.Sprint(got.Machine.Stopping, got.Machine.Busy))
}

func (s situation) compare(t *testing.T, cloud *realPair, front *frontPair) {
	if diff := cmp.Diff(s.describe(t, cloud), s.describe(t, front)); diff != "" {
		t.Errorf("%s: the front (+) differs from OpenStack (-):\n%s", s.name, diff)
	}
}

func TestStates(t *testing.T) {
	p := newProject(t)
	for _, s := range []situation{
		{name: "new", before: func(pair) {}, requests: []request{start, detach}, want: "running, 0 holders"},
		{name: "attaching", before: pair.reserve, want: "running, 1 holders, busy"},
		{name: "running", before: attached(), want: "running, 1 holders"},
		{name: "stopped", before: attached(pair.stop), requests: []request{stop}, want: "stopped, 1 holders"},
		{name: "locked", before: attached(pair.stop, pair.lock), requests: []request{start, detach}, want: "stopped, 1 holders"},
		{name: "suspended", before: attached(pair.suspend), requests: []request{stop, start, detach}, want: "unknown, 1 holders"},
		{name: "shelved", before: attached(pair.shelve), requests: []request{stop, start, detach}, want: "stopped, 1 holders"},
		{name: "deleted", before: attached(pair.delete), requests: []request{stop, detach}, want: "gone, 0 holders"},
	} {
		cloud, front := p.newPair(), newFrontPair(t)
		s.before(cloud)
		s.before(front)
		s.compare(t, cloud, front)
	}
}

func TestALostHost(t *testing.T) {
	p := newProject(t)
	situations := []situation{
		{name: "a stop", before: attached(), requests: []request{detach, stop, stop, detach}, want: "unknown, 1 holders"},
		{name: "a start", before: attached(pair.stop), requests: []request{detach, start, start}, want: "unknown, 1 holders"},
		{name: "running", before: attached(), want: "running, 1 holders"},
		{name: "deleted while running", before: attached(), after: pair.drop, want: "unknown, 0 holders"},
		{name: "deleted while stopped", before: attached(pair.stop), after: pair.drop, want: "gone, 0 holders"},
	}
	var reals []*realPair
	for i, s := range situations {
		reals = append(reals, p.newPair())
		s.before(reals[i])
	}
	p.signalHost(syscall.SIGSTOP, "down")
	for i, s := range situations {
		front := newFrontPair(t)
		s.before(front)
		if front.front.LoseHost(front.machine); s.after != nil {
			s.after(reals[i])
			s.after(front)
		}
		s.compare(t, reals[i], front)
	}

	p.signalHost(syscall.SIGCONT, "up")
	reals[0].awaitState(providers.Stopped)
	reals[1].awaitState(providers.Running)
}
